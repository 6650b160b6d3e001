"""mjbots' CAN-FD adapter, which speaks lines of text. Their library's own transport waits for each answer."""

from collections.abc import Iterable

from cvrl_ros.hardware.port import Line
from cvrl_ros.hardware.servos.bus import CanFrame

_FD_LENGTHS = (*range(9), 12, 16, 20, 24, 32, 48, 64)
_PADDING = b'\x50'
_LONGEST_LINE = 256


def padded(data: bytes) -> bytes:
    """To a length that CAN-FD has. The adapter would pad with zeros, which a servo reads as a write."""
    return data.ljust(next(length for length in _FD_LENGTHS if length >= len(data)), _PADDING)


class Fdcanusb:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._unfinished = b''
        self._start = b''
        self.errors = 0

    def open(self) -> None:
        self._line.open()
        self._unfinished = b''
        self._start = b'\n'  # ends whatever half of a line the last program left

    def send(self, frames: Iterable[CanFrame]) -> None:
        lines = (f'can send {frame.identifier:04x} {padded(frame.data).hex()} BF\n' for frame in frames)
        self._line.write(self._start + ''.join(lines).encode())
        self._start = b''

    def receive(self) -> list[CanFrame]:
        *lines, unfinished = (self._unfinished + self._line.read()).split(b'\n')
        self._unfinished = unfinished[-_LONGEST_LINE:]
        frames = []
        for line in lines:
            try:
                match line.decode('ascii').split():
                    case ['rcv', identifier, data, *_]:
                        frames.append(CanFrame(int(identifier, 16), bytes.fromhex(data)))
                    case ['OK'] | []:
                        pass  # That says only that the adapter has queued a frame.
                    case _:
                        self.errors += 1
            except ValueError:
                self.errors += 1
        return frames

    def close(self) -> None:
        self._line.close()
