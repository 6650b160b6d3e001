"""`cvrl setup` on simulated time. The tutorial runs it in real time, and benchmarks/setups.py on many rigs."""

import json
import shlex
from pathlib import Path

import pytest

from cvrl_ros import load_rig
from cvrl_ros.errors import BadInput, JobFailed
from hardware.hidden_rigs import WatchedBoard, set_up
from rig_builders import changed_rig, rig_file

CHEAP = str(Path(__file__).resolve().parents[2] / 'examples' / 'cheap_acrobot.yaml')


def board_with(rig):
    return WatchedBoard(rig, step_us=5000)


def states(folder):
    return {step['name']: step['state'] for step in json.loads((folder / 'setup.json').read_text())['steps']}


@pytest.fixture
def written(tmp_path):
    """The cheap rig, badly measured."""
    changes = {f'joints.{name}.{kind}_friction': 0 for name in ('shoulder', 'elbow') for kind in ('coulomb', 'viscous')}
    for name in ('shoulder', 'elbow'):
        changes[f'joints.{name}.encoder.gear_ratio'] = 1
        changes[f'joints.{name}.soft_limit'] = {'position': 6.0, 'speed': 20}
        changes[f'joints.{name}.hard_limit'] = {'position': 9.0, 'speed': 35}
    motor = {'hardware.motor.sign': 1, 'hardware.motor.dead_band': 0, 'hardware.motor.resistance': 2.2}
    return str(rig_file(tmp_path, CHEAP, changes | motor | {'joints.elbow.mass': 0.27}))


def test_it_moves_only_when_armed_and_carries_on_after_each_stop(tmp_path, written):
    board = board_with(load_rig(CHEAP))
    out = tmp_path / 'out'
    assert set_up(board, out, written, arm=False)['state'] == 'waiting'
    assert board.largest_share == 0

    def is_shaking():
        return bool(board.effort) and (out / 'excite').exists()

    assert set_up(board, out, written, interrupted=is_shaking)['state'] == 'stopped'
    assert list(states(out).values())[:4] == ['done', 'done', 'stopped', 'waiting']
    board = board_with(load_rig(CHEAP))
    with pytest.raises(JobFailed, match='`cvrl stop`'):
        set_up(board, out, written, seconds=10, stopped=lambda: (out / 'round-1').exists())
    assert list(states(out).values())[:5] == ['done', 'done', 'done', 'done', 'waiting']
    assert not board.enabled

    fitted = load_rig(out / 'round-1' / 'fitted.yaml').hardware.motor
    assert (fitted.sign, fitted.dead_band) == (-1, pytest.approx(0.05, abs=0.01))
    with pytest.raises(BadInput, match='the setup of another rig'):
        set_up(board, out, written, 'hold')


def test_a_trial_that_falls_short_is_fitted_and_trained_on(tmp_path, written):
    """The lower link gains a weight after the rig has been shaken, so that the first model is wrong."""
    out = tmp_path / 'out'
    with pytest.raises(JobFailed):
        set_up(board_with(load_rig(CHEAP)), out, written, seconds=10, stopped=lambda: (out / 'round-1').exists())
    board = board_with(changed_rig(CHEAP, {'joints.shoulder.mass': 0.6, 'joints.shoulder.coulomb_friction': 0.06}))
    summary = set_up(board, out, written, attempts=2)
    assert [summary['steps'][name]['successes'] < 2 for name in ('try', 'try again')] == [True, False]
    assert board.largest_share < 2
    assert f'policy:={out}/policy.npz' in shlex.split(summary['launch'])


def test_torque_rises_in_steps_up_to_the_rating_and_no_further(tmp_path, capsys):
    board = board_with(changed_rig('acrobot_template', {'hardware.motor.dead_band': 0.4}))
    with pytest.raises(JobFailed, match=r'stands still.* no more than 0\.16 N·m'):
        set_up(board, tmp_path, 'acrobot_template')
    assert [line.split()[4] for line in capsys.readouterr().err.splitlines() if 'With up to' in line] == [
        '0.096',
        '0.16',
    ]


def test_a_forgotten_gearbox_gets_no_second_step(tmp_path, capsys):
    board = board_with(changed_rig('acrobot_bench', {'hardware.motor.gear_ratio': 6}))
    with pytest.raises(JobFailed, match='gear_ratio'):
        set_up(board, tmp_path, 'acrobot_bench')
    assert capsys.readouterr().err.count('With up to') == 1
    assert board.largest_share < 2
