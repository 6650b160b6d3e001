"""Checks a motor's ranges in the rig file: the speed that it reports must be that of its position."""

import statistics

from cvrl_ros.hardware.servos.mit_frames import position_step
from cvrl_ros.rigs.servos import MitRanges

_BOUNDS = 0.8, 1.25
_READINGS = 30
_FEWEST_STEPS = 8
_TRUSTED_SHARE = 0.8  # Near the end of its range, a speed may have wrapped or been clamped.


class SpeedCheck:
    def __init__(self, ranges: MitRanges) -> None:
        self._least_step = _FEWEST_STEPS * position_step(ranges)
        self._top_speed = _TRUSTED_SHARE * ranges.speed_range
        self._last_speed = 0.0
        self._ratios: list[float] = []
        self.wrong_ratio: float | None = None
        """Reported over true speed, if that was too far from 1 in the latest stretch of motion."""

    def checked_speed(self, speed: float, step: float, seconds: float) -> float:
        """Call on each reading. Returns the speed to use."""
        expected = seconds * (speed + self._last_speed) / 2
        self._last_speed = speed
        if abs(step) > self._top_speed * seconds:
            return step / seconds
        if step and max(abs(step), abs(expected)) >= self._least_step:
            self._ratios.append(expected / step)
        if len(self._ratios) >= _READINGS:
            ratio = statistics.median(self._ratios)  # A reading that came late spoils two ratios, but not this.
            self.wrong_ratio = None if _BOUNDS[0] < ratio < _BOUNDS[1] else ratio
            self._ratios.clear()
        return speed
