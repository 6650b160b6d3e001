"""What the plant tells the agent once a period."""

import re
from typing import NamedTuple

_LABEL = re.compile(r'(\d{1,18})/(\d{1,18})(/limit)?')


class Place(NamedTuple):
    """Where an observation stands in the run. It travels with the data, as DDS keeps no order between topics."""

    episode: int
    step: int
    limited: bool = False
    """The rig passed a soft limit, which ends the episode."""


class Observation(NamedTuple):
    stamp_ns: int
    place: Place | None
    """None while the plant is disarmed or settling."""
    reading: list[float]
    """Positions, then velocities if the rig senses them."""


def format_place(place: Place | None) -> str:
    """The text of a header's `frame_id`."""
    return '' if place is None else f'{place.episode}/{place.step}{"/limit" * place.limited}'


def parse_place(frame_id: str) -> Place | None:
    match = _LABEL.fullmatch(frame_id)
    return Place(int(match[1]), int(match[2]), bool(match[3])) if match else None
