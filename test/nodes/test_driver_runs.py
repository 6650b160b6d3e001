"""`cvrl board`, the drivers and an agent as real processes, in real time."""

import json
import os
import signal

import pytest

from hardware.trained import policy_file
from nodes.boards import serving
from processes import CVRL, NODE, cvrl, episode_rows, started
from rig_builders import rig_file


def run_on(board, rig, *options):
    out = board.port.with_name('run')
    return ['run', '--rig', rig, '--port', board.port, '--zero', '--arm', '--out', out, *options]


def test_a_trained_policy_swings_up_and_is_braked(tmp_path):
    with serving(tmp_path, 'acrobot_bench') as board:
        result = cvrl(*run_on(board, 'acrobot_bench', '--policy', policy_file('acrobot_bench')))
        assert result.returncode == 0, result.stderr
        rows = board.rows()
    assert len(episode_rows(tmp_path / 'run')) == 1
    assert max(abs(row['shoulder']) for row in rows) > 1
    assert max(abs(row['effort']) for row in rows) == 1
    assert [rows[-1][name] for name in ('shoulder', 'elbow', 'effort')] == pytest.approx([0, 0, 0], abs=0.13)


def test_a_cart_plays_one_episode_and_is_disarmed(tmp_path):
    with serving(tmp_path, 'cartpole_5hz') as board:
        result = cvrl(*run_on(board, 'cartpole_5hz', '--agent', 'random', '--learn', '--no-record'))
        assert result.returncode == 0, result.stderr
        assert board.rows()[-1]['effort'] == 0
    assert len(episode_rows(tmp_path / 'run')) == 1


def test_a_fault_ends_the_run_with_its_reason(tmp_path):
    with serving(tmp_path, 'acrobot_bench', '--fault', 'unplug@0.5') as board:
        result = cvrl(*run_on(board, 'acrobot_bench', '--agent', 'pump', '--no-record'))
    assert result.returncode == 1
    assert 'unplugged' in result.stderr


@pytest.mark.parametrize('ending', [signal.SIGKILL, signal.SIGSTOP, signal.SIGINT], ids=lambda each: each.name)
def test_the_motor_is_off_within_150_ms_of_the_drivers_end(tmp_path, ending):
    with serving(tmp_path, 'acrobot_bench') as board:
        command = [*CVRL, *run_on(board, 'acrobot_bench', '--agent', 'pump', '--no-record')]
        with started(command, tmp_path / 'run.log') as run:
            board.wait_for_torque()
            os.kill(run.node('acrobot_driver'), ending)
            assert board.seconds_until_off() <= 0.15


def test_the_driver_refuses_what_it_cannot_drive(tmp_path):
    bare = rig_file(tmp_path, 'acrobot_bench', {'hardware': None})
    for rig, message in ((bare, 'hardware: is missing'), ('cartpole', 'Start cartpole_driver')):
        arguments = ['--ros-args', '-p', f'rig:={rig}', '-p', f'port:={tmp_path}/port']
        with started([*NODE, 'acrobot_driver', *arguments], tmp_path / 'driver.log') as driver:
            assert (driver.wait(), message in driver.output) == (2, True)


def test_check_pulses_the_motor_and_writes_a_rig_file(tmp_path):
    with serving(tmp_path, 'acrobot_bench', '--fault', 'reversed_motor') as board:
        options = ['--rig', 'acrobot_bench', '--port', board.port, '--no-by-hand', '--arm', '--json']
        result = cvrl('check', *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    assert summary['motor']['sign'] == -1
    assert 'sign: -1' in (tmp_path / summary['out']).read_text()
