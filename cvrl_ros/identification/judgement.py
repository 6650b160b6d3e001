"""Whether a fit can be trusted, and what its user should know."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvrl_ros.errors import BadInput
from cvrl_ros.identification.fit import Fit, adapted_to, fit_log
from cvrl_ros.identification.log import JOINTS, Log
from cvrl_ros.identification.mistakes import likeliest_mistakes, likely_torque_units
from cvrl_ros.identification.prediction import HORIZON, Prediction, predict
from cvrl_ros.identification.samples import FEWEST_SAMPLES
from cvrl_ros.identification.terms import ZEROS
from cvrl_ros.rigs.acrobot import AcrobotRig

_MOST_UNEXPLAINED = 0.15
_DOUBTFUL_LEEWAY, _MOST_LEEWAY = 0.2, 0.6
# Rich logs have an amplification of 3 to 20, and one sine about 70.
_MOST_AMPLIFICATION = 40
_GOOD_ERROR = 0.15  # rad at the horizon
_FAULTLESS = 0.01
_CLEARLY_BETTER = 0.6
_SMALL_SWING = 0.4
_FEW_SWINGS = 8
_MOST_SCALE_ERROR = 2.0
_LENGTHS = 0.01, 5.0
_CONVENTIONS = (
    'that angles are in radians and zero when hanging, that the second is measured from the first link, '
    "that the torque is on the template's `driven_joint`, "
    'that both angles and the torque count the same way round, and that time is in seconds'
)
_RICHER = 'Record 20 s or more, with torque at several frequencies and swings past 1 rad, as `cvrl excite` does.'


def trusted_fit(log: Log, template: AcrobotRig) -> Fit:
    """Its log is the part that it rests on. Raises `BadInput`, with the likeliest cause, if there is none."""
    fit = fit_log(log, template)
    if not (flaw := _flaw(fit, template)):
        return fit
    for mistake, corrected in likeliest_mistakes(log):
        better = _fit_if_sound(corrected, template)
        if better and better.unexplained < _CLEARLY_BETTER * fit.unexplained:
            raise BadInput(f'{log.source}: no Acrobot moves like this, but one does if {mistake}.')
    # A fault that lasts most of a run outvotes the good part, which comes first.
    for share in (0.5, 0.25) if fit.unexplained > _FAULTLESS else ():
        early = log.until(share * log.time[-1])
        part = _fit_if_sound(early, template) if len(early.time) >= FEWEST_SAMPLES and early.torques.any() else None
        if part and part.leeway < _DOUBTFUL_LEEWAY:
            warning = f'Only the first {early.time[-1]:.1f} s are used: no one model fits the whole log.'
            return replace(part, log=replace(part.log, warnings=(*log.warnings, warning)))
    raise BadInput(f'{log.source}: {flaw}. {_likeliest_cause(fit)}')


def _fit_if_sound(log: Log, template: AcrobotRig) -> Fit | None:
    with suppress(BadInput):
        fit = fit_log(log, template)
        return None if _flaw(fit, template) else fit
    return None


def _flaw(fit: Fit, template: AcrobotRig) -> str:
    if not fit.unexplained < _MOST_UNEXPLAINED:
        return f'no Acrobot moves like this: the best fit misses {min(fit.unexplained, 1):.0%} of the motion'
    monotonous = fit.amplification > _MOST_AMPLIFICATION
    if not fit.leeway < (_DOUBTFUL_LEEWAY if monotonous else _MOST_LEEWAY):
        return (
            'too little excitation to determine the model: '
            f'one that differs by {min(fit.leeway, 1):.0%} fits about as well'
        )
    length = fit.terms.upper_length(template.gravity)
    return '' if _LENGTHS[0] < length < _LENGTHS[1] else f'the best fit has a first link of {length:.3g} m'


def _weakness_of_the_motion(fit: Fit) -> str:
    log = fit.log
    swings = np.ptp(log.angles, axis=0) / 2
    if swings.min() < _SMALL_SWING:
        return (
            f'The likeliest cause is that the {JOINTS[swings.argmin()]} swings only ±{swings.min():.2f} rad, where '
            'friction and rounding hide its weight. Raise `efforts`, or widen the soft limits, until it passes 1 rad.'
        )
    if fit.unexplained < _MOST_UNEXPLAINED and fit.amplification > _MOST_AMPLIFICATION:
        return f'The likeliest cause is that the motion repeats itself, as under one sine. {_RICHER}'
    if log.time[-1] < _FEW_SWINGS * math.tau * log.tempo:
        return f'The likeliest cause is that the log lasts only {log.time[-1]:.1f} s. {_RICHER}'
    return ''


def _likeliest_cause(fit: Fit) -> str:
    return _weakness_of_the_motion(fit) or (
        'No single slip of sign, zero or scale explains it. The likeliest cause is that the logged torque is not '
        'what acted: look for a motor that was off, a link that was touched or blocked, or an encoder that slips. '
        f'Also check {_CONVENTIONS}.'
    )


def warnings_about(fit: Fit, template: AcrobotRig) -> list[str]:
    log = fit.log
    terms = fit.terms
    peak = np.abs(log.torques).max()
    found = []
    if not log.torques[:, template.driven_index].any():
        found.append(
            f"The log has no torque on the {template.driven_joint}, which is the template's `driven_joint`. "
            'If the motor is on the other joint, change that key in the new file.'
        )
    if fit.leeway > _DOUBTFUL_LEEWAY:
        advice = _weakness_of_the_motion(fit) or _RICHER
        found.append(f'The log pins the model only loosely, to within {fit.leeway:.0%}. {advice}')
    if fit.outlier_share > 0.05:
        found.append(
            f'{fit.outlier_share:.0%} of the motion, from {fit.outliers.min():.1f} s to {fit.outliers.max():.1f} s, '
            'is far from the model and counted little. A knock, a glitch or a motor that is off would do that.'
        )
    if math.isfinite(terms.torque_limit):
        found.append(f'The motor gives at most {terms.torque_limit:.3g} N·m of {peak:.3g}. Keep `efforts` within that.')
    if terms.delay < -0.002 - 3 * fit.deviations.delay:
        found.append(f'The torque acts {-1000 * terms.delay:.0f} ms before it is logged; the file gets no delay.')
    if not 0.1 < peak / template.max_effort < 10:
        found.append(
            f"The log's torque reaches {peak:.3g} N·m and the template's `efforts` {template.max_effort:g}. "
            'Check both, and that the log is in N·m: every mass scales with it.'
        )
    length = terms.upper_length(template.gravity)
    measured = template.goal_lengths[0]
    if not 0.8 < length / measured < 1.25:
        found.append(
            f"The first link acts as if {length:.3g} m long, and the template's is {measured:g} m. "
            'The dynamics do not depend on that, but the goal does: check the lengths and `goal.height`.'
        )
    factor = terms.gravities.sum() / sum(template.mechanics.weights)
    if not 1 / _MOST_SCALE_ERROR < factor < _MOST_SCALE_ERROR:
        found.append(
            f"The torque's scale disagrees with the template's masses: by this log the links weigh {factor:.2g} times "
            f'as much. If they were weighed, the torque is likely {likely_torque_units(factor, template)}. '
            'Convert it to N·m at the joint and fit again: every mass in the new file scales with it.'
        )
    return found


def warnings_about_validation(fit: Fit, own: Prediction, other: Prediction) -> list[str]:
    error = other.error_after(HORIZON)
    if error < max(_GOOD_ERROR, 2 * own.error_after(HORIZON)):
        return []
    # Another controller or rate has another delay, which says nothing against the physics.
    terms = adapted_to(other.log, fit, ('delay', *ZEROS))
    delayed_error = predict(terms, other.log).error_after(HORIZON)
    cause = 'Check that it is of the same rig, with the same units and signs.'
    if delayed_error < error / 2:
        cause = (
            f'Its torque seems to act after {1000 * terms.delay:.0f} ms, not {1000 * fit.terms.delay:.0f}, which '
            f'would leave {delayed_error:.2f} rad. Set `timing.delay` for the controller that you will use.'
        )
    return [f'The model predicts {other.log.source} badly: {error:.2f} rad after {HORIZON} s. {cause}']
