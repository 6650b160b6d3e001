"""The usual mistakes in wiring and logging, and the log as it would be without each."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvrl_ros.identification.first_guess import regression_error
from cvrl_ros.identification.log import JOINTS, Log
from cvrl_ros.identification.motor import board_motor
from cvrl_ros.rigs.acrobot import AcrobotRig

_LONGEST_SEARCHED = 400  # in the log's tempo: about sixty swings
_PROMISING = 0.9
_UNITS = {'lbf·in': 8.851, 'kgf·cm': 10.197, 'N·cm': 100.0, 'ozf·in': 141.6, 'mN·m': 1000.0, 'gf·cm': 10197.0}
_NEAR = 1.45  # Links are weighed and balanced no better than this.


def likeliest_mistakes(log: Log) -> list[tuple[str, Log]]:
    """Up to two, as a regression may confuse them. Each is a description with the fix, and the log without it."""
    log = replace(log.until(_LONGEST_SEARCHED * log.tempo), duties=None)
    as_it_is = regression_error(log)
    scored = [(regression_error(corrected), text, corrected) for text, corrected in _corrections(log)]
    best = sorted(scored, key=lambda each: each[0])[:2]
    return [(text, corrected) for error, text, corrected in best if error < _PROMISING * as_it_is]


def _corrections(log: Log) -> Iterator[tuple[str, Log]]:
    for text, torques in _torque_corrections(log.torques):
        yield text, replace(log, torques=torques)
    for text, angles in _angle_corrections(log.angles):
        yield text, replace(log, angles=angles)


def _torque_corrections(torques: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield 'the torque counts the other way round from the angles. Reverse it, or `hardware.motor.sign`', -torques
    yield "the torque is on the other joint. Correct the template's `driven_joint`", torques[:, ::-1]


def _angle_corrections(angles: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield "the two angles are in the wrong order. Give the shoulder's first", angles[:, ::-1]
    yield 'the second angle is measured from the vertical. Subtract the first from it', np.diff(angles, prepend=0)
    for name, chosen, column in zip(JOINTS, np.eye(2, dtype=bool), angles.T, strict=True):
        text = f'the {name} counts the other way round from the rest. Reverse it, or `joints.{name}.encoder.sign`'
        yield text, np.where(chosen, -angles, angles)
        if quarters := round(np.angle(np.exp(1j * column).mean()) / (math.pi / 2)):
            text = f'the {name} reads about {90 * quarters}° when it hangs. Make that its zero'
            yield text, angles - chosen * quarters * math.pi / 2
    subjects = {'both angles are': (1, 1), "the shoulder's angle is": (1, 0), "the elbow's angle is": (0, 1)}
    for (subject, scaled), factor in itertools.product(subjects.items(), (4, 2, 1 / 2, 1 / 4)):
        text = f"{subject} about {factor:g} times the truth. Check the encoder's `counts_per_turn` and `gear_ratio`"
        yield text, np.where(scaled, angles / factor, angles)


def likely_torque_units(factor: float, template: AcrobotRig) -> str:
    """What would make a log's torque this many times the truth."""
    link = getattr(template.joints, template.driven_joint)
    causes = {f'in {unit}': size for unit, size in _UNITS.items()}
    gears = {abs(link.rotor_gear_ratio)}
    if motor := board_motor(template):
        gears.add(motor.gear_ratio)
        causes['a current in amperes'] = 1 / motor.effort_per_amp(link)
    for gear in sorted(gears - {0}):
        causes[f"at the motor's side of the {gear:g}:1 gearbox"] = 1 / gear
        causes[f'multiplied twice by the gear ratio of {gear:g}'] = gear
    misses = {cause: abs(math.log(factor / size)) for cause, size in causes.items()}
    near = [cause for cause in sorted(misses, key=misses.__getitem__) if misses[cause] < math.log(_NEAR)]
    if factor < 1:
        return ', or '.join(near[:2]) or f"at the motor's side of a gearbox of about {1 / factor:.2g}:1"
    return ', or '.join(near[:2]) or f'multiplied by a gear ratio of about {factor:.2g} that the rig lacks'
