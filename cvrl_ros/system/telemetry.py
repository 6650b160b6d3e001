"""What a program shows to the live view: a description, a status and a ring of rows, in a file in memory.

A write is a store into memory. It makes no system call and never waits, so no viewer can hold up control, and a viewer
can come at any time. The writer holds a lock on the file for as long as it lives.
"""

import fcntl
import json
import mmap
import os
import tempfile
import time
from array import array
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from cvrl_ros.errors import JobFailed
from cvrl_ros.system.stop_switch import is_held, private_folder

AUDIENCE_VARIABLE = 'CVRL_AUDIENCE'
"""Names the viewer that was started for this program, and for its children."""
WIDTH = 9
_ROWS = 4096
_ROW_COUNT, _PUSH_COUNT, _PUSH_DIRECTION, _FIRST_ROW = range(4)
_STATUS_START = 8 * (_FIRST_ROW + WIDTH * _ROWS)
_STATUS_BYTES = 2**14
_DESCRIPTION_START = _STATUS_START + _STATUS_BYTES
_LONGEST_TEXT = 1000


def audience() -> str:
    return os.environ.get(AUDIENCE_VARIABLE, '')


def ros_domain() -> str:
    return os.environ.get('ROS_DOMAIN_ID', '').strip().lstrip('0')


def telemetry_files() -> list[Path]:
    return list(_folder().glob('*.telemetry'))


def _folder() -> Path:
    return private_folder(Path(f'/dev/shm/cvrl_ros-{os.getuid()}-telemetry'))


def remove_abandoned() -> None:
    for path in telemetry_files():
        with suppress(FileNotFoundError), path.open('rb') as file:
            if not is_held(file):
                path.unlink()


class TelemetryWriter:
    """If there is no room for its file, it writes where nobody looks: the run matters more than its picture."""

    def __init__(self, role: str, namespace: str = '', **description: Any) -> None:
        self._opened = ExitStack()
        self.row_count = 0
        self._pushes = 0.0
        group = audience() or namespace or str(os.getpid())
        origin = {'role': role, 'namespace': namespace, 'group': group, 'domain': ros_domain(), 'since': time.time()}
        content = bytes(_DESCRIPTION_START) + json.dumps(origin | description).encode()
        try:
            self._memory = self._publish(content)
        except (OSError, JobFailed):
            self._memory = mmap.mmap(-1, len(content))
        self._numbers = memoryview(self._memory)[:_STATUS_START].cast('d')

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def append(self, row: Sequence[float]) -> None:
        start = _FIRST_ROW + WIDTH * (self.row_count % _ROWS)
        self._numbers[start : start + len(row)] = array('d', row)
        self.row_count += 1
        self._numbers[_ROW_COUNT] = float(self.row_count)

    def tell(self, **status: str) -> None:
        content = json.dumps({key: text[:_LONGEST_TEXT] for key, text in status.items()}).encode() + b'\0'
        self._memory[_STATUS_START : _STATUS_START + len(content)] = content

    def take_push(self) -> float:
        """The direction of a push that a viewer has asked for since the last call, or 0. Only simulations call it."""
        if self._numbers[_PUSH_COUNT] == self._pushes:
            return 0.0
        self._pushes = self._numbers[_PUSH_COUNT]
        return self._numbers[_PUSH_DIRECTION]

    def close(self) -> None:
        self._opened.close()

    def _publish(self, content: bytes) -> mmap.mmap:
        remove_abandoned()
        with ExitStack() as opened:
            handle, draft = tempfile.mkstemp(dir=_folder())
            opened.callback(Path(draft).unlink, missing_ok=True)
            file = opened.enter_context(open(handle, 'r+b'))
            fcntl.flock(file, fcntl.LOCK_EX)
            opened.callback(fcntl.flock, file, fcntl.LOCK_UN)  # The map would keep the lock.
            file.write(content)  # Every page exists from now on, so a store cannot fail.
            file.flush()
            memory = mmap.mmap(handle, 0)
            path = Path(draft).rename(f'{draft}.telemetry')
            if not audience():  # A viewer of our own removes it, so that it cannot miss a short run.
                opened.callback(path.unlink, missing_ok=True)
            self._opened = opened.pop_all()
        return memory


class TelemetryReader:
    def __init__(self, path: Path) -> None:
        with ExitStack() as opened:
            self._file: BinaryIO = opened.enter_context(path.open('r+b'))
            self._memory = opened.enter_context(mmap.mmap(self._file.fileno(), 0))
            self._numbers = opened.enter_context(memoryview(self._memory)[:_STATUS_START].cast('d'))
            self.description: dict[str, Any] = json.loads(self._memory[_DESCRIPTION_START:])
            self._opened = opened.pop_all()
        self.role: str = self.description['role']
        self.group: str = self.description['group']
        """The same for the programs of one run."""
        self.since: float = self.description['since']
        self._status: dict[str, str] = {}

    @property
    def alive(self) -> bool:
        return is_held(self._file)

    @property
    def row_count(self) -> int:
        return int(self._numbers[_ROW_COUNT])

    def rows(self, first: int, stop: int) -> array:
        """`WIDTH` numbers for each, without those that the ring has lost."""
        first = max(first, stop - _ROWS)
        numbers = array('d')
        while len(numbers) < WIDTH * (stop - first):
            place = (WIDTH * first + len(numbers)) % (WIDTH * _ROWS)
            length = min(WIDTH * (stop - first) - len(numbers), WIDTH * _ROWS - place)
            numbers.frombytes(self._numbers[_FIRST_ROW + place :][:length].tobytes())
        overwritten = self.row_count + 1 - _ROWS - first
        return numbers[WIDTH * max(overwritten, 0) :]

    def status(self) -> dict[str, str]:
        end = self._memory.find(b'\0', _STATUS_START)
        with suppress(ValueError):  # It is being written, or has not been yet.
            self._status = json.loads(self._memory[_STATUS_START:end])
        return self._status

    def push(self, direction: float) -> None:
        self._numbers[_PUSH_DIRECTION] = direction
        self._numbers[_PUSH_COUNT] += 1

    def close(self) -> None:
        self._opened.close()
