"""The installed launch files under launch_testing."""

import tempfile
import unittest
from pathlib import Path

import pytest

from processes import PATIENCE, episode_rows, require_launch

require_launch()

import launch_testing  # noqa: E402
import launch_testing.actions  # noqa: E402
from ament_index_python.packages import get_package_share_path  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402


@pytest.mark.launch_test
@launch_testing.parametrize('kind, agent', [('acrobot', 'qdot_agent'), ('cartpole', 'reservoir_dqn_agent')])
def generate_test_description(kind, agent):
    scratch = tempfile.TemporaryDirectory()
    path = get_package_share_path('cvrl_ros') / 'launch' / f'{kind}.launch.py'
    graph = IncludeLaunchDescription(str(path), launch_arguments={'episodes': '5', 'out': scratch.name}.items())
    return LaunchDescription([graph, launch_testing.actions.ReadyToTest()]), {'scratch': scratch}


class TestWhileRunning(unittest.TestCase):
    def test_it_shows_progress(self, proc_output):
        proc_output.assertWaitFor('episode 5/5', timeout=PATIENCE)
        proc_output.assertWaitFor('Policy:', timeout=PATIENCE, stream='stdout')


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info, agent):
        launch_testing.asserts.assertExitCodes(proc_info)
        assert {name.rpartition('-')[0] for name in proc_info.process_names()} == {'simulator', agent, 'recorder'}

    def test_the_results_are_saved(self, scratch):
        assert len(episode_rows(scratch.name)) == 5
        assert {'run.yaml', 'policy.npz', 'report.html', 'bag'} <= {path.name for path in Path(scratch.name).iterdir()}
