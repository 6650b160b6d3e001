"""What a servo drive asks of a CAN adapter."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol


class CanFrame(NamedTuple):
    identifier: int
    data: bytes


class Bus(Protocol):
    """Nothing blocks, and `send` and `receive` raise `OSError` once the adapter is gone."""

    errors: int
    """How much that made no sense has come from the adapter."""

    def open(self) -> None:
        """Raises `BadInput`."""

    def send(self, frames: Iterable[CanFrame]) -> None: ...

    def receive(self) -> list[CanFrame]: ...

    def close(self) -> None: ...
