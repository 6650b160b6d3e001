"""The serial port, with errors that say what to do."""

import errno
import fcntl
import os
import select
import termios
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Protocol

import serial

from cvrl_ros.errors import BadInput

_CAN_LINK_TYPE = '280'  # ARPHRD_CAN


class Line(Protocol):
    """A stream of bytes to a board. Nothing blocks, and `read` and `write` raise `OSError` once it is broken."""

    name: str

    def open(self) -> None:
        """Raises `BadInput`."""

    def read(self) -> bytes: ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Clock(Protocol):
    """The `time` module, or a simulated stand-in."""

    def monotonic(self) -> float: ...

    def time_ns(self) -> int: ...

    def sleep(self, seconds: float, /) -> None: ...


class SerialLine:
    def __init__(self, name: str, baud_rate: int = 115_200) -> None:
        self.name = name
        self._port = serial.Serial(baudrate=baud_rate, timeout=0, exclusive=True)
        self._port.port = os.path.expanduser(name)

    def open(self) -> None:
        try:
            self._port.open()
            # pyserial's own lock keeps out only those who ask for it. Another program's open would reset the board.
            fcntl.ioctl(self._port.fileno(), termios.TIOCEXCL)
        except (OSError, termios.error) as error:
            self._port.close()
            raise BadInput(f'port {self.name}: {_advice(getattr(error, "errno", None))}') from None

    def read(self) -> bytes:
        # pyserial's own read does the same, at several times the cost.
        descriptor = self._port.fileno()
        if not select.select([descriptor], [], [], 0)[0]:
            return b''
        with suppress(BlockingIOError):
            if not (data := os.read(descriptor, 4096)):
                raise OSError(errno.EIO, 'the port has hung up')
            return data
        return b''

    def write(self, data: bytes) -> None:
        # pyserial's own write spins while the port is full. Bytes that do not fit are lost, as on a noisy wire.
        with suppress(BlockingIOError):
            os.write(self._port.fileno(), data)

    def close(self) -> None:
        with suppress(OSError):  # It may be unplugged, or closed already.
            fcntl.ioctl(self._port.fileno(), termios.TIOCNXCL)
        self._port.close()


def can_interface(name: str) -> Path | None:
    """Where the kernel describes it, if this is the name of a SocketCAN interface."""
    folder = Path('/sys/class/net', name)
    with suppress(OSError, ValueError):
        if '/' not in name and (folder / 'type').read_text().strip() == _CAN_LINK_TYPE:
            return folder
    return None


def require_port(name: str) -> None:
    """Refuses what it can without opening the port, which would reset a board."""
    if can_interface(name):
        return
    path = Path(os.path.expanduser(name))
    if not os.access(path, os.R_OK | os.W_OK):
        raise BadInput(f'port {name}: {_advice(errno.EACCES if os.path.exists(path) else errno.ENOENT)}')
    if not path.is_char_device():
        raise BadInput(f'port {name}: {_advice(errno.ENOTTY)}')


def names_of(port: str) -> set[str]:
    """A replugged board keeps the name that was typed, and a board under another name keeps its device."""
    if can_interface(port):
        return {port}
    typed = os.path.abspath(os.path.expanduser(port))
    device = os.path.realpath(typed)
    # A pseudo-terminal's number goes to whoever asks next.
    return {typed} if device.startswith('/dev/pts/') else {typed, device}


def _advice(code: int | None) -> str:
    if code == errno.ENOENT:
        # pyserial's own list lacks the names in by-id, and raises TypeError if a port vanishes while it is made.
        found = ', '.join(sorted(glob('/dev/serial/by-id/*')) + sorted(glob('/dev/tty[AU]*')))
        return (
            f'no such port. {f"These exist: {found}" if found else "No USB serial port exists"}. Plug the board in and '
            'use its name in /dev/serial/by-id. If it vanishes just after it appears, remove brltty.'
        )
    if code in (errno.EACCES, errno.EPERM):
        return 'permission denied. Run `sudo usermod -aG dialout $USER`, then log in again.'
    if code in (errno.EBUSY, errno.EAGAIN):
        return 'is busy. Stop the other driver or serial monitor; firmware/99-cvrl.rules keeps ModemManager off it.'
    return 'is not a working serial port. Give the name of the board in /dev/serial/by-id.'
