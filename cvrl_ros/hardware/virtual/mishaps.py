"""The faults that the virtual devices can play."""

import math
from collections.abc import Iterable
from enum import StrEnum, auto

from cvrl_ros.errors import BadInput


class Mishap(StrEnum):
    EMERGENCY_STOP = auto()
    END_SWITCH = auto()
    LOST_COUNTS = auto()
    REBOOT = auto()
    HANG = auto()
    UNPLUG = auto()
    NOISE = auto()
    JAM = auto()
    PUSH = auto()
    FROZEN_ENCODER = auto()
    FROZEN_PASSIVE_ENCODER = auto()
    REVERSED_MOTOR = auto()
    WRONG_BAUD = auto()
    WRONG_VERSION = auto()
    OVERHEAT = auto()
    LOW_VOLTAGE = auto()
    LOST_BUS = auto()
    ABSENT_SERVO = auto()
    DERATING = auto()
    DEFAULT_BOUNDS = auto()
    HOLDING_TIMEOUT = auto()
    NO_WATCHDOG = auto()
    SLOW_WATCHDOG = auto()
    REMEMBERED_COMMAND = auto()
    OTHER_RANGES = auto()
    OLD_FIRMWARE = auto()


_OF_SERVOS = Mishap.OVERHEAT, Mishap.LOW_VOLTAGE, Mishap.LOST_BUS, Mishap.ABSENT_SERVO
_OWN = {
    'moteus': (*_OF_SERVOS, Mishap.DERATING, Mishap.DEFAULT_BOUNDS, Mishap.HOLDING_TIMEOUT),
    'cubemars': (
        *_OF_SERVOS,
        Mishap.NO_WATCHDOG,
        Mishap.SLOW_WATCHDOG,
        Mishap.REMEMBERED_COMMAND,
        Mishap.OTHER_RANGES,
        Mishap.OLD_FIRMWARE,
    ),
}
"""Every drive has the others."""


def check_mishaps(mishaps: Iterable[Mishap], drive: str) -> None:
    for mishap in mishaps:
        owners = [name for name, own in _OWN.items() if mishap in own]
        if owners and drive not in owners:
            raise BadInput(f'fault: `{mishap}` is for {" and ".join(owners)}, and the drive of this rig is {drive}.')


def parse_mishap(text: str) -> tuple[Mishap, float | None]:
    """`NAME` is there from power-up. `NAME@SECONDS` comes that long after the board is first armed."""
    name, timed, when = text.partition('@')
    try:
        mishap, seconds = Mishap(name), float(when) if timed else None
        if seconds is None or 0 <= seconds < math.inf:
            return mishap, seconds
    except ValueError:
        pass
    raise BadInput(f'fault: write NAME or NAME@SECONDS, not `{text}`. The names are: {", ".join(Mishap)}.')
