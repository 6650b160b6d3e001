"""Turns a fit into a rig file. Many sets of masses give the same motion, and this picks a tame one."""

import math
from typing import Any

import numpy as np

from cvrl_ros.hardware.arduino.protocol import MAX_PERIOD_US
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.identification.fit import Fit
from cvrl_ros.identification.log import JOINTS
from cvrl_ros.identification.motor import corrected_motor
from cvrl_ros.identification.terms import UNITS, Terms
from cvrl_ros.rigs.acrobot import AcrobotJoints, AcrobotRig
from cvrl_ros.rigs.loading import describe_rig
from cvrl_ros.rigs.schema import Variation
from cvrl_ros.storage.validation import validate
from cvrl_ros.storage.yaml_text import dump_yaml

_DEVIATIONS = 2.5
# What the model lacks, such as stiction, biases every stretch alike, and standard errors miss that.
# These were chosen on rough rigs and real logs: `python -m benchmarks.identification` measures what they cover.
_BIAS_PER_UNEXPLAINED = 1.5
_LEEWAY_SHARE = 0.4
_STICTION = 0.25
_PREAMBLE = """\
# Written by `cvrl identify`. The motion depends only on the terms below (± one standard error), so the masses,
# centres, inertias and rotor in this file are one choice among many, and not what a scale would show.
"""


def in_units_of_the_new_file(fit: Fit, template: AcrobotRig) -> Fit:
    """A corrected torque constant changes what the driver calls one N·m, and with it every mass."""
    corrected = corrected_motor(fit.log, fit.terms, template)
    return fit.scaled(BoardUnits(corrected).full_effort / fit.terms.full_effort) if corrected else fit


def describe_fitted_rig(fit: Fit, template: AcrobotRig) -> dict[str, Any]:
    terms = fit.terms
    corrected = corrected_motor(fit.log, terms, template)
    rig = describe_rig(corrected or template)
    del rig['name']
    rig.pop('actuator', None)
    if actuator := _actuator(fit, corrected or template):
        rig['actuator'] = actuator
    for joint, body in zip(JOINTS, _bodies(terms, template.gravity), strict=True):
        friction = {f'{kind}_friction': getattr(terms, f'{joint}_{kind}') for kind in ('viscous', 'coulomb')}
        rig['joints'][joint] |= {key: float(f'{value:.8g}') for key, value in (body | friction).items()}
        rig['joints'][joint].pop('speed_clamp', None)  # it would change the motion, and real rigs have none
    rig['goal']['link_lengths'] = list(template.goal_lengths)
    rig['variation'] = {
        key: float(f'{value:.2g}') for key, value in _variation(fit, template.variation).items() if value
    }
    frame = 1 / template.timing.encoder_rate
    # The template's efforts may ask for a shorter step than the fit does.
    bodies = template.model_copy(update={'joints': validate(AcrobotJoints, rig['joints'], 'the fit'), 'actuator': None})
    step = min(terms.longest_step(), *bodies.half_radian_times())
    rig['timing']['integration_step'] = frame / math.ceil(frame / step)
    rig['timing']['delay'] = round(max(0.0, float(terms.delay)), 5)
    return rig


def term_rows(fit: Fit) -> list[tuple[str, float, float, str]]:
    """Name, value, standard error and unit of each term that was fitted."""
    rows = zip(Terms._fields, fit.terms, fit.deviations, UNITS, strict=True)
    return [(name, float(value), float(error), unit) for name, value, error, unit in rows if name in fit.fitted]


def rig_text(fit: Fit, rig: dict[str, Any]) -> str:
    comments = [f'#   {name:<17}{value:>10.4g} ± {error:.2g} {unit}\n' for name, value, error, unit in term_rows(fit)]
    return ''.join([_PREAMBLE, *comments, dump_yaml(rig)])


def _actuator(fit: Fit, rig: AcrobotRig) -> dict[str, float]:
    terms = fit.terms
    delay = max(0.0, terms.delay)
    # The board offsets back-EMF by the last frame's mean speed, and holds that for a frame.
    frame = min(1 / rig.timing.encoder_rate, MAX_PERIOD_US * 1e-6)
    found = {
        'added_inertia': terms.drag * (frame + delay),
        'effort_limit': terms.torque_limit,
        'lag': min(terms.lag, 0.99 * delay),
        'backlash': terms.backlash,
    }
    return {key: float(f'{value:.3g}') for key, value in found.items() if 0 < value < math.inf}


def _bodies(terms: Terms, gravity: float) -> tuple[dict[str, float], dict[str, float]]:
    # This rotor takes the same share of both inertias, which leaves real links for any positive-definite fit.
    # A ratio of exactly 1 would need infinite gearing.
    ratio = math.sqrt(terms.upper_inertia / terms.lower_inertia)
    ratio = ratio if abs(ratio - 1) > 1e-3 else 1.001
    gear = 1 / (1 + math.copysign(ratio, terms.rotor_coupling))
    rotor = terms.rotor_coupling / (gear * (1 - gear))
    upper_inertia = terms.upper_inertia - rotor * (1 - gear) ** 2
    lower_inertia = terms.lower_inertia - rotor * gear**2

    # The lower link must be heavy enough for its moment, and light enough for the upper link's terms.
    length = terms.upper_length(gravity)
    lower_moment = terms.lower_gravity / gravity
    lightest = lower_moment**2 / lower_inertia
    balancing = terms.upper_gravity / gravity / length
    heaviest = min(upper_inertia / length**2, balancing if balancing > lightest else math.inf)
    lower_mass = math.sqrt(lightest * heaviest)
    upper_moment = (balancing - lower_mass) * length
    upper_inertia = upper_inertia - lower_mass * length**2
    upper_mass = max(lower_mass, 4 / 3 * upper_moment**2 / upper_inertia)

    def link(mass: float, moment: float, about_joint: float) -> dict[str, float]:
        return {'mass': mass, 'centre_of_mass': moment / mass, 'inertia': about_joint - moment**2 / mass}

    return (
        link(upper_mass, upper_moment, upper_inertia) | {'length': length, 'rotor_inertia': 0, 'rotor_gear_ratio': 1},
        link(lower_mass, lower_moment, lower_inertia) | {'rotor_inertia': rotor, 'rotor_gear_ratio': gear},
    )


def _variation(fit: Fit, template: Variation) -> dict[str, float]:
    """The floors allow for what changes between one day's log and the next."""
    terms = fit.terms
    spread = Terms(*_DEVIATIONS * np.array(fit.deviations))
    # Dry and viscous friction trade against each other, so it is their sum at a swing's speed that is known.
    speed = 1 / terms.swing_time
    frictions = terms.coulomb + terms.viscous * speed
    doubts = _DEVIATIONS * np.linalg.norm(fit.scatter.coulomb + fit.scatter.viscous * speed, axis=1)
    bias = _BIAS_PER_UNEXPLAINED * fit.unexplained
    # What the fit misses of a bridge's back-EMF, it takes for friction.
    doubt = max(doubts.max(), bias * terms.drag * speed)
    # One share serves both joints, so a joint with next to no friction must not set it.
    friction = doubt / (frictions.max() + 1e-12)
    dynamics = max(*spread.rigid_body / terms.sizes + bias, _LEEWAY_SHARE * fit.leeway)
    # Friction can hold a link this far off vertical, both at the start and while it is zeroed.
    held = np.max(terms.coulomb / [terms.upper_gravity + terms.lower_gravity, terms.lower_gravity]).clip(0.01, 0.3)
    return template.model_dump() | {
        'dynamics': np.clip(dynamics, 0.02, 0.3),
        # A log shows sliding friction, and not how much more it takes to free a joint.
        'friction': min(_STICTION + friction, 0.9),
        'delay': np.clip(spread.delay, 0.005, 0.05),
        'zero_error': max(min(held, template.zero_error or math.inf), *np.abs(terms.zeros)),
        'start': held,
    }
