"""Multiple shooting: one model, and a free starting state for each stretch, by Levenberg-Marquardt.

Each stretch's state is eliminated from the normal equations, which leaves one small system for the model.
SciPy's least_squares cannot use that structure, nor discount a stretch as a whole.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.optimize import lsq_linear

from cvrl_ros.identification.stretches import Stretches
from cvrl_ros.identification.terms import BOUNDS, Terms

_PERTURBATION = 1e-6
OUTLIER = 3.0
"""A stretch whose error is this many times the median counts half."""


@dataclass(frozen=True)
class Solution:
    stretches: Stretches
    point: np.ndarray
    free: np.ndarray
    """Which of the point's coordinates are fitted."""
    starts: np.ndarray
    products: np.ndarray
    """For each stretch, the mean products of the slopes (state, then free coordinates) and the error."""
    residuals: np.ndarray
    """Predicted less measured angles, as (stretch, sample, joint)."""

    @property
    def terms(self) -> Terms:
        return Terms.at(self.point)

    @property
    def fitted(self) -> frozenset[str]:
        return frozenset(compress(Terms._fields, self.free))

    @property
    def errors(self) -> np.ndarray:
        """Each stretch's RMS angle error."""
        return np.sqrt(self.products[:, -1, -1])

    @property
    def typical_error(self) -> float:
        return float(np.median(self.errors)) + 1e-6

    @property
    def weights(self) -> np.ndarray:
        return 1 / (1 + (self.errors / (OUTLIER * self.typical_error)) ** 2)

    def cost(self, typical_error: float) -> float:
        return float(np.log1p((self.errors / (OUTLIER * typical_error)) ** 2).mean())

    def eliminate(self, damping: float = 1e-9) -> tuple[np.ndarray, np.ndarray]:
        """For each stretch: how its best start follows the other columns, and their products once it has."""
        own = self.products[:, :4, :4]
        shared = self.products[:, :4, 4:]
        following = np.linalg.solve(own + (damping * own + 1e-15) * np.eye(4), shared)
        return following, self.products[:, 4:, 4:] - shared.transpose(0, 2, 1) @ following


def _linearise(stretches: Stretches, point: np.ndarray, free: np.ndarray, starts: np.ndarray) -> Solution:
    """One lane for each slope, and the last for the model itself."""
    perturbations = _PERTURBATION * np.eye(4 + len(point) + 1)[:-1, np.concatenate([[True] * 4, free, [True]])]
    angles = stretches.predict(Terms.at(point[:, None] + perturbations[4:]), starts[:, :, None] + perturbations[:4])
    errors = angles[..., -1] - stretches.measured
    columns = (angles - angles[..., -1:]) / _PERTURBATION
    columns[..., -1] = errors
    columns = columns.reshape(len(starts), -1, columns.shape[-1])
    diverged = ~(np.abs(columns).max(axis=(1, 2)) < 1e6)
    columns[diverged] = 0
    columns[diverged, :, -1] = 100
    products = columns.transpose(0, 2, 1) @ columns / columns.shape[1]
    return Solution(stretches, point, free, starts, products, columns[..., -1].reshape(errors.shape))


def _step(now: Solution, damping: float) -> Solution:
    following, reduced = now.eliminate(damping / 10)
    total = np.tensordot(now.weights, reduced, 1)
    curvature = total[:-1, :-1]
    slope = total[:-1, -1]
    ridge = damping * np.diag(curvature) + 1e-10 * np.trace(curvature) + 1e-20
    root = np.linalg.cholesky(curvature + np.diag(ridge))
    room = (BOUNDS - now.point)[:, now.free].clip(-0.7, 0.7)
    change = lsq_linear(root.T, -np.linalg.solve(root, slope), tuple(room), method='bvls').x
    point = now.point.copy()
    point[now.free] += change
    return _linearise(now.stretches, point.clip(*BOUNDS), now.free, now.starts - following @ np.append(change, 1))


@np.errstate(all='ignore')  # a trial that diverges is simply a bad one
def shoot(
    stretches: Stretches, terms: Terms, fitted: Iterable[str], steps: int, starts: np.ndarray | None = None
) -> Solution:
    free = np.isin(Terms._fields, list(fitted))
    stretches.set_step(0.8 * terms.longest_step())
    if starts is None:
        starts = stretches.log.states_at(stretches.time[:, 0])
    now = _linearise(stretches, terms.point().clip(*BOUNDS), free, starts)
    damping = 1e-3
    for _ in range(steps):
        trial = _step(now, damping)
        gain = 1 - trial.cost(now.typical_error) / now.cost(now.typical_error)
        if gain > 0:
            now = trial
        if 0 < gain < 1e-4 or damping > 100:
            break
        damping = max(damping / 5, 1e-7) if gain > 0 else damping * 10
    return now
