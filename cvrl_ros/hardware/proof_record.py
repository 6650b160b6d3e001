"""Remembers on which ports `cvrl check --arm` has proven a motor's watchdog.

Such a motor has no serial number, so a record only permits arming. Each new connection repeats the proof.
"""

import hashlib
import os
import shlex
from contextlib import suppress
from pathlib import Path

from cvrl_ros.hardware.port import names_of
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.storage.files import write_atomically


class ProofRecord:
    def __init__(self, port: str, rig: Rig) -> None:
        assert rig.hardware and rig.hardware.servos
        servo_id = rig.hardware.servos[rig.joint_names[rig.driven_index]].id
        folder = Path(os.environ.get('XDG_STATE_HOME') or Path.home() / '.local/state', 'cvrl_ros', 'proven_watchdogs')
        keys = (f'{rig.hardware.drive} {servo_id} {name}' for name in names_of(port))
        self._paths = [folder / hashlib.sha256(os.fsencode(key)).hexdigest() for key in keys]
        self.found = any(map(os.path.exists, self._paths))
        self.advice = (
            f'the watchdog of servo {servo_id} is not proven, so its torque might outlast this program. '
            f'Stand clear, and run `cvrl check --rig FILE --port {shlex.quote(port)} --no-by-hand --arm`'
        )

    def write(self) -> None:
        for path in self._paths:
            write_atomically(path, b'')
        self.found = True

    def erase(self) -> None:
        self.found = False
        for path in self._paths:
            with suppress(OSError):
                path.unlink()
