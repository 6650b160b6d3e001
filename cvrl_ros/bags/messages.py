"""Diagnostics, strings and byte arrays as plain values."""

from dataclasses import dataclass
from functools import cache
from sys import intern
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from cvrl_ros.bags.format import DIAGNOSTIC_ARRAY, STRING


@dataclass(frozen=True, slots=True)
class Status:
    """One entry of a DiagnosticArray, with the array's header. Times are in nanoseconds."""

    receive_time: int
    stamp: int
    frame_id: str
    level: int
    name: str
    message: str
    hardware_id: str
    values: dict[str, str]


class Received[T: (str, bytes)](NamedTuple):
    receive_time: int
    data: T


@cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def decode(type_name: str, receive_time: int, data: bytes) -> list[Any]:
    """Raises rosbags' SerdeError if the bytes are not a message of that type."""
    message: Any = standard_types().deserialize_cdr(data, type_name)
    if type_name != DIAGNOSTIC_ARRAY:
        return [Received(receive_time, message.data if type_name == STRING else message.data.tobytes())]
    stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    # Names and keys repeat in every message, so equal texts share one object.
    return [
        Status(
            receive_time,
            stamp,
            message.header.frame_id,
            status.level,
            intern(status.name),
            intern(status.message),
            intern(status.hardware_id),
            {intern(pair.key): intern(pair.value) for pair in status.values},
        )
        for status in message.status
    ]
