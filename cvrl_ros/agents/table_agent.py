"""Q̇-learning and its baselines behind one set of kernels, which a node runs on one lane and training on many."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from cvrl_ros.agents import qdot
from cvrl_ros.agents.base import Agent, Arrays
from cvrl_ros.agents.state_bins import BIN_FIELDS, configure_bins, state_of
from cvrl_ros.agents.table_settings import QdotSettings, QSettings
from cvrl_ros.compiled import kernel
from cvrl_ros.rigs.endings import TERMINAL, Ending
from cvrl_ros.rigs.purposes import Purpose
from cvrl_ros.rigs.random_streams import stream_for, uniform
from cvrl_ros.rigs.schema import MOST_EFFORTS, Rig

_TABLE, _RANDOM, _PUMP = range(3)
_TERMINAL = tuple(map(int, TERMINAL))
MIND = np.dtype(
    [
        ('rule', 'i8'),
        ('learning', 'i8'),
        ('seed', 'i8'),
        ('stream', 'u8', (1,)),
        ('state', 'i8'),
        ('effort', 'f8'),
        ('angles', 'f8', (2,)),
        ('changes', 'f8', (2,)),
        ('work_reward', 'f8'),
        ('limit_penalty', 'f8'),
        ('efforts', 'f8', (MOST_EFFORTS,)),
        *BIN_FIELDS,
        *qdot.QDOT_FIELDS,
    ]
)


@kernel
def begin(minds: Any, tables: Any, lane: int, reading: Any, episode: int) -> None:
    mind = minds[lane]
    mind.stream[0] = stream_for(mind.seed, Purpose.EXPLORATION.value, episode)
    for joint in range(2):
        mind.angles[joint], mind.changes[joint] = reading[joint], 0.0
    if mind.rule == _TABLE:
        mind.state = state_of(mind)
        qdot.start_context(mind, tables[lane], mind.state)


@kernel
def act(minds: Any, tables: Any, lane: int) -> float:
    mind, actions = minds[lane], tables.shape[2]
    if mind.rule == _TABLE:
        action = qdot.choose(mind, tables[lane], mind.state)
    elif mind.rule == _RANDOM:
        action = int(uniform(mind.stream, 0) * actions)
    else:
        # The pump rule: the most torque against the shoulder's last change.
        direction, action = math.copysign(1.0, -mind.changes[0]), 0
        for other in range(1, actions):
            if direction * mind.efforts[other] > direction * mind.efforts[action]:
                action = other
    mind.effort = mind.efforts[action]
    return mind.effort


@kernel
def observe(minds: Any, tables: Any, lane: int, reading: Any, reward: float, ending: int) -> None:
    mind = minds[lane]
    for joint in range(2):
        mind.angles[joint], mind.changes[joint] = reading[joint], reading[joint] - mind.angles[joint]
    if mind.rule == _TABLE:
        if ending == Ending.LIMIT.value:
            reward -= mind.limit_penalty
        else:
            reward += mind.work_reward * mind.effort * mind.changes[1]
        mind.state = state_of(mind)
        qdot.update(mind, tables[lane], reward, mind.state, ending in _TERMINAL)


class TableAgent(Agent):
    """One lane. `minds` holds its settings and what it remembers within an episode; `tables`, its values."""

    rule: ClassVar[int] = _TABLE

    def __init__(self, rig: Rig, settings: Any, seed: int, learning: bool) -> None:
        super().__init__(rig, settings, seed, learning)
        self.minds = np.zeros(1, MIND)
        mind, states = self.minds[0], 0
        mind['rule'], mind['learning'], mind['seed'], mind['beta'] = self.rule, learning, seed, 1
        mind['efforts'][: len(rig.efforts)] = rig.efforts
        if isinstance(settings, QSettings):
            states = configure_bins(mind, settings)
            for name in ('alpha', 'gamma', 'temperature', 'work_reward', 'limit_penalty'):
                mind[name] = getattr(settings, name)
        if isinstance(settings, QdotSettings):
            mind['beta'], mind['trace'] = qdot.rotation(settings.beta_degrees), settings.trace
            mind['tracks_context'] = True
        self.tables = np.zeros((1, states, len(rig.efforts)), np.complex128)

    def begin(self, reading: Sequence[float], episode: int) -> None:
        begin(self.minds, self.tables, 0, np.array(reading, np.float64), episode)

    def act(self) -> float:
        return act(self.minds, self.tables, 0)

    def observe(self, reading: Sequence[float], reward: float, ending: Ending) -> None:
        observe(self.minds, self.tables, 0, np.array(reading, np.float64), reward, int(ending))

    def action_values(self) -> Any:
        """The complex value of each effort in the present state."""
        return self.tables[0, self.minds[0]['state']].copy()

    def policy_arrays(self) -> Arrays:
        return {'values': self.tables[0].copy()}

    def restore(self, arrays: Arrays) -> None:
        if 'values' not in arrays or arrays['values'].shape != self.tables[0].shape:
            raise ValueError(f'`values` should have the shape {self.tables[0].shape} that the settings imply')
        self.tables[0] = arrays['values']


class RandomAgent(TableAgent):
    rule = _RANDOM


class PumpAgent(TableAgent):
    rule = _PUMP
