"""Tells from encoder readings whether a rig is at rest."""

from collections.abc import Sequence


class Stillness:
    """A rig is still once every position has kept to its band for some time."""

    def __init__(self, bands: Sequence[float], seconds: float) -> None:
        self._bands, self._needed_ns = bands, seconds * 1e9
        self.reset()

    def reset(self) -> None:
        self._ranges: list[tuple[float, float]] = []
        self._since_ns, self.still = 0, False

    def update(self, time_ns: int, positions: Sequence[float]) -> None:
        ranges = [(min(low, now), max(high, now)) for (low, high), now in zip(self._ranges, positions, strict=False)]
        if not ranges or any(high - low > band for (low, high), band in zip(ranges, self._bands, strict=True)):
            ranges, self._since_ns = [(now, now) for now in positions], time_ns
        self._ranges, self.still = ranges, time_ns - self._since_ns >= self._needed_ns
