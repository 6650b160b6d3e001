"""The graph as a ROS 2 launch description.

On Ubuntu `ros2` runs on the system's Python, so this imports only the standard library and ROS. The planning is left
to `cvrl plan-launch`.
"""

import inspect
import json
import os
import socket
import subprocess
import sys
from functools import partial
from typing import Any, NoReturn

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from cvrl_ros.errors import BadInput
from cvrl_ros.graph.claims import claim_namespace
from cvrl_ros.graph.confinement import confining_variables
from cvrl_ros.graph.launch_request import Plan, Request, launch_arguments
from cvrl_ros.graph.node_spec import SHUTDOWN_SECONDS, NodeSpec
from cvrl_ros.storage.resources import share_folder

_EARLIER_ARGUMENTS = 'cvrl_ros_earlier_arguments'


def launch_description(file: str) -> LaunchDescription:
    """`file` is a kind of rig, or `replay`."""
    description = LaunchDescription()
    declarations = [
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.help)
        for name, argument in launch_arguments(file).items()
    ]
    # The declarations come last, so that their defaults are not taken for given values. The group keeps them from
    # the including file, which may declare the same names later.
    description.add_action(GroupAction([OpaqueFunction(function=_start, args=[file, description]), *declarations]))
    return description


def _start(context: Any, file: str, description: Any) -> list[Any]:
    request = _request(context, file, description)
    cvrl = ExecutableInPackage(package='cvrl_ros', executable='cvrl').perform(context)
    planner = subprocess.run([cvrl, 'plan-launch', json.dumps(request)], stdout=subprocess.PIPE, check=False)
    if planner.returncode:  # It has said why.
        _give_up(request, planner.returncode)
    plan = Plan.from_json(planner.stdout)
    try:
        namespace, claim = claim_namespace(plan.namespace, may_move=plan.may_move)
    except BadInput as error:
        print(f'error: {error}', file=sys.stderr)
        _give_up(request, error.exit_status)
    # The including file's parameters are for its own nodes. This too lasts only to the end of our group.
    context.launch_configurations.pop('global_params', None)
    return _Graph(plan, namespace, claim, cvrl).nodes


def _request(context: Any, file: str, description: Any) -> Request:
    configurations = context.launch_configurations
    include = _our_include(context, description)
    names = [
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in (include.launch_arguments if include else ())
    ]
    explicit = {name: configurations[name] for name in names}
    # An include's arguments stay set after it, and those of one rig are not meant for the next.
    earlier = context.get_locals_as_dict().get(_EARLIER_ARGUMENTS, {})
    context.extend_globals({_EARLIER_ARGUMENTS: earlier | explicit})
    inherited = {
        name: str(configurations[name])
        for name in launch_arguments(file)
        if name in configurations and name not in explicit and configurations[name] != earlier.get(name)
    }
    if ('use_sim_time', True) in configurations.get('global_params', ()):
        inherited['use_sim_time'] = 'true'
    root = getattr(context.get_locals_as_dict().get('event'), 'launch_description', None)
    included = root is None or root.entities != [include]
    return Request(file, explicit, inherited, included, configurations.get('ros_namespace', '/'), os.getpid())


def _our_include(context: Any, description: Any) -> Any:
    """The action that includes our file; `ros2 launch` makes one too. Without it, no argument counts as explicit.

    The context mixes an include's arguments with all that the including file has set, so only the action can tell
    them apart. launch visits actions recursively, which leaves it on the call stack.
    """
    for caller in inspect.stack(context=0):
        for value in caller.frame.f_locals.values():
            if isinstance(value, IncludeLaunchDescription):
                is_ours = value.launch_description_source.get_launch_description(context) is description
                return value if is_ours else None
    return None


def _give_up(request: Request, status: int) -> NoReturn:
    if request.included:  # The including launch must get to end its own processes.
        raise RuntimeError(f'{request.file}.launch.py of cvrl_ros could not start, for the reason above')
    raise SystemExit(status)  # launch would turn any Exception into status 1


class _Graph:
    """Its nodes end together, and leave the rest of the launch running. launch ends when nothing else runs."""

    def __init__(self, plan: Plan, namespace: str, claim: socket.socket, cvrl: str) -> None:
        self._claim = claim
        self._ending = False
        # The viewers come first: if one is not installed, launch stops there, before a driver has started.
        self.nodes = _viewers(plan, namespace) if plan.robot_description else []
        shared = plan.shared_environment or {}
        if plan.view_arguments is not None:  # It is no node, and its end does not end the run.
            command = [cvrl, 'view', f'--starter={os.getpid()}', *plan.view_arguments]
            self.nodes.append(ExecuteProcess(cmd=command, name='view', additional_env=shared, output='screen'))
        self.nodes += [
            Node(
                package='cvrl_ros',
                executable=node.executable,
                namespace=namespace,
                arguments=list(node.arguments),
                additional_env=node.environment | shared,
                output='screen',
                sigterm_timeout=str(SHUTDOWN_SECONDS),
                on_exit=partial(self._on_exit, node),
            )
            for node in plan.nodes
        ]

    def _on_exit(self, node: NodeSpec, event: Any, context: Any) -> list[Any]:
        status = event.returncode
        told_to_end = self._ending or context.is_shutdown
        if status > 0 or (not told_to_end and (status < 0 or not node.ends_run)):
            # This makes launch exit with 1 in the end. Raising would too, but would also shut all else down.
            context.asyncio_loop.call_exception_handler({'message': f'{node.executable} ended with status {status}'})
        self._ending = True
        self._claim.close()  # Until they have ended, the plant and the agent hold the namespace by their roles.
        if told_to_end:
            return []
        return [EmitEvent(event=ShutdownProcess(process_matcher=matches_action(each))) for each in self.nodes]


def _viewers(plan: Plan, namespace: str) -> list[Any]:
    common = {
        'namespace': namespace,
        'additional_env': {} if plan.network else confining_variables(),
        'remappings': [('/tf', 'tf'), ('/tf_static', 'tf_static')],
    }
    description = {'robot_description': ParameterValue(plan.robot_description, value_type=str)}
    view = str(share_folder() / 'config' / 'rig.rviz')
    return [
        Node(package='robot_state_publisher', executable='robot_state_publisher', parameters=[description], **common),
        Node(package='rviz2', executable='rviz2', arguments=['-d', view], **common),
    ]
