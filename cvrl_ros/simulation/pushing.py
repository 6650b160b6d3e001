"""The push that a click in the live view gives to the first joint of a simulated rig."""

from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.schema import Rig

PUSH_SECONDS = 0.1
# Of the torque that holds the links level. A Pendubot's motor resists the push directly.
_SHARES_OF_WEIGHT = {'elbow': 0.35, 'shoulder': 0.8}
_SHARE_OF_FORCE = 0.3


def push_effort(rig: Rig) -> float:
    """Enough to topple a standing arm, or to make a cart struggle."""
    if isinstance(rig, AcrobotRig):
        return _SHARES_OF_WEIGHT[rig.driven_joint] * sum(rig.mechanics.weights)
    return _SHARE_OF_FORCE * rig.max_effort
