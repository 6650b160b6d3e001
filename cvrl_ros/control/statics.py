"""What gravity does to a rig, as the guards and the brakes need it."""

import math

from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.joints import Pole
from cvrl_ros.rigs.schema import Rig


def gravity_torques(rig: Rig) -> list[float]:
    """For each joint, the torque of its link's weight, and of what that carries, when level. 0 for a cart."""
    if isinstance(rig, AcrobotRig):
        return [rig.gravity * moment for moment in rig.moments()]
    return [rig.gravity * each.mass * each.centre_of_mass if isinstance(each, Pole) else 0.0 for each in rig.joint_list]


def swing_seconds(rig: Rig) -> float:
    """The period of the slowest link, swinging alone. A balanced link has none, so it is capped at 6 s."""
    rates = [
        weight / (link.inertia + link.mass * link.centre_of_mass**2)
        for link, weight in zip(rig.joint_list, gravity_torques(rig), strict=True)
        if isinstance(link, Pole)
    ]
    return 2 * math.pi / math.sqrt(max(min(rates), 1.1))


def rest_pose(rig: Rig) -> list[float]:
    """Where a rig is zeroed: everything hangs, and a cart is centred. A pole's own zero is upright."""
    return [0.0, 0.0] if isinstance(rig, AcrobotRig) else [0.0, *[math.pi] * (len(rig.joint_list) - 1)]
