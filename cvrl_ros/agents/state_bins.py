"""Turns joint angles into a row of the value table."""

import math
from typing import Any

from cvrl_ros.agents.table_settings import MOST_EDGES, QSettings
from cvrl_ros.compiled import inlined

BIN_FIELDS = [
    ('angle_edges', 'f8', (MOST_EDGES,)),  # in turns
    ('change_edges', 'f8', (MOST_EDGES,)),
    ('angle_edge_count', 'i8'),
    ('change_edge_count', 'i8'),
    ('turn_offset', 'f8'),
]


def configure_bins(mind: Any, settings: QSettings) -> int:
    """Returns the number of states."""
    angles, changes = len(settings.angle_edges), len(settings.change_edges)
    mind['angle_edges'][:angles] = [percent / 100 for percent in settings.angle_edges]
    mind['change_edges'][:changes] = settings.change_edges
    mind['angle_edge_count'], mind['change_edge_count'] = angles, changes
    mind['turn_offset'] = 0.5 if settings.turn_starts == 'inverted' else 0.0
    return ((angles + 1) * (changes + 1)) ** 2


@inlined
def _refine(state: int, value: float, edges: Any, count: int) -> int:
    state *= count + 1
    for index in range(count):
        state += value >= edges[index]
    return state


@inlined
def state_of(mind: Any) -> int:
    state = 0
    for joint in range(2):
        turns = mind.angles[joint] * (0.5 / math.pi) + mind.turn_offset
        state = _refine(state, turns - math.floor(turns), mind.angle_edges, mind.angle_edge_count)
        state = _refine(state, mind.changes[joint], mind.change_edges, mind.change_edge_count)
    return state
