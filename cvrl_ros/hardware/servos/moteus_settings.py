"""The settings of a moteus that would defeat the driver, and reading them without waiting."""

import math
import shlex
from collections.abc import Callable, Mapping
from typing import NamedTuple

_QUIET_POLLS = 2
_MOST_POLLS = 30


class _Rule(NamedTuple):
    is_safe: Callable[[float], bool]
    mended: str
    harm: str


def _rules(reach: float) -> dict[str, _Rule]:
    def beyond(turns: float) -> bool:
        return math.isnan(turns) or turns >= reach

    bounded = 'would take the torque away inside the limits'
    tracked = 'would fault on any free swing'
    return {
        'servo.timeout_mode': _Rule(lambda mode: mode in (0, 12), '0', 'would hold or brake once the host is dead'),
        'servopos.position_min': _Rule(lambda turns: beyond(-turns), 'nan', bounded),
        'servopos.position_max': _Rule(beyond, 'nan', bounded),
        'servo.fixed_voltage_mode': _Rule(lambda on: on == 0, '0', 'would ignore the torque and its limit'),
        'servo.voltage_mode_control': _Rule(lambda on: on == 0, '0', 'would brake at zero torque'),
        'servo.inertia_feedforward': _Rule(lambda inertia: inertia == 0, '0', 'would add torque of its own'),
        'servo.fault_position_error': _Rule(math.isnan, 'nan', tracked),
        'servo.fault_velocity_error': _Rule(math.isnan, 'nan', tracked),
    }


_KEYS = tuple(_rules(0.0))
_KEYS_OF_NEWER_FIRMWARE = ('servo.inertia_feedforward', 'servo.fault_position_error', 'servo.fault_velocity_error')


def objection(settings: Mapping[str, float], reach: float, port: str, servo_id: int) -> str:
    """What is wrong and the command that mends it, or nothing. Its position may come to be ± `reach` turns."""
    broken = {key: rule for key, rule in _rules(reach).items() if key in settings and not rule.is_safe(settings[key])}
    if not broken:
        return ''
    harms = '; '.join(f'{key} is {settings[key]:g}, which {rule.harm}' for key, rule in broken.items())
    lines = [*(f'conf set {key} {rule.mended}' for key, rule in broken.items()), 'conf write']
    write = shlex.join(['printf', r'%s\n', *lines])
    tool = shlex.join(['moteus_tool', '--fdcanusb', port, '--target', str(servo_id), '--write-config', '/dev/stdin'])
    return f'{harms}. End this program, and run `{write} | {tool}`'


class SettingsReader:
    """One side of a talk with the servo's console. An answer does not name its question, so each waits for quiet."""

    def __init__(self) -> None:
        self.settings: dict[str, float] = {}
        self._unread = list(_KEYS)
        self._to_say = b'\ntel stop\n'  # tview may have left it streaming
        self._asked = False
        self._heard = b''
        self._quiet_polls = -_QUIET_POLLS
        self._polls = 0

    @property
    def finished(self) -> bool:
        return not self._unread

    def speak(self) -> bytes:
        """What to write before this poll."""
        self._polls += 1
        if self._asked and self._polls > _MOST_POLLS:
            self._asked = False
        if not self._asked and self._quiet_polls >= 1:
            self._to_say = f'conf get {self._unread[0]}\n'.encode()
            self._asked = True
            self._heard = b''
            self._polls = 0
        said, self._to_say = self._to_say, b''
        return said

    def hear(self, data: bytes) -> None:
        """What a poll has brought, which may be nothing."""
        self._quiet_polls = min(self._quiet_polls, 0) if data else self._quiet_polls + 1
        if not self._asked:
            return
        self._heard += data
        if not self._heard.endswith(b'\n'):
            return
        self._asked = False
        try:
            self.settings[self._unread[0]] = float(self._heard)
        except ValueError:
            if not (self._heard.startswith(b'ERR error reading') and self._unread[0] in _KEYS_OF_NEWER_FIRMWARE):
                return
        del self._unread[0]
