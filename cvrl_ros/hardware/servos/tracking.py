"""Follows a joint through a servo's readings, which may wrap, and decides which to believe."""

import math
from typing import NamedTuple

LONGEST_UNSEEN_SECONDS = 0.15
"""A servo without a clock is taken to need longer than this to reboot."""
# In rad/s. A true overspeed must reach the gate, so this only catches what no rig can do.
_IMPOSSIBLE_SPEED = 300.0
_UNMOVED = 0.02


class Reading(NamedTuple):
    """At a servo's output, in rad and rad/s."""

    position: float
    speed: float


class JointTracker:
    def __init__(self, ratio: float, span: float | None = None, *, shows_reboots: bool = True) -> None:
        """`span` is how far the position goes before it wraps."""
        self._top_speed = _IMPOSSIBLE_SPEED * max(abs(ratio), 1.0)
        self._span = span
        self._shows_reboots = shows_reboots
        self._last: Reading | None = None
        self.travel = 0.0
        """The sum of all believable steps."""

    def restart(self) -> None:
        self._last = None

    def doubt(self, reading: Reading, seconds: float) -> str:
        """Why this reading cannot follow the last, so much later; or nothing."""
        if not math.isfinite(reading.position + reading.speed):
            return 'gives no number for its position'
        if self._last is None:
            return ''
        step = abs(self._step(reading))
        if step > self._top_speed * seconds:
            return 'jumped further than its joint can move'
        reach = max(step, seconds * max(abs(reading.speed), abs(self._last.speed)))
        may_have_wrapped = self._span is not None and reach > self._span / 4
        may_have_rebooted = not self._shows_reboots and seconds > LONGEST_UNSEEN_SECONDS and step > _UNMOVED
        return f'moved while it went unread for {seconds:.2f} s' if may_have_wrapped or may_have_rebooted else ''

    def accept(self, reading: Reading) -> float:
        """Returns the step."""
        step = self._step(reading)
        self.travel += step
        self._last = reading
        return step

    def _step(self, reading: Reading) -> float:
        step = reading.position - self._last.position if self._last else 0.0
        return math.remainder(step, self._span) if self._span else step
