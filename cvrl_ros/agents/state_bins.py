"""The paper's state: a bin for each joint's angle."""

import math
from typing import Any

from cvrl_ros.agents.table_settings import MOST_EDGES, QSettings
from cvrl_ros.compiled import inlined

BIN_FIELDS = [('bins', 'i8'), ('turn_offset', 'f8'), ('edges', 'f8', (MOST_EDGES,))]  # edges are in turns


def configure_bins(mind: Any, settings: QSettings) -> int:
    """Returns the number of rows."""
    edges = [percent / 100 for percent in settings.angle_edges]
    mind['bins'], mind['edges'] = len(edges) + 1, edges + [math.inf] * (MOST_EDGES - len(edges))
    mind['turn_offset'] = 0.5 if settings.turn_starts == 'inverted' else 0.0
    return (len(edges) + 1) ** 2


@inlined
def bin_row(mind: Any) -> int:
    row = 0
    for joint in range(2):
        turns = mind.motion[joint] * (0.5 / math.pi) + mind.turn_offset
        turns -= math.floor(turns)
        row *= mind.bins
        for index in range(MOST_EDGES):
            row += turns >= mind.edges[index]
    return row
