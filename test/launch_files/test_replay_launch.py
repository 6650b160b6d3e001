"""The installed replay.launch.py."""

from analysis.sample_bags import ramp, write_mcap
from processes import require_launch, started

require_launch()

LAUNCH = ['ros2', 'launch', 'cvrl_ros', 'replay.launch.py']


def test_it_starts_only_the_player_in_its_own_namespace_and_ends_with_the_bag(tmp_path):
    bag = write_mcap(tmp_path / 'my bag.mcap', ramp(5))
    with started([*LAUNCH, f'bag:={bag}', 'rate:=2', 'port:=unused', 'arm:=true'], tmp_path / 'log') as launch:
        assert launch.wait() == 0
        assert 'on /replay/joint_states' in launch.output
        assert launch.output.count('process started') == 1


def test_bad_input_starts_nothing(tmp_path):
    bag = write_mcap(tmp_path / 'bag.mcap', ramp(5))
    for arguments, why in (([f'bag:={tmp_path}/none'], 'does not exist'), ([f'bag:={bag}', 'rviz:=true'], 'rig:=')):
        with started([*LAUNCH, *arguments], tmp_path / 'log') as launch:
            assert launch.wait() == 2
            assert why in launch.output
            assert 'process started' not in launch.output
