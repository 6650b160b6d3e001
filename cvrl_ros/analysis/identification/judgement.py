"""Whether a fit can be trusted, and what its user should know."""

import math

import numpy as np

from cvrl_ros.analysis.identification.fit import Fit
from cvrl_ros.analysis.identification.log import Log
from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.acrobot import AcrobotRig

_MOST_UNEXPLAINED = 0.15
_DOUBTFUL_LEEWAY, _MOST_LEEWAY = 0.2, 0.6
# Leeway over the unexplained share describes the motion alone: 3 to 16 for rich logs, 40 and up for one sine.
_MOST_AMPLIFICATION = 30
_LENGTHS = 0.01, 5.0
_CONVENTIONS = (
    'that angles are in radians and zero when hanging, that the second is measured from the first link, '
    'that both angles and the torque count the same way round, and that time is in seconds'
)
_RICHER = 'Record 20 s or more, with torque at several frequencies and swings past 1 rad, as `cvrl excite` does.'


def check_fit(fit: Fit, log: Log, gravity: float) -> None:
    if not fit.unexplained < _MOST_UNEXPLAINED:
        raise BadInput(
            f'{log.source}: no Acrobot moves like this: the best fit misses {min(fit.unexplained, 1):.0%} of the '
            f'motion. Check {_CONVENTIONS}. Cut off any long part with the motor off or a link blocked.'
        )
    monotonous = fit.leeway > _MOST_AMPLIFICATION * fit.unexplained
    if not fit.leeway < (_DOUBTFUL_LEEWAY if monotonous else _MOST_LEEWAY):
        raise BadInput(
            f'{log.source}: too little excitation to determine the model: one that differs by '
            f'{min(fit.leeway, 1):.0%} fits about as well. {_RICHER} If the log is like that, check {_CONVENTIONS}.'
        )
    length = fit.terms.upper_length(gravity)
    if not _LENGTHS[0] < length < _LENGTHS[1]:
        raise BadInput(f'{log.source}: the best fit has a first link of {length:.3g} m. Check {_CONVENTIONS}.')


def warnings_about(fit: Fit, log: Log, template: AcrobotRig) -> list[str]:
    terms, peak, found = fit.terms, np.abs(log.torques).max(), []
    if fit.leeway > _DOUBTFUL_LEEWAY:
        found.append(f'The log pins the model only loosely, to within {fit.leeway:.0%}. {_RICHER}')
    if fit.outlier_share > 0.02:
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
    length, measured = terms.upper_length(template.gravity), template.goal_lengths[0]
    if not 0.8 < length / measured < 1.25:
        found.append(
            f"The first link acts as if {length:.3g} m long, and the template's is {measured:g} m. "
            'The dynamics do not depend on that, but the goal does: check the lengths and `goal.height`.'
        )
    return found
