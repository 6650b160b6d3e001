"""python-can's slcan and SocketCAN as buses that never block."""

import fcntl
import io
import logging
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import can

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.port import Line, can_interface
from cvrl_ros.hardware.servos.bus import Bus, CanFrame

_BIT_RATE = 1_000_000
_LINE_END = re.compile(rb'[\r\a]')
_ACKNOWLEDGEMENTS = b'', b'z'
_LONGEST_LINE = 256
_SENDS_BETWEEN_SETUPS = 25  # while nothing answers
_MOST_FRAMES = 256  # at a time, so that a flooded bus cannot hold the loop

# Damaged lines are counted. A warning for each could hold the loop up on a full terminal.
logging.getLogger('can.interfaces.slcan').addHandler(logging.NullHandler())


def bus_on(line: Line) -> Bus:
    folder = can_interface(line.name)
    return SocketCan(folder) if folder else Slcan(line)


def _message(frame: CanFrame) -> can.Message:
    return can.Message(arbitration_id=frame.identifier, data=frame.data, is_extended_id=False)


def _frames(messages: Iterable[can.Message | None]) -> list[CanFrame]:
    return [
        CanFrame(message.arbitration_id, bytes(message.data))
        for message in messages
        if message is not None and not (message.is_extended_id or message.is_error_frame)
    ]


class _Buffers:
    """What slcan has in place of its serial port, on which it would wait for each frame to leave."""

    write_timeout = None

    def __init__(self) -> None:
        self.outgoing = bytearray()
        self.fill(b'')

    def fill(self, data: bytes) -> None:
        self._incoming = io.BytesIO(data)
        self._size = len(data)
        self.read = self._incoming.read

    @property
    def in_waiting(self) -> int:
        return self._size - self._incoming.tell()

    def write(self, data: bytes) -> None:
        self.outgoing += data

    def flush(self) -> None:
        pass

    reset_input_buffer = close = flush


class Slcan:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._buffers = _Buffers()
        self._bus: Any = None
        self.errors = 0

    def open(self) -> None:
        self._line.open()
        self._bus = can.Bus('loop://', 'slcan', ignore_config=True, sleep_after_open=0, timeout=0)
        self._bus.serialPortOrig.close()
        self._bus.serialPortOrig = self._buffers = _Buffers()
        self._sends_until_setup = 0
        self._unfinished = b''

    def send(self, frames: Iterable[CanFrame]) -> None:
        """In one write, so that frames which belong together are never parted."""
        self._sends_until_setup -= 1
        if self._sends_until_setup < 0:  # An adapter that has just been opened may miss the first.
            self._sends_until_setup = _SENDS_BETWEEN_SETUPS
            self._buffers.write(b'\r')  # ends whatever half of a line it has
            self._bus.set_bitrate(_BIT_RATE)
        for frame in frames:
            self._bus.send(_message(frame))
        data = bytes(self._buffers.outgoing)
        self._buffers.outgoing.clear()
        self._line.write(data)

    def receive(self) -> list[CanFrame]:
        """It gets a line at a time, as `recv` returns the same for a damaged line as for no more lines."""
        *lines, unfinished = _LINE_END.split(self._unfinished + self._line.read())
        self._unfinished = unfinished[-_LONGEST_LINE:]
        messages = []
        for line in lines:
            if line not in _ACKNOWLEDGEMENTS:
                self._buffers.fill(line + b'\r')
                messages.append(self._bus.recv(0))
        self.errors += sum(message is None for message in messages)
        if frames := _frames(messages):
            self._sends_until_setup = _SENDS_BETWEEN_SETUPS
        return frames

    def close(self) -> None:
        """The adapter's channel stays open: closing it could drop the frame that disables the motor."""
        if self._bus is not None:
            self._bus.shutdown()
        self._line.close()


class SocketCan:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._opened = ExitStack()
        self.errors = 0

    def open(self) -> None:
        name = self._folder.name
        with ExitStack() as opened:
            try:
                # Any number of programs may share an interface, so ours keep one another out.
                lock = os.open(self._folder, os.O_RDONLY)
                opened.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._bus = can.Bus(name, 'socketcan', ignore_config=True)
            except BlockingIOError:
                raise BadInput(f'port {name}: is busy. Stop the other driver.') from None
            except (OSError, can.CanError) as error:
                advice = f'Run `sudo ip link set {name} up type can bitrate {_BIT_RATE}`.'
                raise BadInput(f'port {name}: {error}. {advice}') from None
            opened.callback(self._bus.shutdown)
            self._opened = opened.pop_all()

    def send(self, frames: Iterable[CanFrame]) -> None:
        try:
            for frame in frames:
                self._bus.send(_message(frame), timeout=0)
        except can.CanError as error:
            raise OSError(str(error)) from None

    def receive(self) -> list[CanFrame]:
        messages: list[can.Message] = []
        try:
            while len(messages) < _MOST_FRAMES and (message := self._bus.recv(0)) is not None:
                messages.append(message)
        except can.CanError as error:
            raise OSError(str(error)) from None
        self.errors += sum(message.is_error_frame for message in messages)
        return _frames(messages)

    def close(self) -> None:
        with suppress(OSError, can.CanError):
            self._opened.close()
