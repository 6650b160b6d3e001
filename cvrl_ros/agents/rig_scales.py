"""The few numbers that say how fast, and how strong, an Acrobot is."""

import math

from cvrl_ros.rigs.acrobot import AcrobotRig


def _weights(rig: AcrobotRig) -> tuple[float, float]:
    """Gravity's torque on each link when it is level."""
    upper, lower = rig.joints.shoulder, rig.joints.elbow
    moment = upper.mass * upper.centre_of_mass + lower.mass * upper.length
    return rig.gravity * moment, rig.gravity * lower.mass * lower.centre_of_mass


def swing_rate(rig: AcrobotRig) -> float:
    """In rad/s, of small swings with the elbow held straight."""
    upper, lower = rig.joints.shoulder, rig.joints.elbow
    inertia = upper.inertia + upper.mass * upper.centre_of_mass**2
    inertia += lower.inertia + lower.mass * (upper.length + lower.centre_of_mass) ** 2
    return math.sqrt(sum(_weights(rig)) / inertia)


def goal_energy(rig: AcrobotRig) -> float:
    """In joules, to lift the straight arm's tip to the goal."""
    return sum(_weights(rig)) * (1 + rig.goal.height / (rig.joints.shoulder.length + rig.joints.elbow.length))


def swing_up_steps(rig: AcrobotRig) -> float:
    """Roughly how long a swing-up takes: the motor's full torque, on an elbow that turns at the swing rate."""
    return goal_energy(rig) / (rig.max_effort * swing_rate(rig) * rig.period)
