"""A stretch of motion, and the moment of it that is shown."""

from bisect import bisect_right

import numpy as np

from cvrl_ros.control.plant_telemetry import TIME

WINDOW_SECONDS = 10.0
"""How far back the charts reach."""


class Playhead:
    """Its rows have the columns of a plant's telemetry, in order of time. There is at least one."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self.time = float(rows[0, TIME])

    @property
    def end(self) -> float:
        return float(self.rows[-1, TIME])

    def advance(self, seconds: float) -> None:
        self.time = min(self.time + seconds, self.end)

    def extend(self, rows: np.ndarray) -> None:
        """Forgets what has left the window."""
        self.rows = np.concatenate([self.rows[max(self._count(self.time - WINDOW_SECONDS) - 1, 0) :], rows])

    def since(self, time: float) -> np.ndarray:
        """The rows after that time, as far as they are within the window."""
        return self.rows[self._count(max(time, self.time - WINDOW_SECONDS)) : self._count(self.time)]

    def now(self) -> np.ndarray:
        """Between two rows, so that a rig that is read at 20 Hz moves smoothly."""
        count = max(self._count(self.time), 1)
        if count == len(self.rows):
            return self.rows[-1]
        before, after = self.rows[count - 1 : count + 1]
        return before + (after - before) * ((self.time - before[TIME]) / (after[TIME] - before[TIME]))

    def _count(self, time: float) -> int:
        return bisect_right(self.rows[:, TIME], time)
