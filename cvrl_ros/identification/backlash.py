"""How play in the gearbox shows in the angles.

Crossing the gap changes no momentum. So the rig moves as a rigid one would, save that the motor runs ahead and the
link stays behind, each by its share of the gap, on the side to which the teeth are pressed.
"""

import numpy as np

from cvrl_ros.identification.log import Log, interpolate
from cvrl_ros.identification.motor import board_motor, mean_loads
from cvrl_ros.identification.terms import Terms
from cvrl_ros.rigs.acrobot import AcrobotRig

_ROTOR_SHARES = 0.02, 0.9  # of the driven joint's inertia
_STEPS_PER_TEMPO = 30
_MOST_STEPS = 200_000


def can_show_backlash(terms: Terms, rig: AcrobotRig) -> bool:
    return _encoder_is_on_motor(rig) or _rotor_inertia(terms, rig) > _ROTOR_SHARES[0] * terms.inertias[rig.driven_index]


def shifts_by_backlash(log: Log, terms: Terms, rig: AcrobotRig, friction_share: float) -> np.ndarray:
    """(sample, joint): how far each reading moves for one radian of a backlash near that of `terms`.

    `friction_share` of the driven joint's dry friction is on the motor's side of the gap.
    """
    driven = rig.driven_index
    mobilities = _mobilities(terms, log.angles[:, 1], driven)
    rotor = np.clip(_rotor_inertia(terms, rig), *_ROTOR_SHARES / mobilities[:, driven].max())

    step = max(log.tempo / _STEPS_PER_TEMPO, log.time[-1] / _MOST_STEPS)
    edges = np.arange(0, log.time[-1], step)
    torques, drags = (each[:, driven] for each in mean_loads(log, terms, edges))
    speeds, accelerations = (np.interp(edges[1:] - step / 2, log.even_time, log.smoothed(n)[:, driven]) for n in (1, 2))
    friction = friction_share * terms.coulomb[driven] * np.sign(speeds)
    pressing = torques - drags * speeds - friction - rotor * accelerations
    parting_inertia = rotor * (1 - rotor * mobilities[:, driven].mean())
    sides = _sides(pressing * step**2 / (parting_inertia * terms.backlash))

    shares = _encoder_is_on_motor(rig) * (np.arange(2) == driven) - rotor * mobilities
    return shares * interpolate(log.time, edges[1:], sides[:, None])


def _rotor_inertia(terms: Terms, rig: AcrobotRig) -> float:
    """As its joint feels it. An elbow's rotor shows in the motion, but a shoulder's cannot be told from its link."""
    if rig.driven_joint == 'elbow':
        return -terms.rotor_coupling
    return rig.joints.shoulder.rotor_inertia * rig.joints.shoulder.rotor_gear_ratio**2


def _encoder_is_on_motor(rig: AcrobotRig) -> bool:
    link = getattr(rig.joints, rig.driven_joint)
    motor = board_motor(rig)
    return 1 < (motor.gear_ratio if motor else abs(link.rotor_gear_ratio)) <= link.encoder.gear_ratio


def _mobilities(terms: Terms, elbow: np.ndarray, driven: int) -> np.ndarray:
    """(sample, joint): the accelerations that a unit of torque on the driven joint gives."""
    beside = terms.rotor_coupling + terms.coupling * np.cos(elbow)
    cross = -terms.lower_inertia - beside
    if driven:
        columns = [cross, terms.upper_inertia + terms.lower_inertia + 2 * beside]
    else:
        columns = [np.full_like(cross, terms.lower_inertia), cross]
    return np.column_stack(columns) / (terms.upper_inertia * terms.lower_inertia - beside**2)[:, None]


def _sides(pushes: np.ndarray) -> np.ndarray:
    """Where in the gap the motor is after each step, from -1 to 1. It flies freely, and stops dead at either end."""
    sides = []
    side = speed = 0.0
    for push in pushes.tolist():
        speed += push
        side += speed
        if abs(side) > 1:
            side = 1.0 if side > 0 else -1.0
            speed = 0.0
        sides.append(side)
    return np.array(sides)
