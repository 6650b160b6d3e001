"""Kicks a rig that has come to rest below the goal.

Practice is never still, so a policy can learn a steady effort that friction and gravity happen to balance.
"""

import math
from typing import Any

import numpy as np

from cvrl_ros.agents.rig_scales import swing_rate
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.simulation.compiled import inlined, kernel
from cvrl_ros.simulation.dynamics import LANES, new_blocks

_STILL_RADIANS = 0.05
_WATCH = np.dtype(
    [
        ('anchor', 'f8', (2, LANES)),
        *((name, 'f8', (LANES,)) for name in ('still_steps', 'kick')),
        ('patience', 'f8'),
    ]
)


def new_deadlock_watch(rig: AcrobotRig) -> Any:
    watches = new_blocks(_WATCH)
    watches['patience'] = math.pi / (swing_rate(rig) * rig.period)  # half a swing
    return watches


@inlined
def forget_deadlock(watch: Any, lane: int) -> None:
    watch.anchor[0, lane] = math.inf


@kernel
def break_deadlock(watch: Any, readings: Any, motions: Any, shares: Any, lanes: int) -> None:
    """The kick is full effort against the one that did nothing, until a joint moves."""
    for i in range(lanes):
        moved = max(abs(readings[i, 0] - watch.anchor[0, i]), abs(readings[i, 1] - watch.anchor[1, i]))
        if moved > _STILL_RADIANS or motions.height[i] > motions.goal_height:
            watch.anchor[0, i], watch.anchor[1, i] = readings[i, 0], readings[i, 1]
            watch.still_steps[i] = 0
        watch.still_steps[i] += 1
        if watch.still_steps[i] > watch.patience:
            shares[i] = watch.kick[i]
        else:
            watch.kick[i] = -math.copysign(1.0, shares[i])
