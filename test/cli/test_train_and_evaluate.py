import json
import sys

import pytest
import yaml

from cvrl_ros.cli.main import main
from processes import CVRL, episode_rows, started, wait_for


@pytest.fixture
def cvrl(monkeypatch, capsys, tmp_path):
    """In this process, which saves the start-up of each command."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, 'argv', ['cvrl', *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_training_fills_its_folder_and_evaluation_agrees(cvrl, tmp_path):
    status, output, progress = cvrl('train --rig acrobot --agent qdot --seed 7 --seeds 3 --out run --json')
    summary, folder = json.loads(output), tmp_path / 'run'
    assert (status, summary['seeds']) == (0, 3)
    assert summary['score'] <= 80
    assert 'episode' in progress
    assert (folder / 'episodes.csv').read_text().startswith('seed,episode,steps,return,success\n7,0,')
    assert sum(int(row['steps']) for row in episode_rows(folder)) == summary['steps']
    assert yaml.safe_load((folder / 'run.yaml').read_text())['seed'] == 7
    assert '<svg' in (folder / 'report.html').read_text()
    status, output, _ = cvrl('evaluate run/policies/seed-8.npz --min-success 1 --no-robustness --json')
    assert (status, json.loads(output)['score']) == (0, summary['scores'][1])


def test_evaluation_fails_below_its_threshold(cvrl):
    cvrl('train --agent pump --episodes 1 --out run')
    assert cvrl('evaluate run/policy.npz --max-steps 70')[0] == 0
    assert cvrl('evaluate run/policy.npz --max-steps 69')[0] == 1
    assert cvrl('evaluate run/policy.npz --max-steps 69 --min-success 0')[0] == 0


def test_a_folder_is_kept_for_its_own_run(cvrl, tmp_path):
    first = cvrl('train --episodes 3 --out run')
    held = {path: path.read_bytes() for path in (tmp_path / 'run').iterdir()}
    assert cvrl('train --episodes 3 --out run')[:2] == first[:2]
    status, _, error = cvrl('train --episodes 3 --seed 1 --out run')
    assert (status, error) == (2, 'error: run: out: already holds a different run (in seed). Choose another folder.\n')
    assert held == {path: path.read_bytes() for path in (tmp_path / 'run').iterdir()}
    (tmp_path / 'run' / 'run.yaml').unlink()
    assert cvrl('train --episodes 3 --out run')[0] == 2


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('train --agent sarsa', 'there is no `sarsa`'),
        ('train --rig cartpole --agent qdot', '`qdot` cannot drive `cartpole`'),
        ('train --preset best', 'has no `best`'),
        ('train --set alpha=2', 'alpha: should be less than or equal to 1'),
        ('train --set alpha=nan', 'alpha: should be a finite number'),
        ('train --set alpha', 'write KEY=VALUE'),
        ('train --episodes 0', 'episodes: should be greater than or equal to 1'),
        ('train --seed -1', 'seed: should be greater than or equal to 0'),
        ('train --seeds 0', 'seeds: give a number from 1'),
        ('train --out given/policy.npz/inside', 'is not a folder'),
        ('run --port /dev/null', 'rig: is required with a port'),
        ('run --port /dev/null --rig acrobot_bench', 'say what may drive the rig'),
        ('run --policy absent.npz', 'absent.npz: cannot read this policy file'),
        ('run --policy given/policy.npz --rig cartpole', 'given/policy.npz: sensors: trained on `acrobot`'),
        ('run --policy given/policy.npz --agent q', 'is `pump`, not `q`'),
        ('run --policy given/policy.npz --set episodes=2', 'a policy runs as it was saved'),
        ('evaluate given/run.yaml', 'given/run.yaml: not a whole policy file'),
        ('evaluate given/policy.npz --min-success 80', 'give a share from 0 to 1'),
    ],
)
def test_bad_input_gets_one_message_and_starts_nothing(cvrl, tmp_path, line, message):
    if 'given' in line:
        cvrl('train --agent pump --episodes 1 --out given')
    status, output, error = cvrl(line)
    assert (status, output, error.count('\n')) == (2, '', 1)
    assert message in error
    assert not (tmp_path / 'runs').exists()


def test_a_driver_is_refused_where_it_cannot_be_kept_private(cvrl, monkeypatch):
    monkeypatch.setenv('RMW_IMPLEMENTATION', 'rmw_zenoh_cpp')
    status, _, error = cvrl('run --rig acrobot_bench --agent pump --port absent')
    assert status == 2
    assert 'other machines might command the motor' in error


def test_ctrl_c_keeps_the_policy_and_a_running_folder_is_locked(cvrl, tmp_path):
    line = 'train --preset paper --episodes 1000000 --out run'
    with started([*CVRL, *line.split()], tmp_path / 'log') as training:
        wait_for(lambda: 'episode' in training.output)
        assert 'still going' in cvrl(line)[2]
        training.press_ctrl_c()
        assert training.wait() == 130
    assert episode_rows(tmp_path / 'run')
    assert cvrl('evaluate run/policy.npz')[0] == 0
