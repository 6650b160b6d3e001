"""`cvrl setup` on simulated time. The tutorial runs it in real time, and benchmarks/setups.py on many rigs."""

import json
import shlex

import pytest

from cvrl_ros import load_rig
from cvrl_ros.commissioning.live_run import LiveRun
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.rigs.endings import Ending
from cvrl_ros.runs.options import RunOptions
from hardware.hidden_rigs import HiddenRig, WatchedBoard, set_up
from rig_builders import CHEAP_RIG, DRIVABLE_CHEAP_RIG, NO_FRICTION, changed_rig, rig_file

BADLY_MEASURED = {
    **DRIVABLE_CHEAP_RIG,
    **NO_FRICTION,
    'hardware.motor.sign': 1,
    'hardware.motor.dead_band': 0,
    'hardware.motor.resistance': 2.2,
    'joints.elbow.mass': 0.27,
}


def board_with(name, changes=()):
    return WatchedBoard(changed_rig(name, dict(changes)), step_us=5000)


def steps_in(folder):
    return json.loads((folder / 'setup.json').read_text())['steps']


def states(folder):
    return [step['state'] for step in steps_in(folder)]


def briefly(**options):
    is_training = 'port' not in options
    return RunOptions(**options | ({'episodes': options['episodes'] or 5000} if is_training else {}))


class UnluckyRun(LiveRun):
    """Policies bear so much that no change of the rig surely fails them, so the first trial is only said to."""

    def play(self):
        super().play()
        if self._run.folder.parent.name == 'round-1':
            self.episodes[0] = self.episodes[0]._replace(ending=Ending.OUT_OF_TIME)


def test_it_carries_on_after_each_stop_and_refits_after_a_trial_that_falls_short(tmp_path, monkeypatch):
    monkeypatch.setattr('cvrl_ros.commissioning.steps.LiveRun', UnluckyRun)
    monkeypatch.setattr('cvrl_ros.commissioning.steps.RunOptions', briefly)
    written = str(rig_file(tmp_path, CHEAP_RIG, BADLY_MEASURED))
    out = tmp_path / 'out'
    board = board_with(CHEAP_RIG)
    assert set_up(board, out, written, arm=False)['state'] == 'waiting'
    assert board.largest_share == 0

    def is_shaking():
        return bool(board.effort) and (out / 'excite').exists()

    assert set_up(board, out, written, interrupted=is_shaking)['state'] == 'stopped'
    assert states(out)[:4] == ['done', 'done', 'stopped', 'waiting']
    board = board_with(CHEAP_RIG)
    with pytest.raises(JobFailed, match='`cvrl stop`'):
        set_up(board, out, written, seconds=10, stopped=lambda: (out / 'round-1').exists())
    assert states(out)[:5] == ['done', 'done', 'done', 'done', 'waiting']
    assert not board.enabled
    fitted = load_rig(out / 'round-1' / 'fitted.yaml').hardware.motor
    assert (fitted.sign, fitted.dead_band) == (-1, pytest.approx(0.05, abs=0.01))
    with pytest.raises(BadInput, match='the setup of another rig'):
        set_up(board, out, written, 'hold')

    board = board_with(CHEAP_RIG, {'joints.shoulder.coulomb_friction': 0.06})
    summary = set_up(board, out, written, attempts=2)
    assert [summary['steps'][name]['successes'] < 2 for name in ('try', 'try again')] == [True, False]
    assert load_rig(out / 'rig.yaml').joints.shoulder.coulomb_friction == pytest.approx(0.06, abs=0.015)
    assert board.largest_share < 2
    assert {f'policy:={out}/policy.npz', 'forever:=true'} < set(shlex.split(summary['launch']))


def test_a_recording_that_cannot_be_fitted_is_made_again(tmp_path, monkeypatch):
    def refuse(*_):
        raise BadInput('too little motion.')

    monkeypatch.setattr('cvrl_ros.commissioning.steps.identify', refuse)
    board = board_with('acrobot_bench')
    for bag in ('bag', 'bag-2'):
        with pytest.raises(JobFailed, match=r'too little motion\. The shoulder swung to .* A good fit needs'):
            set_up(board, tmp_path, 'acrobot_bench', seconds=5)
        assert (tmp_path / 'excite' / bag).exists()


def test_shaking_does_not_send_a_pendubots_light_link_spinning(tmp_path):
    hidden = HiddenRig.drawn(30)
    hidden.write_answers(tmp_path)
    board = WatchedBoard(hidden.truth, step_us=5000)
    set_up(board, tmp_path, interrupted=(tmp_path / 'excite' / 'bag').exists)
    assert 'A good fit needs' not in steps_in(tmp_path)[2]['text']
    assert 0.8 < max(abs(elbow) for _, _, elbow in board.poses) < 2.5


def test_torque_rises_in_steps_up_to_the_rating_and_no_further(tmp_path, capsys):
    board = board_with('acrobot_template', {'hardware.motor.dead_band': 0.4})
    with pytest.raises(JobFailed, match=r'stands still.* no more than 0\.16 N·m'):
        set_up(board, tmp_path, 'acrobot_template')
    efforts = [line.split()[4] for line in capsys.readouterr().err.splitlines() if 'With up to' in line]
    assert efforts == ['0.096', '0.16']


def test_a_forgotten_gearbox_gets_no_second_step(tmp_path, capsys):
    board = board_with('acrobot_bench', {'hardware.motor.gear_ratio': 6})
    with pytest.raises(JobFailed, match='gear_ratio'):
        set_up(board, tmp_path, 'acrobot_bench')
    assert capsys.readouterr().err.count('With up to') == 1
    assert board.largest_share < 2
