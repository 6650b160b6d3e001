"""The frames of CubeMars' MIT mode, as the host makes and reads them."""

import math
from typing import NamedTuple

from cvrl_ros.rigs.servos import MitRanges

ENABLE = bytes.fromhex('fffffffffffffffc')
DISABLE = bytes.fromhex('fffffffffffffffd')
ENCODER_ERROR = 5
_TOP_POSITION = 2**16 - 1
_TOP = 2**12 - 1
_NO_POSITION_CONTROL = 0x7FFF_7FF_000_000_000  # mid-range position and speed, and no gains
_MEANINGS = {
    1: 'over temperature; let it cool',
    2: 'over current',
    3: 'over voltage, as happens if the supply cannot take back what braking gives',
    4: 'under voltage: the supply is too low',
    5: 'its encoder has a fault',
    6: 'its transistors are over temperature or its phase currents are unbalanced, depending on its firmware',
    7: 'it has stalled',
}


class Reply(NamedTuple):
    position: float
    speed: float
    torque: float
    error: int
    """Always 0 from older firmware."""


def position_step(ranges: MitRanges) -> float:
    return 2 * ranges.position_range / _TOP_POSITION


def torque_step(ranges: MitRanges) -> float:
    return 2 * ranges.torque_range / _TOP


def torque_command(torque: float, ranges: MitRanges) -> bytes:
    """Rounded towards zero. No code stands for zero itself, which gets half a step backwards."""
    code = _TOP / 2 + torque / torque_step(ranges)
    whole = math.ceil(code) if torque < 0 else math.floor(code)
    return (_NO_POSITION_CONTROL | min(max(whole, 0), _TOP)).to_bytes(8)


def read_reply(data: bytes, ranges: MitRanges) -> Reply:
    """The first byte is the motor's id."""
    speed, torque = divmod(int.from_bytes(data[3:6]), 2**12)
    return Reply(
        (2 * int.from_bytes(data[1:3]) / _TOP_POSITION - 1) * ranges.position_range,
        (2 * speed / _TOP - 1) * ranges.speed_range,
        (2 * torque / _TOP - 1) * ranges.torque_range,
        data[7] if len(data) > 7 else 0,
    )


def describe_error(code: int) -> str:
    return f'error {code}: {_MEANINGS.get(code, "see the manual of the motor")}'
