"""A rig's numbers as one record that kernels can read."""

import math
from typing import Any

import numpy as np

from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.tasks.base import Task
from cvrl_ros.simulation.compiled import inlined
from cvrl_ros.simulation.judging import MOST_GOAL_NUMBERS, judge_address

MOST_JOINTS = 3

# A kind of rig that lacks one of these (a cart has no length) leaves it at zero.
_BODY_FIELDS = (
    'mass', 'length', 'centre_of_mass', 'inertia', 'viscous_friction', 'coulomb_friction',
    'rotor_inertia', 'rotor_gear_ratio',
)  # fmt: skip
_JOINT_FIELDS = (
    *_BODY_FIELDS, 'added_inertia', 'speed_clamp', 'resolution', 'noise', 'stopping',
    'soft_position', 'soft_speed', 'hard_position', 'hard_speed',
)  # fmt: skip
_COUNTS = ('joints', 'driven_index', 'frames_per_period', 'steps_per_frame', 'max_steps', 'judge')
_NUMBERS = (
    'gravity', 'period', 'dt', 'delay', 'start_spread', 'max_effort', 'effort_limit', 'elbow_distance',
    'vary_dynamics', 'vary_friction', 'vary_delay', 'vary_zero_error', 'vary_start', 'vary_effort_noise', 'vary_pushes',
)  # fmt: skip
MODEL = np.dtype(
    [
        *((name, 'f8', (MOST_JOINTS,)) for name in _JOINT_FIELDS),
        ('goal', 'f8', (MOST_GOAL_NUMBERS,)),
        *((name, 'f8') for name in _NUMBERS),
        *((name, 'i8') for name in _COUNTS),
        *((name, '?') for name in ('is_acrobot', 'has_friction', 'has_soft_limits', 'frames_unwatched')),
    ],
    align=True,
)


def pack_model(rig: Rig, *, varied: bool = False, max_steps: int | None = None, task: Task | None = None) -> Any:
    """Returns an array of one record, which numba accepts far faster than a bare record.

    `task` replaces the rig's own.
    """
    packed = np.zeros(1, MODEL)
    model = packed[0]
    timing = rig.timing
    for index, joint in enumerate(rig.joint_list):
        for name in _BODY_FIELDS:
            model[name][index] = getattr(joint, name, 0.0)
        model['speed_clamp'][index] = getattr(joint, 'speed_clamp', None) or math.inf
        model['resolution'][index], model['noise'][index] = joint.resolution, joint.encoder.noise
        for level, limit in (('soft', joint.soft_limit), ('hard', joint.hard_limit)):
            for name, bound in limit:
                model[f'{level}_{name}'][index] = bound or math.inf
        model['has_friction'] |= joint.viscous_friction + joint.coulomb_friction > 0
        model['has_soft_limits'] |= any(bound for _, bound in joint.soft_limit)
    # With exact sensors and no limits, only a period's last frame matters.
    model['frames_unwatched'] = not (model['has_soft_limits'] or model['resolution'].any() or model['noise'].any())
    model['joints'] = len(rig.joint_list)
    model['driven_index'] = rig.driven_index
    model['frames_per_period'], model['steps_per_frame'] = timing.frames_per_period, timing.steps_per_frame
    model['dt'] = rig.period / (timing.frames_per_period * timing.steps_per_frame)
    task = task or rig.goal
    model['max_steps'] = max_steps or task.max_steps
    model['judge'] = judge_address(task)
    model['goal'][: len(task.numbers)] = list((task.numbers | {'max_steps': model['max_steps']}).values())
    for name in ('gravity', 'period', 'delay', 'start_spread', 'max_effort'):
        model[name] = getattr(rig, name)
    for name, spread in rig.variation if varied else ():
        model[f'vary_{name}'] = spread
    model['effort_limit'] = math.inf
    if isinstance(rig, AcrobotRig):
        model['is_acrobot'] = True
        model['elbow_distance'] = rig.joints.shoulder.length
        model['length'][:2] = rig.goal_lengths
        model['added_inertia'][:2] = rig.added_inertias
        if rig.actuator and rig.actuator.effort_limit:
            model['effort_limit'] = rig.actuator.effort_limit
    elif isinstance(rig, CartPoleRig):
        model['stopping'][0] = 0.5 / rig.braking_deceleration
    return packed


@inlined
def beyond_limit(position: float, speed: float, stopping: float, max_position: float, max_speed: float) -> bool:
    """Whether a joint is past a limit, or will be after stopping in `stopping`·speed²."""
    stops_at = position + stopping * speed * abs(speed)
    return abs(position) > max_position or abs(stops_at) > max_position or abs(speed) > max_speed


@inlined
def passed_soft_limit(models: Any, joint: int, position: float, speed: float) -> int:
    """0 for none, or else the limit's number: from 1, each joint's position and then its speed."""
    model = models[0]
    if not beyond_limit(position, speed, model.stopping[joint], model.soft_position[joint], model.soft_speed[joint]):
        return 0
    return 2 * joint + (2 if abs(speed) > model.soft_speed[joint] else 1)


@inlined
def clamp_effort(effort: float, max_effort: float) -> float:
    """As the gate does: within the rig's largest, and nothing for what is not a finite number."""
    return min(max(effort, -max_effort), max_effort) if abs(effort) < math.inf else 0.0
