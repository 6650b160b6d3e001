"""Plans what a launch file starts. This runs in a process of its own, on the Python that has our dependencies."""

import json
import sys
from typing import Any

from cvrl_ros.agents.pretrained import PRETRAINED
from cvrl_ros.bags.options import BAG_HELP
from cvrl_ros.errors import BadInput
from cvrl_ros.graph.description import describe_graph, plan_graph_run, wanted_namespace
from cvrl_ros.graph.handover import Handover
from cvrl_ros.graph.launch_options import choose_values, chosen_namespace
from cvrl_ros.graph.launch_request import NO_SIM_TIME, PLAYER_HELP, REPLAY, Plan, Request, launch_arguments
from cvrl_ros.graph.node_spec import NodeSpec
from cvrl_ros.rigs.urdf import robot_description
from cvrl_ros.runs.option_help import OPTIONS, PLANT_OPTIONS
from cvrl_ros.runs.options import RunOptions, parse_options
from cvrl_ros.storage.validation import Schema, validate
from cvrl_ros.view.starting import new_audience


class _Switches(Schema):
    rviz: bool = False
    use_sim_time: bool = False


def answer(request: str) -> str:
    return json.dumps(plan_launch(Request(*json.loads(request))))


def plan_launch(request: Request) -> Plan:
    values = choose_values(request)
    switches = validate(_Switches, {name: values[name] for name in _Switches.model_fields if name in values}, 'options')
    if switches.use_sim_time:
        print(f'warning: {NO_SIM_TIME}', file=sys.stderr)
    return (_plan_replay if request.file == REPLAY else _plan_run)(request, values, rviz=switches.rviz)


def _plan_run(request: Request, values: dict[str, Any], *, rviz: bool) -> Plan:
    given = {name: value for name, value in values.items() if name in OPTIONS}
    has_own_rig = given.get('policy', PRETRAINED) != PRETRAINED
    if not has_own_rig and given.keys().isdisjoint(PLANT_OPTIONS):
        given.setdefault('rig', launch_arguments(request.file)['rig'].default)
    options = parse_options(given, RunOptions)
    run = plan_graph_run(options)
    if run.rig.kind != request.file:
        raise BadInput(f'rig: `{run.rig.name}` is of another kind. Use {run.rig.kind}.launch.py.')
    return Plan(
        nodes=describe_graph(run, options, request.starter),
        namespace=wanted_namespace(options, request.base_namespace),
        may_move=not options.is_real,
        robot_description=robot_description(run.rig) if rviz else None,
        network=options.network,
        view_arguments=[] if options.view else None,
        shared_environment=new_audience() if options.view else None,
    )


def _plan_replay(request: Request, values: dict[str, Any], *, rviz: bool) -> Plan:
    from cvrl_ros.analysis.playback import Playback

    options = parse_options({name: values.get(name) for name in ('network', 'namespace', 'view')}, RunOptions)
    given = {name: value for name, value in values.items() if name in PLAYER_HELP}
    rig = Playback(given).rig
    if rviz and not rig:
        raise BadInput('rig: the bag does not describe its rig, which RViz needs. Give rig:=FILE.')
    environment = Handover({'network': options.network, 'starter': request.starter}).environment()
    arguments = [f'--{name}={value}' for name, value in given.items()]
    choices = [f'--{name}={value}' for name, value in given.items() if name in BAG_HELP and name != 'bag']
    return Plan(
        nodes=[NodeSpec('bag_player', environment, arguments, ends_run=True)],
        namespace=chosen_namespace(request, values),
        may_move=True,
        robot_description=robot_description(rig) if rviz and rig else None,
        network=options.network,
        view_arguments=[*choices, '--', given['bag']] if options.view else None,
    )
