"""The virtual moteus's settings, and the console on which they are read and written."""

import math
from collections import deque

_CONFIGURED = {
    'servo.timeout_mode': 12,
    'servo.default_timeout_s': 0.1,
    'servo.timeout_max_torque_Nm': 5.0,
    'servo.fixed_voltage_mode': 0,
    'servo.voltage_mode_control': 0,
    'servo.inertia_feedforward': 0.0,
    'servo.fault_position_error': math.nan,
    'servo.fault_velocity_error': math.nan,
    'servo.position_derate': 0.02,
    'servo.pid_position.kp': 4.0,
    'servo.pid_position.kd': 0.05,
    'servopos.position_min': math.nan,
    'servopos.position_max': math.nan,
}
"""The firmware's defaults, but for the bounds."""
_LONGEST_LINE = 256
_MOST_WRITES = 256


class MoteusConsole:
    def __init__(self) -> None:
        self._flash: dict[str, float] = dict(_CONFIGURED)
        self.boot()

    def boot(self) -> None:
        self.settings = dict(self._flash)
        self._unfinished = b''
        self._writes = deque[bytes](maxlen=_MOST_WRITES)

    def store(self, settings: dict[str, float]) -> None:
        self.settings.update(settings)
        self._flash.update(settings)

    def hear(self, said: bytes) -> None:
        *lines, unfinished = (self._unfinished + said).replace(b'\r', b'\n').split(b'\n')
        self._unfinished = unfinished[-_LONGEST_LINE:]
        for line in filter(None, lines):
            self._writes.extend(text.encode() for text in self._answer(line.decode('latin1').split()))

    def speak(self, most: int) -> bytes:
        """A poll gets no more than one of the firmware's writes, so a value and its line end come apart."""
        text = self._writes.popleft() if self._writes else b''
        if len(text) > most:
            self._writes.appendleft(text[most:])
        return text[:most]

    def _answer(self, words: list[str]) -> list[str]:
        match words:
            case ['conf', 'get', key] if key in self.settings:
                value = self.settings[key]
                return [f'{value:f}' if isinstance(_CONFIGURED[key], float) else f'{value:.0f}', '\r\n']
            case ['conf', 'get', _]:
                return ['ERR error reading\r\n']
            case ['conf', 'set', key, text]:
                try:
                    self.settings[key] = type(_CONFIGURED[key])(text)
                except (KeyError, ValueError):
                    return ['ERR error setting\r\n']
            case ['conf', 'write']:
                self.store(self.settings)
            case ['tel', 'stop']:
                pass
            case _:
                return ['ERR unknown command\r\n']
        return ['OK\r\n']
