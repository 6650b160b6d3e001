"""Plays a bag's joint states for RViz, in the namespace `replay`. It starts no driver and publishes no command."""

import sys
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from cvrl_ros.analysis.playback import PLAYBACK_HELP, Playback
from cvrl_ros.errors import BadInput
from cvrl_ros.graph.launching import viewer_nodes
from cvrl_ros.option_help import OPTION_HELP

NAMESPACE = 'replay'


def generate_launch_description() -> LaunchDescription:
    texts = PLAYBACK_HELP | {'rviz': 'Show the rig in RViz.', 'network': OPTION_HELP['network']}
    arguments = [DeclareLaunchArgument(name, default_value='', description=text) for name, text in texts.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start)])


def _start(context: Any) -> list[Any]:
    given = context.launch_configurations
    options = {name: given[name] for name in PLAYBACK_HELP}
    rviz, network = (given[name].lower() in ('true', '1') for name in ('rviz', 'network'))
    try:
        rig = Playback(options).rig
        if rviz and not rig:
            raise BadInput('rig: the bag does not describe its rig, which RViz needs. Give rig:=FILE.')
    except BadInput as error:
        # launch would turn any Exception into status 1.
        print(f'error: {error}', file=sys.stderr)
        raise SystemExit(error.exit_status) from None
    player = Node(
        package='cvrl_ros',
        executable='bag_player',
        namespace=NAMESPACE,
        arguments=[f'--{name}={text}' for name, text in options.items()],
        parameters=[{'supervised': True, 'network': network}],
        output='screen',
        on_exit=_on_exit,
    )
    return [player, *(viewer_nodes(rig, NAMESPACE, network=network) if rviz else [])]


def _on_exit(event: Any, context: Any) -> list[Any]:
    if event.returncode > 0 or (event.returncode < 0 and not context.is_shutdown):
        # launch exits with 0 whatever its nodes do, unless a handler raises.
        raise RuntimeError(f'bag_player ended with status {event.returncode}')
    return [] if context.is_shutdown else [Shutdown(reason='the bag has been played')]
