"""Finds the error of the encoders' zero while the rig moves. One degree of it can outweigh a joint's stiction.

The passive joint's momentum changes only by gravity and friction, whatever the motor, its gears and its delay do. So
what the observer misses of that momentum is a torque that the rig file lacks. A Kalman filter splits it into causes.
"""

from typing import Any

import numpy as np

from cvrl_ros.agents.hold.features import squash
from cvrl_ros.agents.hold.settings import HoldSettings, zero_error_range
from cvrl_ros.agents.rig_scales import swing_rate
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.simulation.compiled import inlined, kernel
from cvrl_ros.simulation.dynamics import LANES, new_blocks
from cvrl_ros.simulation.trigonometry import sine_cosine

_CAUSES = 5
SHOULDER_ZERO, ELBOW_ZERO, FRICTION, CABLE, WEIGHT = range(_CAUSES)
_MOTION_VARIANCE = 1.0
_SLIDING_SPEED = 0.14
"""In swing rates. Below it, friction is too uncertain to learn from."""
_SCALES = ('level_torque', 'friction', 'per_rate', 'calm_variance', 'per_slip')
ZERO_FILTER = np.dtype(
    [
        *((name, 'f8', (_CAUSES, LANES)) for name in ('causes', 'effects', 'gains')),
        ('covariance', 'f8', (_CAUSES, _CAUSES, LANES)),
        *((name, 'f8', (LANES,)) for name in ('torque', 'variance', 'lean')),
        ('prior', 'f8', (_CAUSES,)),
        *((name, 'f8') for name in _SCALES),
    ]
)


def new_zero_filter(rig: AcrobotRig, settings: HoldSettings) -> Any:
    filters = new_blocks(ZERO_FILTER)
    f, rate, level_torque = filters[0], swing_rate(rig), sum(rig.mechanics.weights)
    f['level_torque'], f['per_rate'], f['per_slip'] = level_torque, 1 / rate, 80 / rate
    f['friction'] = rig.joint_list[1 - rig.driven_index].coulomb_friction
    f['calm_variance'] = (0.01 * level_torque) ** 2 / (rate * rig.period)
    if settings.memory == 'filter':
        zero = zero_error_range(rig) / np.sqrt(3)
        f['prior'] = np.square([zero, zero, 0.25 * f['friction'], 0.004 * level_torque, 0.02])
    return filters


@inlined
def forget_zero(f: Any, lane: int) -> None:
    for row in range(_CAUSES):
        f.causes[row, lane] = 0.0
        for column in range(_CAUSES):
            f.covariance[row, column, lane] = f.prior[row] * (row == column)


@kernel
def find_zero(f: Any, estimates: Any, speed_misses: Any, passive: int, period: float, lanes: int) -> None:
    """Also gives the observer's model, `estimates`, the torque that the causes explain."""
    b, upper = estimates, 1.0 - passive
    for i in range(lanes):
        shoulder_sine, shoulder_cosine = sine_cosine(b.position[0, i])
        lower_sine, lower_cosine = sine_cosine(b.position[0, i] + b.position[1, i])
        aligned = b.coupling[1, i] * (lower_cosine * shoulder_cosine + lower_sine * shoulder_sine)
        shared = b.cross_inertia[i] + aligned
        own = b.own_inertia[passive, i] + 2 * aligned * upper
        f.torque[i] = (own * speed_misses[passive, i] + shared * speed_misses[1 - passive, i]) / period
        slip = b.velocity[passive, i] * f.per_slip
        f.effects[ELBOW_ZERO, i] = b.weight[1, i] * lower_cosine
        f.effects[SHOULDER_ZERO, i] = f.effects[ELBOW_ZERO, i] + upper * b.weight[0, i] * shoulder_cosine
        f.effects[FRICTION, i] = -squash(2 * slip)
        f.effects[CABLE, i] = -b.position[passive, i]
        f.effects[WEIGHT, i] = b.weight[1, i] * lower_sine + upper * b.weight[0, i] * shoulder_sine
        # A fast rig shows its model's other errors. A stuck joint hides any torque within its friction, and hides it
        # alike in every reading, so a long stand must add nothing to the estimate.
        motion = (b.velocity[0, i] ** 2 + 0.5 * b.velocity[1, i] ** 2) * f.per_rate**2
        sliding = (b.velocity[passive, i] * f.per_rate / _SLIDING_SPEED) ** 8
        f.variance[i] = f.calm_variance * (1 + _MOTION_VARIANCE * motion) + f.friction**2 / (sliding + 1e-12)
    for i in range(lanes):
        for row in range(_CAUSES):
            gain = 0.0
            for column in range(_CAUSES):
                gain += f.covariance[row, column, i] * f.effects[column, i]
            f.gains[row, i] = gain
            f.variance[i] += gain * f.effects[row, i]
    for i in range(lanes):
        precision, explained = 1 / f.variance[i], 0.0
        for row in range(_CAUSES):
            f.causes[row, i] += f.gains[row, i] * precision * f.torque[i]
            explained += f.causes[row, i] * f.effects[row, i]
            for column in range(_CAUSES):
                f.covariance[row, column, i] -= f.gains[row, i] * f.gains[column, i] * precision
        f.torque[i] = explained
    for i in range(lanes):
        b.effort[passive, i] = f.torque[i]


@kernel
def remove_zero(f: Any, bodies: Any, passive: int, lanes: int) -> None:
    """From the angles of `bodies`. Near the top, the cable's pull is as good as a lean, and goes with it."""
    for i in range(lanes):
        pull = f.causes[CABLE, i] * bodies.position[passive, i] / f.level_torque
        shoulder, elbow = f.causes[SHOULDER_ZERO, i] + pull, f.causes[ELBOW_ZERO, i]
        bodies.position[0, i] -= shoulder
        bodies.position[1, i] -= elbow
        f.lean[i] = shoulder + elbow * bodies.weight[1, i] / f.level_torque
