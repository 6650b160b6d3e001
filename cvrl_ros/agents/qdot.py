"""Q̇-learning: a table of complex values, and a complex reference I that carries the context.

A state is one row of the table in each tiling, and a value is the sum over those rows; the paper has one tiling.
Plain Q-learning is the case where β is 1, there is no trace, and I stays at 1.

`size` is (tilings, actions). It is an argument so that a caller can make it a constant, which unrolls the loops.
"""

import math
from typing import Any

import numpy as np

from cvrl_ros.agents.table_settings import MOST_REPLAY, MOST_TILINGS, MOST_TRACE, QdotSettings, QSettings
from cvrl_ros.compiled import inlined
from cvrl_ros.rigs.random_streams import uniform
from cvrl_ros.rigs.schema import MOST_EFFORTS

RING = MOST_REPLAY + MOST_TRACE + 2
QDOT_FIELDS = [
    *((name, 'f8') for name in ('rate', 'sharing', 'gamma', 'coldness', 'context')),
    ('reference', 'c16'),
    ('trace', 'i8'),
    ('steps', 'i8'),  # taken in this episode, which is also the number of the present state
    ('turns', 'c16', (MOST_TRACE + 1,)),  # β, β², …
    ('weights', 'f8', (MOST_EFFORTS,)),
    # Rings over the latest steps.
    ('actions', 'u1', (RING,)),
    ('rewards', 'f8', (RING,)),
    ('rows', 'u4', (RING * MOST_TILINGS,)),
]
# Below this, exp() adds nothing to a sum that already holds 1.
_NEGLIGIBLE_EXPONENT = -37.0

Size = tuple[int, int]


def configure_rule(mind: Any, settings: QSettings) -> None:
    mind['gamma'], mind['sharing'], mind['turns'] = settings.gamma, settings.sharing, 1
    if isinstance(settings, QdotSettings):
        mind['trace'], mind['context'] = settings.trace, settings.context
        mind['turns'] = np.exp(1j * math.radians(settings.beta_degrees) * np.arange(1, MOST_TRACE + 2))


@inlined
def slot(step: int) -> np.uint64:
    """Unsigned, so that indexing needs no check for a negative number."""
    return np.uint64(step) % np.uint64(RING)


@inlined
def row_slot(step: int, tiling: int, tilings: int) -> np.uint64:
    return slot(step) * np.uint64(tilings) + np.uint64(tiling)


@inlined
def value(mind: Any, table: Any, size: Size, step: int, action: Any) -> complex:
    total = table[mind.rows[row_slot(step, 0, size[0])], np.uint64(action)]
    for tiling in range(1, size[0]):
        total += table[mind.rows[row_slot(step, tiling, size[0])], np.uint64(action)]
    return total


@inlined
def _scaled(number: complex, factor: float) -> complex:
    return complex(factor * number.real, factor * number.imag)


@inlined
def _in_context(number: complex, reference: complex) -> float:
    """Re(Q·conj(I))"""
    return number.real * reference.real + number.imag * reference.imag


@inlined
def _point_reference(mind: Any, towards: complex) -> None:
    mind.reference = complex(1.0 - mind.context + mind.context * towards.real, mind.context * towards.imag)


@inlined
def follow(mind: Any, table: Any, size: Size, step: int) -> None:
    """I = Q[s, a]/β"""
    _point_reference(mind, value(mind, table, size, step, mind.actions[slot(step)]) * mind.turns[0].conjugate())


@inlined
def start_context(mind: Any, table: Any, size: Size) -> None:
    largest = 0j
    for action in range(size[1]):
        candidate = value(mind, table, size, 0, action)
        if _in_context(candidate, candidate) > _in_context(largest, largest):
            largest = candidate
    _point_reference(mind, largest)


@inlined
def choose(mind: Any, table: Any, size: Size, exploring: bool) -> int:
    """Boltzmann while exploring; otherwise the best action, with ties drawn evenly."""
    best, total = -math.inf, 0.0
    for action in range(size[1]):
        mind.weights[action] = _in_context(value(mind, table, size, mind.steps, action), mind.reference)
        best = max(best, mind.weights[action])
    for action in range(size[1]):
        exponent = (mind.weights[action] - best) * mind.coldness
        if exponent == 0:
            total += 1.0
        elif exploring and exponent > _NEGLIGIBLE_EXPONENT:
            total += math.exp(exponent)
        mind.weights[action] = total
    draw, chosen = uniform(mind.stream, 0) * total, 0
    for action in range(size[1] - 1):
        chosen += draw >= mind.weights[action]
    mind.actions[slot(mind.steps)] = chosen
    return chosen


@inlined
def update(mind: Any, table: Any, size: Size, step: int, terminal: bool) -> None:
    """Q[s_k, a_k] += α·((r + γ·Qmax)·β^(k+1) − Q[s_k, a_k]), for the pairs k = 0 … Ne back from `step`."""
    follow(mind, table, size, step)
    q_max, best = 0j, -math.inf
    for action in range(0 if terminal else size[1]):
        candidate = value(mind, table, size, step + 1, action)
        score = _in_context(candidate, mind.reference)
        q_max, best = (candidate, score) if score > best else (q_max, best)
    target = complex(mind.rewards[slot(step)] + mind.gamma * q_max.real, mind.gamma * q_max.imag)
    rate, sharing = mind.rate, mind.sharing
    for k in range(min(mind.trace, step) + 1):
        taken = mind.actions[slot(step - k)]
        change = _scaled(target * mind.turns[np.uint64(k)] - value(mind, table, size, step - k, taken), rate)
        for tiling in range(size[0]):
            row = mind.rows[row_slot(step - k, tiling, size[0])]
            if sharing:
                for action in range(size[1]):
                    table[row, np.uint64(action)] += _scaled(change, 1.0 if action == taken else sharing)
            else:
                table[row, taken] += change
