"""Short stretches of a log, and what variants of a model predict for them."""

from copy import copy
from typing import Self

import numpy as np

from cvrl_ros.errors import BadInput
from cvrl_ros.identification.log import Log
from cvrl_ros.identification.motor import INPUT_TERMS, mean_loads
from cvrl_ros.identification.playing import Loads, Steps, play
from cvrl_ros.identification.terms import Terms

_FEWEST = 12
_MOST_STEPS_PER_STRETCH = 1000


class Stretches:
    """Each has the same number of samples, lasts about `duration`, moves, and spans no pause in the log."""

    def __init__(self, log: Log, duration: float, spacing: float, most: int) -> None:
        self.log = log
        self.duration = duration
        self._time = log.time[log.kept]
        self._angles = log.angles[log.kept]
        interval = log.interval * log.kept[1]
        self.samples = max(6, round(duration / interval) + 1)
        pauses = np.concatenate([[0], np.cumsum(np.diff(self._time) > max(5 * interval, log.tempo / 2))])
        firsts = np.unique(np.searchsorted(self._time, log.even_time[:: max(1, round(spacing / log.interval))]))
        firsts = firsts[firsts + self.samples <= len(self._time)]
        self.firsts = firsts[pauses[firsts] == pauses[firsts + self.samples - 1]]
        # A rig at rest fits any model, and would make every stretch that moves look like an outlier.
        travel = np.ptp(self.measured, axis=1).max(axis=1)
        moving = self.firsts[travel**2 * len(travel) > 0.01 * np.sum(travel**2)]
        if len(moving) < _FEWEST:
            raise BadInput(f'{log.source}: it holds too little motion without a pause. Record ten swings or more.')
        self.firsts = moving[np.linspace(0, len(moving) - 1, min(most, len(moving))).astype(int)]

    def of(self, log: Log) -> Self:
        """The same stretches of a log with the same samples."""
        other = copy(self)
        other.log = log
        return other

    @property
    def time(self) -> np.ndarray:
        """(stretch, sample)"""
        return self._cut(self._time)

    @property
    def measured(self) -> np.ndarray:
        """(stretch, sample, joint)"""
        return self._cut(self._angles)

    def set_step(self, longest: float) -> None:
        """Divide the time between samples into steps, so that integration lands on every sample."""
        longest = max(longest, self.duration / _MOST_STEPS_PER_STRETCH)
        counts = np.ones(len(self._time) - 1, int)
        played = self.firsts[:, None] + np.arange(self.samples - 1)
        counts[played] = np.ceil(np.diff(self._time)[played] / longest)
        self._bounds = np.concatenate([[0], np.cumsum(counts)])
        self._edges = np.interp(np.arange(self._bounds[-1] + 1), self._bounds, self._time)

    def predict(self, terms: Terms, starts: np.ndarray) -> np.ndarray:
        """What the encoders would read, as (stretch, sample, joint, variant), from (stretch, state, variant)."""
        inputs = np.stack([getattr(terms, name) for name in INPUT_TERMS])
        _, variants, rows = np.unique(inputs, axis=1, return_index=True, return_inverse=True)
        means = [mean_loads(self.log, Terms(*each), self._edges) for each in np.array(terms).T[variants]]
        efforts, drags = map(np.array, zip(*means, strict=True))
        loads = Loads(rows.ravel(), efforts, drags)
        starts = starts - np.vstack([terms.zeros, 0 * terms.zeros])
        steps = Steps(self._bounds, np.diff(self._edges))
        angles = play(terms.coefficients(), starts, self.firsts, self.samples, steps, loads) + terms.zeros
        if self.log.shifts is not None:
            angles += self._cut(self.log.shifts[self.log.kept])[..., None] * terms.backlash
        return angles

    def _cut(self, samples: np.ndarray) -> np.ndarray:
        return samples[self.firsts[:, None] + np.arange(self.samples)]
