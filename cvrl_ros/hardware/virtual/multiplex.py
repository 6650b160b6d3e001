"""The servo's side of moteus's frames. It shares no code with mjbots' library, so each can test the other."""

import io
import math
import struct
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

INT32 = 2
FLOAT = 3
_NUMBERS = [struct.Struct(f'<{letter}') for letter in 'bhif']
_MOST_FLOAT = 3.4e38
_UNKNOWN_REGISTER = 1

Scale = tuple[float, float, float]
"""What one step stands for, as an int8, an int16 and an int32."""


class Opcode(IntEnum):
    WRITE = 0x00
    READ = 0x10
    REPLY = 0x20
    WRITE_ERROR = 0x30
    READ_ERROR = 0x31
    TO_CONSOLE = 0x40
    FROM_CONSOLE = 0x41
    POLL_CONSOLE = 0x42
    FROM_CONSOLE_NUMBERED = 0x43
    POLL_CONSOLE_NUMBERED = 0x44
    PADDING = 0x50


class Write(NamedTuple):
    register: int
    kind: int
    number: float


class Read(NamedTuple):
    registers: range
    kind: int
    header: bytes
    """That of the reply."""


class Console(NamedTuple):
    said: bytes
    wanted: int
    numbered: bool = False


@lru_cache(maxsize=64)
def subframes(data: bytes) -> tuple[Write | Read | Console, ...]:
    """As far as the frame makes sense."""
    parts = []
    try:
        for part in _parts(io.BytesIO(data), data):
            parts.append(part)
    except (IndexError, struct.error):
        pass
    return tuple(parts)


def _parts(stream: io.BytesIO, data: bytes) -> Iterator[Write | Read | Console]:
    while (start := stream.tell()) < len(data):
        opcode = _read_varint(stream)
        if opcode < Opcode.REPLY:
            kind = opcode >> 2 & 3
            count = opcode & 3 or _read_varint(stream)
            first = _read_varint(stream)
            if opcode >= Opcode.READ:
                header = bytes([opcode - Opcode.READ + Opcode.REPLY]) + data[start + 1 : stream.tell()]
                yield Read(range(first, first + count), kind, header)
                continue
            for register in range(first, first + count):
                yield Write(register, kind, *_NUMBERS[kind].unpack(stream.read(_NUMBERS[kind].size)))
        elif opcode in (Opcode.TO_CONSOLE, Opcode.POLL_CONSOLE, Opcode.POLL_CONSOLE_NUMBERED):
            if _read_varint(stream) != 1:
                return
            numbered = opcode == Opcode.POLL_CONSOLE_NUMBERED
            stream.read(numbered)
            size = _read_varint(stream)
            yield Console(stream.read(size), 0) if opcode == Opcode.TO_CONSOLE else Console(b'', size, numbered)
        elif opcode != Opcode.PADDING:
            return


def _read_varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else byte - 0x80 + (_read_varint(stream) << 7)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def error_subframe(opcode: Opcode, register: int, code: int = _UNKNOWN_REGISTER) -> bytes:
    return bytes([opcode]) + _varint(register) + _varint(code)


def value_of(write: Write, scale: Scale | None) -> float:
    """The lowest integer stands for NaN."""
    if scale is None or write.kind == FLOAT:
        return write.number
    return math.nan if write.number == -_half_span(write.kind) else write.number * scale[write.kind]


def packed(value: float, kind: int, scale: Scale | None) -> bytes:
    """A quantity saturates, and a count wraps."""
    if kind == FLOAT:
        return _NUMBERS[kind].pack(value if abs(value) < _MOST_FLOAT else math.nan)
    half = _half_span(kind)
    if not math.isfinite(value):
        number = -half
    elif scale is None:
        number = (int(value) + half) % (2 * half) - half
    else:
        number = int(min(max(value / scale[kind], 1 - half), half - 1))
    return _NUMBERS[kind].pack(number)


def _half_span(kind: int) -> int:
    return 1 << (8 * _NUMBERS[kind].size - 1)
