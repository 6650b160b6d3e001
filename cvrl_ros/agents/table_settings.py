"""Settings and presets of Q̇-learning and its baselines."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from cvrl_ros.agents.base import AgentSettings
from cvrl_ros.rigs.joints import NonNegative, Positive, Signed
from cvrl_ros.rigs.schema import Rig

MOST_EDGES = 20
MOST_TRACE = 63


def _check_edges(edges: tuple[float, ...]) -> tuple[float, ...]:
    if len(edges) > MOST_EDGES or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(f'list at most {MOST_EDGES} numbers, in rising order')
    return edges


Percent = Annotated[float, Field(gt=0, lt=100)]


class QSettings(AgentSettings):
    alpha: Annotated[float, Field(gt=0, le=1)]
    gamma: Annotated[float, Field(ge=0, le=1)]
    temperature: Positive
    angle_edges: Annotated[tuple[Percent, ...], AfterValidator(_check_edges)]
    """Bin edges for each joint's angle, in per cent of a turn."""
    turn_starts: Literal['hanging', 'inverted'] = 'hanging'
    """Where that turn is measured from: [0, 2π) or [−π, π)."""
    change_edges: Annotated[tuple[Signed, ...], AfterValidator(_check_edges)] = ()
    """Bin edges for each angle's change over the last period, in radians."""
    work_reward: NonNegative = 0.0
    """Extra reward for each joule of the motor's work."""
    limit_penalty: NonNegative = 0.0
    """Taken from the reward when a soft limit ends the episode."""


class QdotSettings(QSettings):
    beta_degrees: Annotated[float, Field(ge=-180, le=180)]
    """The phase that a value turns by for each step back from the reward."""
    trace: Annotated[int, Field(ge=0, le=MOST_TRACE)]
    """The paper's Ne: how many earlier pairs each update also reaches."""


_PAPER_EDGES = (1, 5, 10, 30, 50, 70, 90, 95, 99)


def qdot_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    return {
        'tuned': {
            'episodes': 60, 'alpha': 0.046, 'gamma': 0.3, 'temperature': 0.2, 'beta_degrees': 30, 'trace': 0,
            'angle_edges': (50,), 'change_edges': (0,), 'work_reward': 4.4,
        },
        'paper': {
            'episodes': 500, 'alpha': 0.25, 'gamma': 0.9, 'temperature': 0.4, 'beta_degrees': 1, 'trace': 6,
            'angle_edges': _PAPER_EDGES,
        },
        'memoryless': {
            'episodes': 500, 'alpha': 0.007, 'gamma': 0.8, 'temperature': 50, 'beta_degrees': 10, 'trace': 0,
            'angle_edges': _PAPER_EDGES, 'work_reward': 66,
        },
    }  # fmt: skip


def q_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    """The same observations and rewards as Q̇-learning's presets, with real values."""
    presets = {
        name: {key: value for key, value in settings.items() if key in QSettings.model_fields}
        for name, settings in qdot_presets(rig).items()
    }
    return {'tuned': presets['tuned'], 'paper': presets['paper'] | {'temperature': 0.1}}


def rule_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    return {'tuned': {'episodes': 60}, 'paper': {'episodes': 500}}
