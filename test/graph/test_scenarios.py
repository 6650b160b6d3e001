"""The same scenarios through `cvrl run` and, where ROS 2 is installed, `ros2 launch`."""

import os
import signal

import numpy as np
import pytest

from cvrl_ros import load_policy
from cvrl_ros.analysis.bag_reader import read_bag
from processes import CVRL, cvrl, episode_rows, require_launch, started, wait_for

ENDLESS = 1_000_000


@pytest.fixture(params=['cvrl run', 'ros2 launch'])
def start(request, tmp_path):
    if request.param == 'ros2 launch':
        require_launch()

    def start_graph(out='run', kind='acrobot', **options):
        options['out'] = tmp_path / out
        if request.param == 'cvrl run':
            command = [*CVRL, 'run', *(f'--{name}={value}' for name, value in options.items())]
        else:
            command = ['ros2', 'launch', 'cvrl_ros', f'{kind}.launch.py']
            command += [f'{name}:={value}' for name, value in options.items()]
        return started(command, tmp_path / f'{out}.log')

    return start_graph


def test_two_runs_at_once_each_match_training_in_process(start, tmp_path):
    runs = {
        'paper rig': {'seed': 3, 'episodes': 12, 'set': 'alpha=5e-2'},
        '007': {'seed': 4, 'episodes': 150, 'rig': 'acrobot_bench'},
    }
    with start('paper rig', **runs['paper rig']) as first, start('007', **runs['007']) as second:
        assert (first.wait(), second.wait()) == (0, 0)
        assert not first.members()
        assert 'episode 12/12' in first.output
        assert (first.output + second.output).count('namespace /run_2') == 1
    for name, options in runs.items():
        reference = tmp_path / f'{name} in process'
        assert (
            cvrl('train', '--out', reference, *(f'--{key}={value}' for key, value in options.items())).returncode == 0
        )
        assert episode_rows(tmp_path / name) == episode_rows(reference)
        learned, expected = (load_policy(folder / 'policy.npz').arrays for folder in (tmp_path / name, reference))
        np.testing.assert_equal(learned, expected)
        assert (tmp_path / name / 'report.html').exists()
        check_bag(tmp_path / name)


def check_bag(folder):
    bag, steps = read_bag(folder / 'bag'), [int(row['steps']) for row in episode_rows(folder)]
    series = {name.rpartition('/')[2]: columns for name, columns in bag.joint_states.items()}
    observations, commands = series['observation'], series['command']
    assert not bag.warnings
    assert set(np.diff(observations.stamp)) == {200_000_000}
    assert list(commands.frame_id) == [
        f'{number}/{step}' for number, count in enumerate(steps) for step in range(count)
    ]
    assert set(commands.stamp) <= set(observations.stamp) == set(series['joint_states'].stamp)
    assert np.isnan(observations.velocity['elbow']).all()
    assert [texts[0].data for texts in bag.strings.values()] == [(folder / 'run.yaml').read_text()]


@pytest.mark.parametrize('victim', ['simulator', 'qdot_agent'])
def test_a_node_that_dies_fails_the_run(start, victim):
    with start(episodes=ENDLESS) as run:
        run.wait_for_output('episode 1/')
        os.kill(run.node(victim), signal.SIGKILL)
        assert run.wait() == 1
        assert not run.members()


def test_ctrl_c_keeps_what_was_learned(start, tmp_path):
    with start(episodes=ENDLESS) as run:
        run.wait_for_output('episode 1/')
        run.press_ctrl_c()
        assert run.wait() in (0, 130)
        assert 'Traceback' not in run.output
        assert not run.members()
    assert any(array.any() for array in load_policy(tmp_path / 'run' / 'policy.npz').arrays.values())
    assert episode_rows(tmp_path / 'run')
    assert not read_bag(tmp_path / 'run' / 'bag').warnings


@pytest.mark.parametrize('when', ['starting', 'playing'])
def test_nodes_end_when_their_starter_is_killed(start, when):
    with start(episodes=ENDLESS) as run:
        wait_for(lambda: len(run.members()) > 3 if when == 'starting' else 'episode 1/' in run.output)
        run.process.kill()
        assert wait_for(lambda: not run.members())


def test_bad_input_starts_nothing(start, tmp_path):
    with start(set='alpa=0.1') as run:
        assert run.wait() == 2
        assert 'did you mean `alpha`?' in run.output
    assert not (tmp_path / 'run').exists()
