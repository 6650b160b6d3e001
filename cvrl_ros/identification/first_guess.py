"""Starting points for the fit, by regression: the equations of motion are linear in the terms."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import lsq_linear

from cvrl_ros.identification.log import Log
from cvrl_ros.identification.motor import as_written, net_torques
from cvrl_ros.identification.terms import Terms

_MOST_ROWS = 1500
_MOST_COUPLING = 0.9


def _regressors(log: Log) -> np.ndarray:
    """(sample, joint, term): the torque that one unit of each term takes."""
    (q1, q2), (v1, v2), (a1, a2) = (log.smoothed(derivative).T for derivative in range(3))
    cos = np.cos(q2)
    sin = np.sin(q2)
    lower = np.sin(q1 + q2)
    none = 0 * q1
    coupled = cos * (2 * a1 + a2) - sin * v2 * (2 * v1 + v2), cos * a1 + sin * v1**2
    dry1, dry2 = (np.tanh(30 * v / v.std()) for v in (v1, v2))
    shoulder = [a1, a1 + a2, coupled[0], 2 * a1 + a2, np.sin(q1), lower, v1, none, dry1, none]
    elbow = [none, a1 + a2, coupled[1], a1, none, lower, none, v2, none, dry2]
    return np.array([shoulder, elbow]).transpose(2, 0, 1)


def _regress(regressors: np.ndarray, torques: np.ndarray) -> tuple[float, Terms]:
    """Reweighted, so that a crash or a dead motor counts little. Returns the relative error and the terms."""
    weights = np.ones(len(torques))
    scale = np.linalg.norm(regressors, axis=(0, 1)) + 1e-12
    lowest = np.where(np.array(Terms._fields[: len(scale)]) == 'rotor_coupling', -np.inf, 0)
    for _ in range(4):
        matrix = (regressors / scale * weights[:, None, None]).reshape(-1, len(scale))
        basis, triangle = np.linalg.qr(matrix)
        wanted = basis.T @ (torques * weights[:, None]).ravel()
        terms = lsq_linear(triangle, wanted, (lowest, np.inf), method='bvls').x / scale
        errors = np.linalg.norm(regressors @ terms - torques, axis=1)
        weights = 1 / np.hypot(1, errors / (2 * np.median(errors) + 1e-12))
    return float(np.mean(errors * weights) / (np.abs(torques).mean() + 1e-12)), Terms(*terms)


def _physical(terms: Terms, log: Log) -> Terms:
    """Noise shrinks a regression's terms, even to zero. This moves them to where a simulation can start."""
    torque = np.abs(log.torques).max()
    gravities = np.maximum(terms.gravities, 0.05 * max(*terms.gravities, torque))
    inertias = np.maximum(terms.inertias, 0.1 * gravities * log.tempo**2)
    room = _MOST_COUPLING * np.sqrt(inertias.prod())
    rotor = np.clip(terms.rotor_coupling, -room / 4, room / 4)
    coupling = np.clip(terms.coupling, room / 10, room - abs(rotor))
    return as_written(Terms(*[*inertias, coupling, rotor, *gravities, *terms.viscous, *terms.coulomb]), log)


def _rule_of_thumb(log: Log) -> Terms:
    """Links that swing at the log's tempo, and whose weight is a few times the torque."""
    gravity = 3 * np.sqrt(np.mean(log.torques**2) * 2)
    inertia = gravity * log.tempo**2
    terms = Terms(2 * inertia, inertia, inertia, 0, 2 * gravity, gravity, 0, 0, gravity / 20, gravity / 20)
    return _physical(terms, log)


def _smoothed_guess(log: Log, regressors: np.ndarray, smoothing: float) -> tuple[float, Terms]:
    """The relative error and the terms, at the delay and the dead band that suit it best."""
    width = smoothing * log.tempo / log.interval
    activity = gaussian_filter1d(np.linalg.norm(log.smoothed(1), axis=1), 2 * width)
    rows = np.flatnonzero(activity >= 0.2 * np.sqrt(np.mean(activity**2)))
    rows = rows[:: max(1, int(width / 2), len(rows) // _MOST_ROWS)]
    smooth = gaussian_filter1d(regressors, width, axis=0)[rows]
    edges = np.append(log.even_time, log.even_time[-1] + log.interval) - log.interval / 2
    written = as_written(Terms(*np.zeros(regressors.shape[-1])), log)

    @cache
    def regress(delay: float, dead_band: float) -> tuple[float, Terms]:
        torques, _ = net_torques(log, written._replace(dead_band=dead_band))
        return _regress(smooth, gaussian_filter1d(log.means(torques, edges - delay), width, axis=0)[rows])

    delays = np.linspace(0, min(log.tempo, 0.25), 9)
    dead_bands = [written.dead_band]
    if log.duties:
        dead_bands += list(np.linspace(0, min(0.5, 0.7 * np.abs(log.duties.values).max()), 8))
    dead_band = min(dead_bands, key=lambda each: regress(delays[1], each)[0])
    delay = min(delays, key=lambda each: regress(each, dead_band)[0])
    error, terms = regress(delay, dead_band)
    return error, _physical(terms, log)._replace(delay=delay, dead_band=dead_band)


def regression_error(log: Log) -> float:
    """The share of the torque that no Acrobot accounts for. It is a quick way to compare readings of one log."""
    return _smoothed_guess(log, _regressors(log), 0.3)[0]


def first_guesses(log: Log) -> list[Terms]:
    """For light smoothing and for heavy, and one in case both collapse."""
    regressors = _regressors(log)
    return [*(_smoothed_guess(log, regressors, smoothing)[1] for smoothing in (0.15, 0.5)), _rule_of_thumb(log)]
