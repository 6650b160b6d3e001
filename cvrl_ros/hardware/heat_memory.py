"""Keeps a motor's heat estimate from one driver to the next, so that retrying cannot cook the motor."""

import hashlib
import os
import struct
import time
from contextlib import suppress
from pathlib import Path

from cvrl_ros.control.motor_heat import MotorHeat
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.port import names_of
from cvrl_ros.system.stop_switch import private_folder

_RECORD = struct.Struct('dd')  # the mean squared current, and when it held
_FORGOTTEN_SECONDS = 24 * 3600


class HeatMemory:
    """Its files are in memory, where a write never waits for a disk, and where they end with the monotonic clock."""

    def __init__(self, port: str, heat: MotorHeat) -> None:
        """Gives `heat` what is left of the last driver's."""
        self._heat = heat
        folder = private_folder(Path(f'/dev/shm/cvrl_ros-{os.getuid()}'))
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _FORGOTTEN_SECONDS:
                    path.unlink()
        self._paths = [folder / hashlib.sha256(os.fsencode(name)).hexdigest() for name in names_of(port)]
        self._files: list[int] = []
        heat.mean_squared_current = max(map(self._recall, self._paths))

    def save(self) -> None:
        """Call on each frame, as a driver may be killed at any. Only the holder of the port may call it."""
        record = _RECORD.pack(self._heat.mean_squared_current, time.monotonic())
        try:
            self._files = self._files or [os.open(path, os.O_WRONLY | os.O_CREAT, 0o600) for path in self._paths]
            for file in self._files:
                os.pwrite(file, record, 0)
        except OSError as error:
            raise JobFailed(f"{self._paths[0].parent}: cannot keep the motor's heat: {error.strerror}.") from None

    def close(self) -> None:
        while self._files:
            os.close(self._files.pop())

    def _recall(self, path: Path) -> float:
        try:
            self._heat.mean_squared_current, saved_at = _RECORD.unpack(path.read_bytes())
        except (FileNotFoundError, struct.error):
            return 0.0
        self._heat.cool(max(time.monotonic() - saved_at, 0.0))
        return self._heat.mean_squared_current
