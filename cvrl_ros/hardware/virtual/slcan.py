"""A virtual slcan adapter, with CubeMars motors behind it."""

import re

from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.virtual.cubemars import VirtualCubeMars
from cvrl_ros.hardware.virtual.servo_chain import ServoChain
from cvrl_ros.rigs.schema import Rig

_OK = b'\r'
_REFUSED = b'\a'
_ONE_MBIT = b'S8'
_STANDARD_FRAME = re.compile(rb't([0-7][0-9A-Fa-f]{2})([0-8])((?:[0-9A-Fa-f]{2})*)')


class VirtualSlcan(ServoChain):
    line_end = b'\r'

    def _build(self, rig: Rig, seed: int) -> None:
        super()._build(rig, seed)
        self._is_open = False
        self._bit_rate = b''

    def _make_servo(self, joint: int) -> VirtualCubeMars:
        servo = self.units.servos[joint]
        assert servo.id
        return VirtualCubeMars(servo.id, self.mishaps, servo.ranges)

    def _obey(self, line: bytes) -> bytes:
        if self._is_open and (found := _STANDARD_FRAME.fullmatch(line)) and len(found[3]) == 2 * int(found[2]):
            frame = CanFrame(int(found[1], 16), bytes.fromhex(found[3].decode()))
            replies = self._replies_to(frame) if self._bit_rate == _ONE_MBIT else ()
            return b'z\r' + b''.join(map(_received_line, replies))
        if line == (b'C' if self._is_open else b'O'):
            self._is_open = not self._is_open
        elif not self._is_open and re.fullmatch(rb'S\d', line):
            self._bit_rate = line
        elif line:
            return _REFUSED
        return _OK


def _received_line(frame: CanFrame) -> bytes:
    return f't{frame.identifier:03X}{len(frame.data)}{frame.data.hex().upper()}\r'.encode()
