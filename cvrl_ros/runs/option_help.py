"""Each option of a run, declared once for the command line, the launch files and the nodes.

Only the standard library is imported: `cvrl --help` must be quick, and `ros2 launch` has no other.
"""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Annotated, Any, NamedTuple, get_args

OPERATORS_WORDS = ('zero', 'arm', 'network')
"""These hold for one run only, so no parameter file can give them."""
PLANT_OPTIONS = ('port', 'effort_topic')
"""Either of these names a motor."""
BRIDGE_OPTIONS = ('effort_topic', 'state_topic', 'joints', 'effort_joints')


class Within:
    """Bounds on a number, named as pydantic names them."""

    def __init__(self, **bounds: float) -> None:
        self._bounds = bounds

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return handler(source) | self._bounds


Count = Annotated[int, Within(ge=1)]
Seed = Annotated[int, Within(ge=0, lt=2**62)]
Share = Annotated[float, Within(ge=0, le=1)]


@dataclass(init=False, repr=False, eq=False)
class TrainingFields:
    rig: Annotated[str | None, 'A rig file, or the name of one in config/.'] = None
    agent: Annotated[str | None, 'qdot, reservoir_dqn, a baseline (q, random, pump), or your own: FILE.py:CLASS.'] = (
        None
    )
    preset: Annotated[str | None, 'tuned (the default) or paper; memoryless for qdot, thorough for the DQN.'] = None
    episodes: Annotated[Count | None, "How many to play. Defaults to the preset's own."] = None
    seed: Annotated[Seed, 'Fixes every random choice. Defaults to 0.'] = 0
    set: Annotated[tuple[str, ...], "KEY=VALUE: change one of the preset's settings."] = ()
    out: Annotated[str | None, 'The folder for the results. Defaults to a new one in runs/.'] = None


@dataclass(init=False, repr=False, eq=False)
class RunFields(TrainingFields):
    policy: Annotated[str | None, 'Run this policy file, or pretrained, without exploration or learning.'] = None
    learn: Annotated[bool, 'Carry on learning from the policy, or learn on a real rig.'] = False
    forever: Annotated[bool, 'Play episodes until Ctrl-C, for a demonstration.'] = False
    realtime: Annotated[bool, 'Simulate at the speed of the clock, not in lockstep.'] = False
    port: Annotated[str | None, 'The serial device of a real rig.'] = None
    effort_topic: Annotated[str | None, 'Drive a plant of your own, such as Gazebo, by efforts on this topic.'] = None
    state_topic: Annotated[str | None, "That plant's JointState topic. Defaults to /joint_states."] = None
    joints: Annotated[str | None, "A,B: that plant's names for the joints, in the rig's order."] = None
    effort_joints: Annotated[
        str | None, "A,B: the joints of that plant's effort controller, in its order. Defaults to the driven one."
    ] = None
    zero: Annotated[bool, 'Your word that the rig is in its rest pose.'] = False
    arm: Annotated[bool, 'Allow torque without waiting for the arm service.'] = False
    network: Annotated[bool, 'Let other machines see and command the nodes.'] = False
    namespace: Annotated[str | None, 'The ROS namespace of the nodes.'] = None
    record: Annotated[bool, 'Record the run to a bag. On by default.'] = True
    view: Annotated[bool, 'Serve a page on this machine that shows it live.'] = False
    min_success: Annotated[
        Share | None,
        "Exit with 1 if a smaller share succeeds: of the learned policy's attempts after a training in simulation, "
        'and otherwise of the episodes played.',
    ] = None


class Option(NamedTuple):
    type: Any
    help: str
    default: Any


OPTIONS = {
    each.name: Option(type=get_args(each.type)[0], help=get_args(each.type)[-1], default=each.default)
    for each in fields(RunFields)
}
TRAINING_OPTIONS = tuple(each.name for each in fields(TrainingFields))
OPTION_HELP = {name: option.help for name, option in OPTIONS.items()}


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is probably a slip for. Names that others use for their own ends are let be."""
    plain = name.lower().replace('-', '_')
    for candidate in known:
        if sorted(plain) == sorted(candidate) or _is_one_letter_off(plain, candidate):
            return candidate
    return None


def _is_one_letter_off(name: str, other: str) -> bool:
    changes = [step for step in difflib.SequenceMatcher(None, name, other).get_opcodes() if step[0] != 'equal']
    letters = sum(max(end - start, other_end - other_start) for _, start, end, other_start, other_end in changes)
    return letters == 1
