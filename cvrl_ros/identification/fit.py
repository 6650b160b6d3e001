"""From a log to a model: the stages of the fit, and how sure its result is."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cvrl_ros.identification.backlash import can_show_backlash, shifts_by_backlash
from cvrl_ros.identification.first_guess import first_guesses
from cvrl_ros.identification.log import Log
from cvrl_ros.identification.motor import as_written
from cvrl_ros.identification.shooting import OUTLIER, Solution, shoot
from cvrl_ros.identification.stretches import Stretches
from cvrl_ros.identification.terms import ALWAYS_FITTED, ZEROS, Terms
from cvrl_ros.rigs.acrobot import AcrobotRig

_OVERLAP = 4
_TRIAL_STRETCHES, _MOST_STRETCHES = 60, 400
# A term that not every rig has can soak up other errors, so it is believed only if it leaves this share of them.
_CONVINCING = {'no_board': 0.6, 'torque_limit': 0.6, 'backlash': 0.9, 'lag': 0.8}
_FIRST_BACKLASH, _LEAST_BACKLASH = 0.02, 0.002
_GEARBOX_SHARES = 0.2, 0.75  # of the driven joint's dry friction
_SIGNIFICANT = 3.0  # standard errors
_LEAST_DEAD_BAND_ERROR = 0.003
_MOST_BACK_EMF_DOUBT = 0.08


@dataclass(frozen=True)
class Fit:
    log: Log
    terms: Terms
    fitted: frozenset[str]
    """The names of the terms that the log showed. The others are as written, or absent."""
    scatter: Terms
    """For each term, how far each part of the log pulls it."""
    leeway: float
    """The largest share by which the errors that remain could have moved an inertial or gravity term."""
    unexplained: float
    """The typical error, as a share of how far the stretches curve away from a steady speed."""
    amplification: float
    """How much an unexplained share can move a term. It describes the motion, and not the rig."""
    stretch_seconds: float
    outliers: np.ndarray
    """The first and last time of each stretch that the model does not describe."""
    outlier_share: float

    @property
    def deviations(self) -> Terms:
        """Standard errors, from how much the parts of the log disagree."""
        return Terms(*np.linalg.norm(self.scatter, axis=1))

    def scaled(self, factor: float) -> Self:
        return replace(self, terms=self.terms.scaled(factor), scatter=self.scatter.scaled(factor))


def fit_log(log: Log, template: AcrobotRig) -> Fit:
    """The template only says where the motor and its encoder are, and how heavy a shoulder's rotor is."""
    log = log.excerpt()
    # Short stretches forgive a poor first guess; the final ones last a third of a swing.
    best = _first_fit(log)
    if log.duties and log.duties.back_emf:
        # Someone else's driver may have made the log, and its torques are then what they say.
        best = _if_convincing(_first_fit(replace(log, duties=None)), best, 'no_board')
    log = best.stretches.log
    duration = float(np.clip(2 * best.terms.swing_time, log.tempo, 4 * log.tempo))
    best = shoot(_stretches(log, duration, _TRIAL_STRETCHES), best.terms, best.fitted, 20)
    best = _with_backlash(_with_lag(_with_torque_limit(best)), template)
    best = shoot(_stretches(best.stretches.log, duration, _MOST_STRETCHES), best.terms, best.fitted, 15)
    return _assess(_without_unshown_motor_terms(best))


def adapted_to(log: Log, fit: Fit, fitted: Iterable[str] = ZEROS) -> Terms:
    """The same model for another log. At least the zeros are fitted again, since each log has its own."""
    return shoot(_stretches(log.excerpt(), fit.stretch_seconds, _MOST_STRETCHES), fit.terms, fitted, 10).terms


def _stretches(log: Log, duration: float, most: int) -> Stretches:
    return Stretches(log, duration, duration / _OVERLAP, most)


def _best(solutions: list[Solution]) -> Solution:
    typical_error = min(solution.typical_error for solution in solutions)
    return min(solutions, key=lambda solution: solution.cost(typical_error))


def _if_convincing(other: Solution, plain: Solution, term: str) -> Solution:
    share = other.cost(plain.typical_error) / plain.cost(plain.typical_error)
    return other if share < _CONVINCING[term] else plain


def _first_fit(log: Log) -> Solution:
    fitted = set(ALWAYS_FITTED)
    if log.duties:
        fitted |= {'dead_band', 'back_emf'} if log.duties.back_emf else {'dead_band'}
    trial = _stretches(log, log.tempo, _TRIAL_STRETCHES)
    return _best([shoot(trial, guess, fitted, 20) for guess in first_guesses(log)])


def _with_torque_limit(plain: Solution) -> Solution:
    log = plain.stretches.log
    peak = np.abs(log.torques).max()
    # A model without the limit is too heavy, by about as much as the limit cuts off.
    guesses = [
        plain.terms.scaled(share)._replace(torque_limit=limit * peak, full_effort=plain.terms.full_effort)
        for share, limit in ((1.0, 0.7), (0.7, 0.4))
    ]
    limited = _best([shoot(plain.stretches, guess, plain.fitted | {'torque_limit'}, 15) for guess in guesses])
    return _if_convincing(limited, plain, 'torque_limit') if limited.terms.torque_limit < 0.95 * peak else plain


def _with_backlash(plain: Solution, template: AcrobotRig) -> Solution:
    if not can_show_backlash(plain.terms, template):
        return plain
    log = plain.stretches.log

    def refined(terms: Terms, friction_share: float) -> Solution:
        stretches = plain.stretches.of(replace(log, shifts=shifts_by_backlash(log, terms, template, friction_share)))
        return shoot(stretches, terms, plain.fitted | {'backlash'}, 3, plain.starts)

    trials = {share: refined(plain.terms._replace(backlash=_FIRST_BACKLASH), share) for share in _GEARBOX_SHARES}
    share = min(trials, key=lambda each: trials[each].cost(plain.typical_error))
    if trials[share].terms.backlash < _LEAST_BACKLASH:
        return plain
    # Once more, as the time that a crossing takes depends on the gap.
    return _if_convincing(refined(trials[share].terms, share), plain, 'backlash')


def _with_lag(plain: Solution) -> Solution:
    guess = plain.terms._replace(lag=max(0.7 * plain.terms.delay, plain.stretches.log.interval / 2))
    return _if_convincing(shoot(plain.stretches, guess, plain.fitted | {'lag'}, 4, plain.starts), plain, 'lag')


def _without_unshown_motor_terms(solution: Solution) -> Solution:
    """What the log cannot tell from the rig file's value stays as written."""
    terms = solution.terms
    deviations = _assess(solution).deviations
    written = as_written(terms, solution.stretches.log)
    fitted = set(solution.fitted)
    if abs(terms.dead_band - written.dead_band) < max(_SIGNIFICANT * deviations.dead_band, _LEAST_DEAD_BAND_ERROR):
        terms = terms._replace(dead_band=written.dead_band)
        fitted.discard('dead_band')
    if deviations.back_emf > _MOST_BACK_EMF_DOUBT * terms.back_emf:
        # Only coasting tells back-EMF from viscous friction. Their sum is known, and friction cannot be negative.
        joint = int(solution.stretches.log.torques[:, 1].any())
        terms = terms._replace(
            back_emf=min(written.back_emf, terms.back_emf + terms.viscous[joint] / terms.full_effort)
        )
        fitted.discard('back_emf')
    return solution if fitted == solution.fitted else shoot(solution.stretches, terms, fitted, 6, solution.starts)


def _assess(solution: Solution) -> Fit:
    stretches = solution.stretches
    terms = solution.terms
    weights = solution.weights
    _, reduced = solution.eliminate()
    reduced = reduced * (weights / weights.sum())[:, None, None]
    curvature = reduced[:, :-1, :-1].sum(axis=0)
    inverse = np.linalg.inv(curvature + 1e-14 * np.eye(len(curvature)))
    perturbed = solution.point[:, None] + 1e-6 * np.eye(len(solution.point))[:, solution.free]
    slopes = (np.array(Terms.at(perturbed)) - np.array(terms)[:, None]) / 1e-6

    # Neighbouring stretches share samples and errors, so their influences on the model are summed first.
    influences = reduced[:, :-1, -1] @ inverse @ slopes.T
    _, groups = np.unique(stretches.time[:, 0] // (2 * stretches.duration), return_inverse=True)
    scatter = np.array([influences[groups == group].sum(axis=0) for group in range(groups.max() + 1)]).T
    deviations = Terms(*np.linalg.norm(scatter, axis=1))
    sensitivities = Terms(*np.sqrt(np.abs(np.diag(slopes @ inverse @ slopes.T))))
    worst_case = solution.typical_error * np.max(sensitivities.rigid_body / terms.sizes)

    # The encoders' noise averages out. What the model lacks does not, and is smooth.
    noise = np.mean(np.diff(solution.residuals, 2, axis=1) ** 2, axis=(1, 2)) / 6
    smooth_share = math.sqrt(max(0.05, 1 - np.median(noise / (solution.errors**2 + 1e-12))))

    measured = stretches.measured
    share = np.linspace(0, 1, stretches.samples)[:, None]
    curves = (measured - measured[:, :1] * (1 - share) - measured[:, -1:] * share).std(axis=1).max(axis=1)
    unexplained = float(np.median((solution.errors + 1e-6) / (curves + 1e-9)))
    outlying = solution.errors > 4 * OUTLIER * solution.typical_error
    return Fit(
        log=stretches.log,
        terms=terms if 'torque_limit' in solution.fitted else terms._replace(torque_limit=math.inf),
        fitted=solution.fitted,
        scatter=Terms(*scatter),
        leeway=max(worst_case * smooth_share, 4 * np.max(deviations.rigid_body / terms.sizes)),
        unexplained=unexplained,
        amplification=worst_case / unexplained,
        stretch_seconds=stretches.duration,
        outliers=stretches.time[outlying][:, [0, -1]],
        outlier_share=float(outlying.mean()),
    )
