"""A recording of an Acrobot or Pendubot."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cvrl_ros.bags.signals import held_means
from cvrl_ros.rigs.schema import Rig

JOINTS = ('shoulder', 'elbow')
_SAMPLES_PER_TEMPO = 25
_TEMPOS_PER_PIECE = 60  # about ten swings
_FEWEST_PIECES = 4
_EXCERPT_SAMPLES = 30_000


class Duties(NamedTuple):
    """What a board gave its motor, and the motor as the driver's rig file described it."""

    values: np.ndarray
    """(sample, joint): signed shares of full duty."""
    connected: np.ndarray
    """(sample, joint): false while the motor coasts."""
    full_effort: float
    dead_band: float
    back_emf: float


@dataclass(frozen=True)
class Log:
    source: str
    time: np.ndarray
    """Seconds from the start of the recording, rising."""
    angles: np.ndarray
    """(sample, joint), unwrapped."""
    torques: np.ndarray
    """(sample, joint); each is commanded from its sample to the next."""
    warnings: tuple[str, ...] = ()
    driver_rig: Rig | None = None
    """The rig file that a real rig's driver had, if the recording says."""
    duties: Duties | None = None
    shifts: np.ndarray | None = None
    """(sample, joint): how far each reading moves for one radian of backlash, once that has been worked out."""

    @cached_property
    def speeds(self) -> np.ndarray:
        """From each sample to the next."""
        speeds = np.diff(self.angles, axis=0) / np.diff(self.time)[:, None]
        return np.vstack([speeds, speeds[-1:]])

    @cached_property
    def interval(self) -> float:
        """Typical of several samples together, because stamps may come in bursts."""
        return float(np.median(self.time[8:] - self.time[:-8])) / 8

    @cached_property
    def even_time(self) -> np.ndarray:
        """Evenly spaced, except that long pauses are left out."""
        spans = np.minimum(np.diff(self.time), 100 * self.interval)
        squeezed = np.concatenate([[0], np.cumsum(spans)])
        return np.interp(np.arange(0, squeezed[-1], self.interval), squeezed, self.time)

    @cached_property
    def even_angles(self) -> np.ndarray:
        return interpolate(self.even_time, self.time, self.angles)

    @cached_property
    def tempo(self) -> float:
        """How long the motion takes for one radian of phase: over that lag a sine bends as much as it moves."""
        lags = np.unique(np.geomspace(1, len(self.even_time) // 4, 80).astype(int))
        moves = (self.even_angles[lag:] - self.even_angles[:-lag] for lag in lags)
        bends = np.array(
            [np.abs(m[lag:] - m[:-lag]).mean() / (np.abs(m).mean() + 1e-12) for lag, m in zip(lags, moves, strict=True)]
        )
        # Noise bends most at the shortest lags, so the search starts at the smoothest.
        smoothest = int(bends[: len(lags) * 2 // 3].argmin())
        return float(lags[smoothest + np.argmax(bends[smoothest:] >= min(1, bends[smoothest:].max()))] * self.interval)

    @cached_property
    def kept(self) -> np.ndarray:
        """The samples whose angles are fitted: denser ones would add only work."""
        return np.arange(0, len(self.time), max(1, int(self.tempo / _SAMPLES_PER_TEMPO / self.interval)))

    def until(self, end: float) -> Self:
        return self._only(self.time <= end)

    def excerpt(self) -> Self:
        """Of a long log, lively pieces from all over it. A fit uses no more, and each of its steps reads all it has."""
        size = round(_TEMPOS_PER_PIECE * self.tempo / self.interval)
        most = max(_FEWEST_PIECES, _EXCERPT_SAMPLES // size)
        pieces = np.arange(len(self.time)) // size
        if pieces[-1] < most:
            return self
        firsts = np.arange(0, len(self.time), size)
        travel = (np.maximum.reduceat(self.angles, firsts) - np.minimum.reduceat(self.angles, firsts)).min(axis=1)
        lively = np.flatnonzero(travel >= travel.mean() / 2)
        return self._only(np.isin(pieces, lively[np.linspace(0, len(lively) - 1, most).round().astype(int)]))

    def _only(self, chosen: np.ndarray) -> Self:
        duties = self.duties
        if duties:
            duties = duties._replace(values=duties.values[chosen], connected=duties.connected[chosen])
        return replace(
            self,
            time=self.time[chosen],
            angles=self.angles[chosen],
            torques=self.torques[chosen],
            duties=duties,
            shifts=None,
        )

    def smoothed(self, derivative: int) -> np.ndarray:
        """The angles or a derivative at `even_time`, from a moving polynomial."""
        from scipy.signal import savgol_filter

        window = max(2, round(self.tempo / 5 / self.interval)) * 2 + 1
        return savgol_filter(self.even_angles, window, 4, derivative, self.interval, axis=0)

    def states_at(self, time: np.ndarray) -> np.ndarray:
        return interpolate(time, self.even_time, np.hstack([self.smoothed(0), self.smoothed(1)]))

    def means(self, columns: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Of a row for each sample, between each two times. So a change inside a step keeps its impulse."""
        return held_means(edges, self.time, columns)


def interpolate(at: np.ndarray, time: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(at, time, column) for column in columns.T], axis=-1)
