"""The launch files' arguments, and what a launch file and `cvrl plan-launch` tell each other.

A launch file imports this, so it may import only the standard library.
"""

import json
from typing import NamedTuple, Self

from cvrl_ros.bags.options import BAG_HELP
from cvrl_ros.graph.node_spec import NodeSpec
from cvrl_ros.runs.option_help import OPTIONS

REPLAY = 'replay'
LEFT_OUT = 'none'
"""The value that stands for an argument that is not given."""
NO_SIM_TIME = 'use_sim_time does not apply: the plant keeps the time, and no node here reads /clock.'
PLAYER_HELP = BAG_HELP | {
    'rate': 'How many times faster than recorded. Defaults to 1.',
    'loop': 'Start again at the end.',
}
_DEFAULTS = {
    'acrobot': {'rig': 'acrobot', 'agent': 'qdot', 'preset': 'tuned'},
    'cartpole': {'rig': 'cartpole_5hz', 'agent': 'reservoir_dqn', 'preset': 'tuned'},
    REPLAY: {'rate': '1', 'loop': 'false', 'namespace': 'replay'},
}


class Argument(NamedTuple):
    default: str
    help: str


def launch_arguments(file: str) -> dict[str, Argument]:
    """`file` is a kind of rig, or `replay`."""
    arguments = {
        name: Argument(LEFT_OUT if option.default in (None, ()) else str(option.default).lower(), option.help)
        for name, option in OPTIONS.items()
        if file != REPLAY or name in ('network', 'namespace', 'view')
    }
    if file == REPLAY:
        arguments = {name: Argument(LEFT_OUT, text) for name, text in PLAYER_HELP.items()} | arguments
    arguments |= {
        'rviz': Argument('false', 'Show the rig in RViz.'),
        'params_file': Argument(LEFT_OUT, 'A ROS parameter file with any of these arguments. Explicit ones win.'),
        'use_sim_time': Argument('false', NO_SIM_TIME),
    }
    return arguments | {name: Argument(default, arguments[name].help) for name, default in _DEFAULTS[file].items()}


class Request(NamedTuple):
    file: str
    explicit: dict[str, str]
    """The arguments of the command line, or of the include that names our file."""
    inherited: dict[str, str]
    """The including file's launch configurations that have the names of our arguments."""
    included: bool
    base_namespace: str
    starter: int


class Plan(NamedTuple):
    nodes: list[NodeSpec]
    namespace: str
    may_move: bool
    robot_description: str | None
    """Only if RViz is wanted."""
    network: bool
    view_arguments: list[str] | None = None
    """For `cvrl view`, if it is wanted."""
    shared_environment: dict[str, str] | None = None
    """What ties the nodes to that view."""

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        nodes, *others = json.loads(text)
        return cls([NodeSpec(*node) for node in nodes], *others)
