"""Shows that a motor cuts its torque by itself: a small torque each way, each followed by a silence."""

from enum import Enum, auto

from cvrl_ros.hardware.servos.drive import WATCHDOG_SECONDS

SILENCE_SECONDS = WATCHDOG_SECONDS + 0.005
# After a longer one, a watchdog that is too slow would have fired too.
_LONGEST_SILENCE_SECONDS = WATCHDOG_SECONDS + 0.025
LEAST_STEPS = 8
_NOISE_READINGS = 15
_MARGIN_OVER_NOISE = 4.0
_ROUNDS = 2
_READINGS_WITH_TORQUE = 2
_MOST_READINGS_WITHOUT = 30
_MOST_SPOILT_ROUNDS = 10
_FLOWING_SHARE = 0.5


class Verdict(Enum):
    GO_ON = auto()
    FALL_SILENT = auto()
    """Send nothing for `SILENCE_SECONDS`, and then the same torque, so that only the watchdog can explain a drop."""
    START_AGAIN = auto()
    """The watchdog may have disabled the motor."""
    NO_WATCHDOG = auto()
    NO_TORQUE = auto()
    TOO_NOISY = auto()
    NO_ANSWER = auto()


class WatchdogProof:
    """It listens first, so that the torque is no larger than the noise of the motor's reports requires."""

    def __init__(self, step: float, most: float) -> None:
        """`step` is the finest change of torque, and `most` the largest that it may use."""
        self.torque = 0.0
        """What to command now."""
        self._least = LEAST_STEPS * step
        self._most = most
        self._noise: list[float] = []
        self._rounds = 0
        self._spoilt_rounds = 0
        self._readings_with = 0
        self._readings_without = 0
        self._silent_since: float | None = None

    @property
    def passed(self) -> bool:
        return self._rounds >= _ROUNDS

    def hear(self, asked_at: float, reported: float, *, pushing: bool, first_try: bool) -> Verdict:
        """`pushing` says whether `torque` was in force, and `first_try` whether the request before was answered."""
        if not self.torque:
            return self._listen(reported)
        flowing = reported / self.torque > _FLOWING_SHARE
        if self._silent_since is not None:
            sound = pushing and first_try and asked_at - self._silent_since <= _LONGEST_SILENCE_SECONDS
            return self._end_round(flowing=flowing, sound=sound)
        self._readings_with = self._readings_with + 1 if pushing and flowing else 0
        self._readings_without += pushing and not flowing
        if self._readings_with >= _READINGS_WITH_TORQUE:
            self._silent_since = asked_at
            return Verdict.FALL_SILENT
        return Verdict.NO_TORQUE if self._readings_without > _MOST_READINGS_WITHOUT else Verdict.GO_ON

    def _listen(self, reported: float) -> Verdict:
        self._noise.append(abs(reported))
        if len(self._noise) < _NOISE_READINGS:
            return Verdict.GO_ON
        self.torque = max(_MARGIN_OVER_NOISE * max(self._noise), self._least)
        return Verdict.TOO_NOISY if self.torque > self._most else Verdict.GO_ON

    def _end_round(self, *, flowing: bool, sound: bool) -> Verdict:
        if sound and flowing:
            return Verdict.NO_WATCHDOG
        self._rounds += sound
        self._spoilt_rounds += not sound
        self._silent_since = None
        self._readings_with = 0
        self.torque = -self.torque
        return Verdict.NO_ANSWER if self._spoilt_rounds > _MOST_SPOILT_ROUNDS else Verdict.START_AGAIN
