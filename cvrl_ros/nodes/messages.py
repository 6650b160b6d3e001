"""Filling and reading the standard messages."""

from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from cvrl_ros.control.observation import Place, format_place


def set_header(message: Any, stamp_ns: int, place: Place | None = None) -> None:
    header = message.header
    header.stamp.sec, header.stamp.nanosec = divmod(stamp_ns, 10**9)
    header.frame_id = format_place(place)


def stamp_of(message: Any) -> int:
    stamp = message.header.stamp
    return stamp.sec * 10**9 + stamp.nanosec


def status_message(name: str, level: bytes, text: str, values: Mapping[str, object]) -> Any:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    status = DiagnosticStatus(name=name, level=level, message=text, values=pairs)
    return DiagnosticArray(status=[status])


def status_values(message: Any, name: str) -> dict[str, str]:
    """Empty if the message has no such status: other nodes publish diagnostics too."""
    return {pair.key: pair.value for status in message.status if status.name == name for pair in status.values}
