"""Which motor drivers the board cannot drive safely."""

import math

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.hardware import Bridge
from cvrl_ros.rigs.schema import Rig


def check_bridge(rig: Rig, units: BoardUnits) -> None:
    bridge = units.motor.bridge
    if bridge is Bridge.PWM_ON_ENABLE:
        raise BadInput(
            f'rig `{rig.name}`: hardware.motor.bridge: a bridge with PWM on its enable coasts between pulses, so no '
            'duty sets its torque. Wire it as `two_inputs`: see docs/firmware.md.'
        )
    if bridge is Bridge.NO_ENABLE and (braking := units.drag * _top_speed(rig)) > rig.max_effort:
        raise BadInput(
            f'rig `{rig.name}`: hardware.motor.bridge: a bridge with no enable brakes while it is off, here with up '
            f'to {braking:.3g}, which is more than the largest effort. Keep '
            f'joints.{rig.joint_names[rig.driven_index]}.hard_limit.speed below {rig.max_effort / units.drag:.3g}, '
            'raise the efforts, or use a driver with an enable.'
        )


def _top_speed(rig: Rig) -> float:
    """Of the driven joint, within its hard limits."""
    limit = rig.joint_list[rig.driven_index].hard_limit
    speed = limit.speed or math.inf
    if isinstance(rig, CartPoleRig) and limit.position:
        track = 2 * limit.position
        speed = min(speed, math.sqrt(2 * rig.braking_deceleration * track))
    return speed
