"""Q̇-learning and its baselines behind one set of kernels, which a node runs on one lane and training on many."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from cvrl_ros.agents import qdot
from cvrl_ros.agents.base import Agent, Arrays
from cvrl_ros.agents.motion_observer import Observers, new_observers, track
from cvrl_ros.agents.state_bins import BIN_FIELDS, bin_row, configure_bins
from cvrl_ros.agents.state_tiles import TILE_FIELDS, configure_tiles, find_tiles
from cvrl_ros.agents.table_settings import QSettings
from cvrl_ros.compiled import inlined, kernel
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.endings import TERMINAL, Ending
from cvrl_ros.rigs.purposes import Purpose
from cvrl_ros.rigs.random_streams import stream_for, uniform
from cvrl_ros.rigs.schema import MOST_EFFORTS, Rig

_TABLE, _RANDOM, _PUMP = range(3)
_TERMINAL = tuple(map(int, TERMINAL))
_PAPER_SIZE = (np.int64(1), np.int64(3))  # plain numbers would have numba compile the rule twice
_COUNT_SETTINGS = ('tilings', 'replay', 'trial_steps')
_NUMBER_SETTINGS = ('work_reward', 'step_cost', 'limit_penalty', 'arrival_penalty', 'alpha', 'temperature')
_HALF_LIVES = ('alpha_half_life', 'temperature_half_life')
MIND = np.dtype(
    [
        *((name, 'i8') for name in ('rule', 'learning', 'seed', *_COUNT_SETTINGS)),
        ('experience', 'i8'),  # episodes learned from, in this run and before it
        ('record', 'i8'),  # the steps of the best trial, or 0
        ('trial_left', 'i8'),  # steps until this episode stops being a trial
        ('unrolled', 'i8'),  # it learns at every step, with one tiling and three efforts as in the paper
        ('stream', 'u8', (1,)),
        *((name, 'f8') for name in ('frequency', 'effort', *_NUMBER_SETTINGS, *_HALF_LIVES)),
        ('angles', 'f8', (2,)),  # as read
        ('motion', 'f8', (4,)),  # angles and speeds, as estimated
        ('efforts', 'f8', (MOST_EFFORTS,)),
        *BIN_FIELDS,
        *TILE_FIELDS,
        *qdot.QDOT_FIELDS,
    ],
    align=True,
)


@inlined
def _locate(mind: Any) -> None:
    if mind.tiled_rows:
        find_tiles(mind)
    else:
        mind.rows[mind.steps & qdot.WRAP] = bin_row(mind)


@inlined
def _sense(mind: Any, observers: Observers | None, lane: int, reading: Any) -> None:
    for joint in range(2):
        mind.motion[2 + joint] = (reading[joint] - mind.angles[joint]) * mind.frequency
        mind.motion[joint] = mind.angles[joint] = reading[joint]
    # Numba settles this test while compiling, so only those who use an observer wait for its code.
    if observers is not None:
        track(observers, lane, mind)


@inlined
def _exploring(mind: Any) -> bool:
    return mind.learning != 0 and mind.trial_left == 0


@kernel
def _keep_table(mind: Any, table: Any) -> None:
    for row in range(len(table) // 2):
        for action in range(table.shape[1]):
            table[len(table) // 2 + row, action] = table[row, action]
    mind.record = mind.steps


@kernel
def _learn(mind: Any, table: Any, ending: int) -> None:
    size, newest = (mind.tilings, table.shape[1]), mind.steps - 1
    if mind.trial_left and ending == Ending.GOAL.value:
        _keep_table(mind, table)
    if mind.trial_left:
        mind.trial_left -= 1
    elif mind.learning:
        # The newest step, then at the end of an episode the replay, which starts with that step again.
        for count in range(1 if ending == Ending.NONE.value else 1 + min(mind.replay, mind.steps)):
            step = newest - max(count - 1, 0)
            qdot.update(mind, table, size, step, step == newest and ending in _TERMINAL)
    qdot.follow(mind, table, size, newest)
    mind.experience += mind.learning and ending != Ending.NONE.value


@kernel
def _choose(mind: Any, table: Any) -> int:
    actions = table.shape[1]
    action = qdot.choose(mind, table, (mind.tilings, actions), _exploring(mind))
    return actions - 1 - action if mind.mirrored else action


@kernel
def begin(minds: Any, tables: Any, observers: Observers | None, lane: int, reading: Any, episode: int) -> None:
    mind = minds[lane]
    mind.stream[0] = stream_for(mind.seed, Purpose.EXPLORATION.value, episode)
    mind.steps, mind.angles[0], mind.angles[1] = 0, reading[0], reading[1]
    _sense(mind, observers, lane, reading)
    if mind.rule == _TABLE:
        mind.rate = mind.alpha / mind.tilings / (1 + mind.experience / mind.alpha_half_life)
        mind.coldness = (1 + mind.experience / mind.temperature_half_life) / mind.temperature
        on_trial = mind.experience > 0 and mind.experience % 2 == 0
        mind.trial_left = (mind.record or mind.trial_steps) if on_trial else 0
        _locate(mind)
        qdot.start_context(mind, tables[lane], (mind.tilings, tables.shape[2]))


@inlined
def act(minds: Any, tables: Any, lane: int) -> float:
    mind, actions = minds[lane], tables.shape[2]
    if mind.unrolled:
        action = qdot.choose(mind, tables[lane], _PAPER_SIZE, _exploring(mind))
    elif mind.rule == _TABLE:
        action = _choose(mind, tables[lane])
    elif mind.rule == _RANDOM:
        action = int(uniform(mind.stream, 0) * actions)
    else:
        # The pump rule: the most torque against the shoulder's last change.
        direction, action = math.copysign(1.0, -mind.motion[2]), 0
        for other in range(1, actions):
            if direction * mind.efforts[other] > direction * mind.efforts[action]:
                action = other
    mind.effort = mind.efforts[action]
    return mind.effort


@inlined
def perceive(mind: Any, observers: Observers | None, lane: int, reading: Any, reward: float, ending: int) -> None:
    """The first half of `observe`. Lanes run faster through two short loops than through one long one."""
    mind.steps += 1
    if ending == Ending.LIMIT.value:
        reward -= mind.limit_penalty
    else:
        reward += mind.work_reward * mind.effort * (reading[1] - mind.angles[1]) - mind.step_cost
        _sense(mind, observers, lane, reading)
    if ending == Ending.GOAL.value:
        reward -= mind.arrival_penalty * (mind.motion[2] * mind.motion[2] + mind.motion[3] * mind.motion[3])
    if mind.rule == _TABLE:
        mind.rewards[(mind.steps - 1) & qdot.WRAP] = reward
        _locate(mind)


@inlined
def learn(mind: Any, table: Any, ending: int) -> None:
    """The second half."""
    if mind.unrolled and ending == Ending.NONE.value:
        qdot.update(mind, table, _PAPER_SIZE, mind.steps - 1, ending in _TERMINAL)
        qdot.follow(mind, table, _PAPER_SIZE, mind.steps - 1)
    elif mind.rule == _TABLE:
        _learn(mind, table, ending)


@kernel
def observe(
    minds: Any, tables: Any, observers: Observers | None, lane: int, reading: Any, reward: float, ending: int
) -> None:
    perceive(minds[lane], observers, lane, reading, reward, ending)
    learn(minds[lane], tables[lane], ending)


class TableAgent(Agent):
    """One lane. `minds` holds its settings and what it remembers; `tables`, its values.

    With trials, the second half of the table keeps the values that did best.
    """

    rule: ClassVar[int] = _TABLE

    def __init__(self, rig: Rig, settings: Any, seed: int, learning: bool) -> None:
        super().__init__(rig, settings, seed, learning)
        self.minds, self._rows = np.zeros(1, MIND), 0
        self.observers: Observers | None = None
        mind = self.minds[0]
        mind['rule'], mind['learning'], mind['seed'], mind['frequency'] = self.rule, learning, seed, 1 / rig.period
        mind['efforts'][: len(rig.efforts)] = rig.efforts
        if isinstance(settings, QSettings) and isinstance(rig, AcrobotRig):
            self._configure(rig, settings)
        self.tables = np.zeros((1, self._rows * (2 if mind['trial_steps'] else 1), len(rig.efforts)), np.complex128)

    def _configure(self, rig: AcrobotRig, settings: QSettings) -> None:
        mind = self.minds[0]
        qdot.configure_rule(mind, settings)
        self._rows = configure_tiles(mind, settings, rig) if settings.tile_widths else configure_bins(mind, settings)
        for name in (*_COUNT_SETTINGS, *_NUMBER_SETTINGS):
            mind[name] = getattr(settings, name)
        for name in _HALF_LIVES:
            mind[name] = getattr(settings, name) or math.inf
        mind['trial_steps'] *= self.learning
        plain = self.learning and not settings.tile_widths and not settings.trial_steps
        mind['unrolled'] = plain and (settings.tilings, len(rig.efforts)) == _PAPER_SIZE
        if settings.speeds == 'model':
            self.observers = new_observers(rig)

    def begin(self, reading: Sequence[float], episode: int) -> None:
        begin(self.minds, self.tables, self.observers, 0, np.array(reading, np.float64), episode)

    def act(self) -> float:
        return act(self.minds, self.tables, 0)

    def observe(self, reading: Sequence[float], reward: float, ending: Ending) -> None:
        observe(self.minds, self.tables, self.observers, 0, np.array(reading, np.float64), reward, int(ending))

    def impose(self, effort: float) -> None:
        """Carry on as if the latest choice had been this one of the rig's efforts."""
        mind, action = self.minds[0], self.rig.efforts.index(effort)
        mind['effort'] = effort
        mind['actions'][mind['steps'] & qdot.WRAP] = len(self.rig.efforts) - 1 - action if mind['mirrored'] else action

    def action_values(self) -> Any:
        """The complex value of each effort in the present state."""
        mind = self.minds[0]
        first = (mind['steps'] & qdot.WRAP) * mind['tilings']
        values = self.tables[0, mind['rows'][first:][: mind['tilings']]].sum(axis=0)
        return values[::-1] if mind['mirrored'] else values

    def policy_arrays(self) -> Arrays:
        first = self._rows if self.minds['record'][0] else 0
        return {'values': self.tables[0, first:][: self._rows].copy(), 'experience': self.minds['experience'].copy()}

    def checkpoint_arrays(self) -> Arrays:
        if not self.minds['record'][0]:
            return self.policy_arrays()
        latest = {'latest_values': self.tables[0, : self._rows].copy(), 'record': self.minds['record'].copy()}
        return {**self.policy_arrays(), **latest}

    def restore(self, arrays: Arrays) -> None:
        shape = self._rows, self.tables.shape[2]
        resuming = 'record' in arrays and self.minds['trial_steps'][0]
        tables = ('latest_values', 'values') if resuming else ('values',)
        for name in tables:
            if name not in arrays or arrays[name].shape != shape:
                raise ValueError(f'`{name}` should have the shape {shape} that the settings imply')
        for name in ('experience', 'record'):
            count = arrays.get(name, np.zeros(1, int))
            if count.shape != (1,) or count.dtype.kind != 'i' or count[0] < 0:
                raise ValueError(f'`{name}` should hold one whole number, from 0 up')
            self.minds[name] = count if resuming or name == 'experience' else 0
        self.tables[0, : len(tables) * self._rows] = np.concatenate([arrays[name] for name in tables])


class RandomAgent(TableAgent):
    rule = _RANDOM


class PumpAgent(TableAgent):
    rule = _PUMP
