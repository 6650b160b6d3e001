"""The same scenarios through `cvrl run` and, where ROS 2 is installed, `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from cvrl_ros import load_policy
from cvrl_ros.bags.reader import read_bag
from cvrl_ros.experiments.training import train
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from namespaces import Unavailable, two_machines
from processes import CVRL, PATIENCE, episode_rows, require_launch, started, wait_for
from rig_builders import rig_file

ENDLESS = 1_000_000
OPEN_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="open" is_default_profile="true"><rtps/></participant></profiles>"""


@pytest.fixture(params=['cvrl run', 'ros2 launch'])
def start(request, tmp_path):
    if request.param == 'ros2 launch':
        require_launch()

    def start_graph(out='run', machine=(), **options):
        options['out'] = tmp_path / out
        if request.param == 'cvrl run':
            words = (f'--{name.replace("_", "-")}={value}' for name, value in options.items())
            command = [*CVRL, 'run', *(word.removesuffix('=True') for word in words)]
        else:
            command = ['ros2', 'launch', 'cvrl_ros', 'acrobot.launch.py']
            command += [f'{name}:={value}' for name, value in options.items()]
        return started([*machine, *command], tmp_path / f'{out}.log')

    return start_graph


def test_two_runs_at_once_each_match_training_in_process(start, tmp_path):
    runs = {
        'paper rig': {'seed': 3, 'episodes': 5, 'set': 'alpha=5e-2'},
        '007': {'seed': 4, 'episodes': 40, 'rig': 'acrobot_bench'},
    }
    with start('paper rig', **runs['paper rig']) as first, start('007', **runs['007']) as second:
        assert (first.wait(), second.wait()) == (0, 0)
        assert not first.members()
        assert 'episode 5/5' in first.output
        assert (first.output + second.output).count('namespace /run_2') == 1
    for name, options in runs.items():
        reference = tmp_path / f'{name} in process'
        train(plan_run(RunOptions(out=str(reference), **options), in_process=True))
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


def test_a_node_that_dies_fails_the_run(start):
    with start(forever=True) as run:
        run.wait_for_output('episode 1:')
        os.kill(run.node('qdot_agent'), signal.SIGKILL)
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


def test_another_machine_can_see_and_stop_only_a_graph_that_asked_for_the_network(start, tmp_path, monkeypatch):
    for name, value in {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SUBNET', 'FASTDDS_BUILTIN_TRANSPORTS': 'UDPv4'}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv('ROS_STATIC_PEERS', '192.0.2.1;192.0.2.2')  # Both ends know where to look.
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'DEFAULT_FASTRTPS_PROFILES.xml').write_text(OPEN_PROFILE)
    (tmp_path / 'DEFAULT_FASTDDS_PROFILES.xml').write_text(OPEN_PROFILE)
    options = {'rig': rig_file(tmp_path, 'acrobot', {'goal.max_steps': 1}), 'episodes': ENDLESS, 'realtime': True}
    with ExitStack() as stack:
        try:
            ours, theirs = stack.enter_context(two_machines('192.0.2.1', '192.0.2.2'))
        except Unavailable as reason:
            pytest.skip(str(reason))
        private = stack.enter_context(start('private', ours, **options))
        private.wait_for_output('episode 1/')
        public = stack.enter_context(start('public', ours, **options, network=True))
        command = [*theirs, sys.executable, '-P', Path(__file__).with_name('stranger.py')]
        public.wait_for_output('episode 1/')
        assert json.loads(subprocess.check_output(command, timeout=PATIENCE)) == {
            'seen': ['/run_2/qdot_agent', '/run_2/recorder', '/run_2/simulator'],
            'answered': ['/run_2/stop'],
        }
        public.wait_for_output('The plant is disarmed')
        assert (private.process.poll(), 'disarmed' in private.output) == (None, False)


def test_a_run_takes_its_namespace_and_fails_below_its_least_success(start, tmp_path):
    rig = rig_file(tmp_path, 'acrobot', {'goal.max_steps': 3})
    with start(rig=rig, agent='pump', episodes=2, namespace='left', min_success=0.5) as run:
        assert run.wait() == 1
        assert '0.0% of the episodes played succeeded' in run.output
    assert '/left/command' in read_bag(tmp_path / 'run' / 'bag').joint_states


def test_bad_input_starts_nothing(start, tmp_path):
    with start(set='alpa=0.1') as run:
        assert run.wait() == 2
        assert 'did you mean `alpha`?' in run.output
    assert not (tmp_path / 'run').exists()
