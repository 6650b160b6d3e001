"""Serves a virtual board on a pseudo-terminal, in real time."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import select
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.simulation.pushing import PUSH_SECONDS, push_effort
from cvrl_ros.system.priority import Priority, real_time
from cvrl_ros.system.telemetry import TelemetryWriter

if TYPE_CHECKING:
    from cvrl_ros.hardware.virtual.device import VirtualDevice

_LOG_EVERY_US = 5000
_TIOCGEXCL = 0x80045440  # Linux has it, but the termios module does not.
# Racing through a longer stall of this process would time the host out before it could answer.
_MOST_CATCH_UP_SECONDS = 0.02


def check_paths(link: Path, log: Path | None) -> None:
    """Refuses those that hold something else. Changes nothing."""
    if os.path.exists(link):
        raise BadInput(f'link: {link} exists. Choose another path, or remove what is there.')
    if log and os.path.isfile(log):
        with suppress(OSError), log.open(errors='replace') as old:
            if re.fullmatch(r'(time,.*,effort\n)?', old.readline(100)):
                return
        raise BadInput(f'log: {log} holds something other than an earlier log. Choose another file.')


def serve(
    board: VirtualDevice,
    rig: Rig,
    link: Path,
    log: Path | None,
    on_ready: Callable[[], object],
    interrupted: Callable[[], bool],
) -> None:
    """Until interrupted. After an unplug the port is gone, but the rig coasts on in the log."""
    check_paths(link, log)
    with ExitStack() as files, ExitStack() as plugged:
        port = plugged.enter_context(_port_at(link))
        rows = files.enter_context(_open_log(log, rig.joint_names)) if log else None
        clicks = files.enter_context(TelemetryWriter('board', link=os.path.abspath(link)))
        due = time.monotonic()
        files.enter_context(real_time(Priority.BOARD))  # A real board never waits for the host's processor.
        on_ready()
        while not interrupted():
            if direction := clicks.take_push():
                board.rig.push(direction * push_effort(rig), PUSH_SECONDS)
            if Mishap.UNPLUG in board.mishaps:
                plugged.close()
                board.step(b'')
            else:
                port.exchange(board)
                if port.locked_out:
                    plugged.close()
                    port = plugged.enter_context(_port_at(link))
            if rows and board.time_us % _LOG_EVERY_US == 0:
                _write_row(rows, [f'{number:.6f}' for number in (time.time(), *board.rig.positions, board.effort)])
            due = max(due + board.step_us * 1e-6, time.monotonic() - _MOST_CATCH_UP_SECONDS)
            time.sleep(max(due - time.monotonic(), 0))


class _Port:
    def __init__(self, terminal: int, device: str) -> None:
        self.locked_out = False
        """Whether a host has gone and left it exclusive. Unlike a real port's, that flag lasts while the board does,
        and only one who has the device open can clear it."""
        self._device = device
        self._terminal, self._poll, self._open = terminal, select.poll(), False
        self._poll.register(terminal, select.POLLIN)

    def exchange(self, board: VirtualDevice) -> None:
        events = self._events()
        was_open, self._open = self._open, not events & select.POLLHUP
        if self._open and not was_open:
            board.reset()
        if was_open and not self._open:
            # A new host may have come since the poll, and the flag would then be its own.
            self.locked_out = self._is_exclusive() and bool(self._events() & select.POLLHUP)
        received = b''
        with suppress(OSError):
            received = os.read(self._terminal, 4096) if events & select.POLLIN else b''
        sent = board.step(received)
        if sent and self._open:
            with suppress(OSError):  # Nobody reads, so the bytes are lost.
                os.write(self._terminal, sent)

    def _events(self) -> int:
        return sum(event for _, event in self._poll.poll(0))

    def _is_exclusive(self) -> bool:
        try:
            device = os.open(self._device, os.O_RDWR | os.O_NOCTTY)
        except OSError as error:
            return error.errno == errno.EBUSY
        try:
            return any(fcntl.ioctl(device, _TIOCGEXCL, bytes(4)))  # The flag does not stop root.
        finally:
            os.close(device)


@contextmanager
def _port_at(link: Path) -> Iterator[_Port]:
    terminal, device = os.openpty()
    name = os.ttyname(device)
    tty.setraw(device)
    os.close(device)  # Only then does the terminal show when a host opens it.
    os.set_blocking(terminal, False)
    try:
        try:
            # A board that was killed leaves its link, which dangles, or leads to the name that we now have.
            if link.is_symlink() and (not link.exists() or os.readlink(link) == name):
                link.unlink()
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(name)
        except OSError as error:
            raise BadInput(f'link: {link}: {error.strerror}. Choose another path, or remove what is there.') from None
        try:
            yield _Port(terminal, name)
        finally:
            link.unlink(missing_ok=True)
    finally:
        os.close(terminal)


@contextmanager
def _open_log(path: Path, joints: Sequence[str]) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = path.open('w', buffering=1)
    except OSError as error:
        raise BadInput(f'log: {path}: cannot write: {error.strerror}. Choose another file.') from None
    try:
        _write_row(rows, ['time', *joints, 'effort'])
        yield rows
    finally:
        with suppress(OSError):  # A full disk has been reported already.
            rows.close()


def _write_row(rows: TextIO, cells: Sequence[str]) -> None:
    try:
        rows.write(','.join(cells) + '\n')
    except OSError as error:
        raise JobFailed(f'log: {rows.name}: cannot write: {error.strerror}.') from None
