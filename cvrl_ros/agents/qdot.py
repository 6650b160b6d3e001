"""Q̇-learning: a table of complex values, and a complex reference I that carries the context.

Plain Q-learning is the case where β is 1, there is no trace, and I stays at 1.
"""

import cmath
import math
from typing import Any

from cvrl_ros.agents.table_settings import MOST_TRACE
from cvrl_ros.compiled import inlined
from cvrl_ros.rigs.random_streams import uniform
from cvrl_ros.rigs.schema import MOST_EFFORTS

_RING = MOST_TRACE + 1
QDOT_FIELDS = [
    ('alpha', 'f8'),
    ('gamma', 'f8'),
    ('temperature', 'f8'),
    ('beta', 'c16'),
    ('trace', 'i8'),
    ('tracks_context', 'i8'),
    ('reference', 'c16'),
    ('pairs', 'i8'),  # chosen so far in this episode
    ('recent', 'i4', (_RING, 2)),  # a ring of (state, action)
    ('weights', 'f8', (MOST_EFFORTS,)),
]
# Below this, exp() adds nothing to a sum that already holds 1.
_NEGLIGIBLE_EXPONENT = -37.0


def rotation(degrees: float) -> complex:
    return cmath.rect(1.0, math.radians(degrees))


@inlined
def _in_context(value: complex, reference: complex) -> float:
    """Re(Q·conj(I))"""
    return value.real * reference.real + value.imag * reference.imag


@inlined
def _best_in_context(table: Any, state: int, reference: complex) -> complex:
    best = table[state, 0]
    for action in range(1, table.shape[1]):
        if _in_context(table[state, action], reference) > _in_context(best, reference):
            best = table[state, action]
    return best


@inlined
def _follow(mind: Any, value: complex) -> None:
    """I = Q/β"""
    if mind.tracks_context:
        mind.reference = value * mind.beta.conjugate()


@inlined
def start_context(mind: Any, table: Any, state: int) -> None:
    largest = 0j
    for action in range(table.shape[1]):
        if _in_context(table[state, action], table[state, action]) > _in_context(largest, largest):
            largest = table[state, action]
    mind.reference = largest if mind.tracks_context else 1.0
    mind.pairs = 0


@inlined
def choose(mind: Any, table: Any, state: int) -> int:
    """Boltzmann while learning; otherwise the best action, with ties drawn evenly."""
    best = _in_context(_best_in_context(table, state, mind.reference), mind.reference)
    total = 0.0
    for action in range(table.shape[1]):
        gap = _in_context(table[state, action], mind.reference) - best
        if gap == 0:
            total += 1.0
        elif mind.learning and gap > _NEGLIGIBLE_EXPONENT * mind.temperature:
            total += math.exp(gap / mind.temperature)
        mind.weights[action] = total
    draw = uniform(mind.stream, 0) * total
    chosen = 0
    for action in range(table.shape[1] - 1):
        chosen += draw >= mind.weights[action]
    mind.recent[mind.pairs % _RING, 0], mind.recent[mind.pairs % _RING, 1] = state, chosen
    mind.pairs += 1
    return chosen


@inlined
def update(mind: Any, table: Any, reward: float, next_state: int, terminal: bool) -> None:
    """Q[s_k, a_k] += α·((r + γ·Qmax)·β^(k+1) − Q[s_k, a_k]), for the newest pairs k = 0 … Ne."""
    newest = (mind.pairs - 1) % _RING
    latest = mind.recent[newest, 0], mind.recent[newest, 1]
    _follow(mind, table[latest])
    if not mind.learning:
        return
    q_max = 0j if terminal else _best_in_context(table, next_state, mind.reference)
    target = complex(reward + mind.gamma * q_max.real, mind.gamma * q_max.imag)
    for k in range(min(mind.trace + 1, mind.pairs)):
        pair = mind.recent[(newest - k) % _RING, 0], mind.recent[(newest - k) % _RING, 1]
        target *= mind.beta
        error = target - table[pair]
        table[pair] += complex(mind.alpha * error.real, mind.alpha * error.imag)
    _follow(mind, table[latest])
