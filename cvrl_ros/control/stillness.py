"""Tells from encoder readings whether a rig is at rest."""

from collections import deque
from collections.abc import Sequence


class Stillness:
    """A rig is still once every position has kept to its band for some time."""

    def __init__(self, bands: Sequence[float], seconds: float) -> None:
        self._bands = bands
        self._needed_ns = seconds * 1e9
        self._recent = deque[tuple[int, Sequence[float]]]()
        self.reset()

    def reset(self) -> None:
        self._ranges: list[tuple[float, float]] = []
        self._since_ns = 0
        self.still = False

    def update(self, time_ns: int, positions: Sequence[float]) -> None:
        self._recent.append((time_ns, tuple(positions)))
        while not 0 <= time_ns - self._recent[0][0] <= self._needed_ns:
            self._recent.popleft()
        ranges = [(min(low, now), max(high, now)) for (low, high), now in zip(self._ranges, positions, strict=False)]
        has_history = len(self._recent) > 1
        if self.still and has_history and not self._fit(ranges):  # A joint that creeps leaves any band in the end.
            ranges = [(min(joint), max(joint)) for joint in zip(*(each for _, each in self._recent), strict=True)]
        if not (ranges and self._fit(ranges)):
            ranges = [(now, now) for now in positions]
            self._since_ns = time_ns
        self._ranges = ranges
        self.still = time_ns - self._since_ns >= self._needed_ns

    def _fit(self, ranges: list[tuple[float, float]]) -> bool:
        return all(high - low <= band for (low, high), band in zip(ranges, self._bands, strict=True))
