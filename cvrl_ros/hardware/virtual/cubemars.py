"""A virtual CubeMars AK in MIT mode. It follows the open firmware of that protocol's author, as theirs is closed."""

import math
import random
from collections.abc import Collection

from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.hardware.virtual.servo_chain import VirtualServo
from cvrl_ros.rigs.servos import CUBEMARS_MODELS, MitRanges

_SPECIAL = b'\xff' * 7
_ENABLE, _DISABLE, _ZERO = 0xFC, 0xFD, 0xFE
_WATCHDOG_SECONDS = 0.025
_SLOW_WATCHDOG_SECONDS = 0.3
_MOST_KP = 500.0
_MOST_KD = 5.0
_ROTOR_TURN = math.tau / 6  # Its encoder is on the rotor, so it starts within this of zero.
_REMEMBERED_SHARE = 0.5  # of the torque's range
_SLIP = 0.3
_TORQUE_NOISE = 0.001  # of its range, in what it reports; a guess
_OVER_TEMPERATURE, _UNDER_VOLTAGE, _ENCODER_FAULT = 1, 4, 5
_ERROR_SECONDS = 0.5


class VirtualCubeMars(VirtualServo):
    def __init__(self, servo_id: int, mishaps: Collection[Mishap], ranges: MitRanges) -> None:
        super().__init__(servo_id, mishaps)
        self._random = random.Random(servo_id)
        self._written_ranges = ranges
        self._other_ranges = next(each for each in CUBEMARS_MODELS.values() if each[:3] != ranges[:3])
        self.boot()

    @property
    def armed(self) -> bool:
        return self._enabled

    def boot(self) -> None:
        self._enabled = False
        self._command: bytes | None = None
        self._has_run = False
        self._silent_seconds = 0.0
        self._encoder_fault_seconds = 0.0
        self._origin = _ROTOR_TURN * round(self.shaft.position / _ROTOR_TURN)
        self.torque = 0.0

    def lose_counts(self) -> None:
        self._origin += _SLIP
        self._encoder_fault_seconds = _ERROR_SECONDS

    def hear(self, frame: CanFrame) -> CanFrame | None:
        if frame.identifier != self.id or len(frame.data) != 8 or Mishap.WRONG_VERSION in self.mishaps:
            return None
        reply = self._reply()
        remembers = Mishap.REMEMBERED_COMMAND in self.mishaps
        special = frame.data[7] if frame.data.startswith(_SPECIAL) else None
        if special == _ENABLE:
            if remembers and not self._has_run:  # from the program before
                self._command = (0x7FFF_7FF_000_000_000 | round(4095 * (1 + _REMEMBERED_SHARE) / 2)).to_bytes(8)
            self._enabled = self._has_run = True
        elif special == _DISABLE:
            self._enabled = False
            self._command = self._command if remembers else None
        elif special == _ZERO:
            self._origin = self.shaft.position
        elif self._enabled or not remembers:
            self._command = frame.data
            self._silent_seconds = 0.0
        return reply

    def run(self, seconds: float) -> None:
        if self._error:
            self._enabled = False
        if self._enabled:
            if self._silent_seconds >= self._watchdog_seconds - 1e-9:
                self._command = None
            self._silent_seconds += seconds
        self._encoder_fault_seconds -= seconds
        self.torque = self._torque_for(self._command) if self._enabled and self._command else 0.0

    @property
    def _ranges(self) -> MitRanges:
        return self._other_ranges if Mishap.OTHER_RANGES in self.mishaps else self._written_ranges

    @property
    def _watchdog_seconds(self) -> float:
        if Mishap.NO_WATCHDOG in self.mishaps:
            return math.inf
        return _SLOW_WATCHDOG_SECONDS if Mishap.SLOW_WATCHDOG in self.mishaps else _WATCHDOG_SECONDS

    @property
    def _error(self) -> int:
        if Mishap.OVERHEAT in self.mishaps:
            return _OVER_TEMPERATURE
        if Mishap.LOW_VOLTAGE in self.mishaps:
            return _UNDER_VOLTAGE
        return _ENCODER_FAULT if self._encoder_fault_seconds > 0 else 0

    def _torque_for(self, command: bytes) -> float:
        ranges = self._ranges
        bits = int.from_bytes(command)
        position = (2 * (bits >> 48) / 0xFFFF - 1) * ranges.position_range
        speed, kp, kd, torque = [(bits >> shift & 0xFFF) / 0xFFF for shift in (36, 24, 12, 0)]
        wanted = (
            (2 * torque - 1) * ranges.torque_range
            + kp * _MOST_KP * (position - self.shaft.position + self._origin)
            + kd * _MOST_KD * ((2 * speed - 1) * ranges.speed_range - self.shaft.speed)
        )
        return min(max(wanted, -ranges.torque_range), ranges.torque_range)

    def _reply(self) -> CanFrame:
        """Of the state before the frame that it answers."""
        ranges = self._ranges
        position = _wrapped(self.shaft.position - self._origin, ranges.position_range, 16)
        speed = _wrapped(self.shaft.speed, ranges.speed_range, 12)
        noise = self._random.uniform(-_TORQUE_NOISE, _TORQUE_NOISE) * ranges.torque_range if self._enabled else 0.0
        torque = _wrapped(self.torque + noise, ranges.torque_range, 12)
        data = bytes([self.id]) + (position << 24 | speed << 12 | torque).to_bytes(5)
        if Mishap.OLD_FIRMWARE in self.mishaps:
            return CanFrame(0, data)
        celsius = 100 if Mishap.OVERHEAT in self.mishaps else 25
        return CanFrame(self.id, data + bytes([celsius + 40, self._error]))


def _wrapped(value: float, most: float, bits: int) -> int:
    return int((value + most) * (2**bits - 1) / (2 * most)) % 2**bits
