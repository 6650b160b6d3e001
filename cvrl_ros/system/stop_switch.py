"""How `cvrl stop` reaches every program of this user that drives a rig, whatever its ROS settings, if it has any.

Each such program keeps a locked file in one folder. To stop it is to delete that file, so a program that is frozen
finds the request when it wakes. It answers by unlocking the file once its motor is off.
"""

import fcntl
import json
import os
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from enum import StrEnum, auto
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cvrl_ros.errors import JobFailed

FOLDER_VARIABLE = 'CVRL_STOP_FOLDER'
"""Gives tests a folder of their own, so that they never stop the user's rig."""
_LAST_STOP = 'last_stop'
_HEARD = b'\n'
_START_TIME_FIELD = 19
_CLOCK_GRAIN_SECONDS = 0.02
# Twice what a drive's watchdog needs, for a program that cannot feed it without first seeing the request.
_WATCHDOG_SECONDS = 0.2
_CONFIRMING_SECONDS = 1.0


class Holder(NamedTuple):
    rig: str
    pid: int
    port: str = ''
    """Empty for a simulation."""
    namespace: str = ''
    """Empty for a program that is no node."""
    has_watchdog: bool = True
    """Whether the motor goes off by itself if this program is frozen or killed."""


class Outcome(StrEnum):
    CONFIRMED = auto()
    TIMED_OUT = auto()
    """Its program is held up, so the drive's watchdog has cut the motor."""
    UNCONFIRMED = auto()


def private_folder(path: Path) -> Path:
    """Makes a folder of this user's, in a place where others can make folders too."""
    try:
        path.mkdir(mode=0o700, exist_ok=True)
        status = path.lstat()
    except OSError as error:
        raise JobFailed(f'{path}: cannot be made: {error.strerror}.') from None
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise JobFailed(f'{path}: is not a folder of yours. Have it removed.')
    return path


def _folder() -> Path:
    # Not under TMPDIR, HOME or XDG_RUNTIME_DIR, which differ between a terminal, cron and a service.
    return private_folder(Path(os.environ.get(FOLDER_VARIABLE) or f'/tmp/cvrl_ros-{os.getuid()}'))


def stopped_since_start(pid: int) -> bool:
    """Whether `cvrl stop` has run in this process's life. A run that was still starting then must not arm."""
    try:
        stopped_at = (_folder() / _LAST_STOP).stat().st_mtime
        after_name = Path(f'/proc/{pid}/stat').read_bytes().rpartition(b')')[2].split()
    except FileNotFoundError:
        return False
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(after_name[_START_TIME_FIELD]) / os.sysconf('SC_CLK_TCK')
    # A computer without a battery for its clock can wake before the last stop.
    return 0 <= time.time() - stopped_at < age - _CLOCK_GRAIN_SECONDS


class StopSwitch:
    """Held for as long as a program may drive a rig."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder
        self._file: int = -1
        self.pressed: bool = False
        self._register()

    def newly_pressed(self) -> bool:
        """True once for each request, until `confirm`."""
        if self.pressed or os.access(self._path, os.F_OK):
            return False
        self.pressed = True
        with suppress(OSError):
            os.write(self._file, _HEARD)
        return True

    def confirm(self) -> None:
        """The motor is off. From now on the next request can come."""
        answered = self._file
        self._register()
        _release(answered)

    def close(self) -> None:
        if self._file >= 0:
            self._path.unlink(missing_ok=True)
            _release(self._file)
            self._file, self.pressed = -1, True

    def _register(self) -> None:
        folder = _folder()
        try:
            file, draft = tempfile.mkstemp(dir=folder)
            fcntl.flock(file, fcntl.LOCK_EX)
            os.write(file, json.dumps(self._holder).encode())
            self._path = Path(draft).rename(f'{draft}.rig')
        except OSError as error:
            raise JobFailed(f'{folder}: cannot write: {error.strerror}. `cvrl stop` needs that folder.') from None
        self._file = file
        self.pressed = False


def _release(file: int) -> None:
    fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if a child has inherited the file.
    os.close(file)


def press_switches(wanted: Callable[[Holder], bool]) -> dict[Holder, Outcome]:
    folder = _folder()
    with suppress(OSError):  # A full disk must not keep a motor on.
        (folder / _LAST_STOP).touch()
    with ExitStack() as files:
        pressed: dict[Holder, BinaryIO] = {}
        abandoned: dict[Holder, Outcome] = {}
        for path in folder.glob('*.rig'):
            with suppress(FileNotFoundError):
                file = files.enter_context(path.open('rb'))
                if not is_held(file):
                    # Its program was killed, unless it has just removed the file itself.
                    path.unlink()
                    with suppress(ValueError):  # A power cut may have emptied it.
                        if not (holder := _holder_of(file)).has_watchdog:
                            abandoned[holder] = Outcome.UNCONFIRMED
                elif wanted(holder := _holder_of(file)):
                    pressed[holder] = file
                    path.unlink()
        since = time.monotonic()
        return abandoned | {holder: _await_answer(holder, file, since) for holder, file in pressed.items()}


def _holder_of(file: BinaryIO) -> Holder:
    return Holder(*json.loads(file.read()))


def try_stopping_real_rigs() -> dict[Holder, Outcome]:
    """A failure is left to the `press_switches` that follows, where it is reported."""
    with suppress(JobFailed):
        return press_switches(lambda holder: bool(holder.port))
    return {}


def is_held(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _await_answer(holder: Holder, file: BinaryIO, since: float) -> Outcome:
    heard = False
    while is_held(file):
        waited = time.monotonic() - since
        heard = heard or file.read() == _HEARD
        if waited > _CONFIRMING_SECONDS and (heard or not holder.has_watchdog):
            return Outcome.UNCONFIRMED
        if waited > _WATCHDOG_SECONDS and holder.has_watchdog and not heard:
            return Outcome.TIMED_OUT
        time.sleep(0.002)
    return Outcome.CONFIRMED
