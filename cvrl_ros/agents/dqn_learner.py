"""DQN with replay. The reservoirs never change, so the replay holds their outputs and not the readings."""

from typing import Any

import numpy as np

from cvrl_ros.agents.dqn_network import Network
from cvrl_ros.agents.dqn_readout import AVERAGE, ONLINE, TARGET, CpuReadout, Readout
from cvrl_ros.agents.dqn_settings import DqnSettings
from cvrl_ros.compiled import kernel
from cvrl_ros.rigs.random_streams import uniform


@kernel
def _draw_rows(stream: Any, filled: int, rows: Any) -> None:
    for index in range(len(rows)):
        rows[index] = int(uniform(stream, 0) * filled)


@kernel
def _set_targets(rows: Any, rewards: Any, discounts: Any, values: Any, choosing: Any, targets: Any, known: Any) -> None:
    for index, row in enumerate(rows):
        targets[row], known[row] = rewards[row] + discounts[row] * values[index, choosing[index].argmax()], True


class Learner:
    def __init__(self, network: Network, settings: DqnSettings, weights: Any) -> None:
        self._settings, size = settings, settings.replay_size
        self._readout = (CpuReadout if settings.device == 'cpu' else Readout)(network, settings, len(weights))
        self.online, self.average = self._readout.state[ONLINE], self._readout.state[AVERAGE]
        self._replay: dict[str, Any] = {
            'states': np.zeros((size, network.features), np.float32),
            'actions': np.zeros(size, np.int64),
            'rewards': np.zeros(size, np.float32),
            'discounts': np.zeros(size, np.float32),
            'next_states': np.zeros((size, network.features), np.float32),
            'targets': np.zeros(size, np.float32),
            'known': np.zeros(size, bool),  # whether the target still holds
        }
        self._batch = np.zeros(settings.batch_size, np.int64)
        self.steps, self.updates = 1, 0
        self.update(np.zeros(1, np.uint64), 0.0)  # compiles before the clock runs
        self.start_from(weights)

    def start_from(self, weights: Any) -> None:
        self.steps = self.updates = 0
        self._readout.state[:] = 0
        self._readout.state[[ONLINE, AVERAGE, TARGET]] = weights
        self._readout.upload()

    def remember(self, state: Any, action: int, reward: float, discount: float, next_state: Any) -> None:
        row = self.steps % self._settings.replay_size
        for column, entry in zip(
            self._replay.values(), (state, action, reward, discount, next_state, 0, False), strict=True
        ):
            column[row] = entry
        self.steps += 1

    def update(self, stream: Any, rate: float) -> float:
        """One step down the Huber loss of Q(s, a) − (r + γ·max Q_target(s′, ·)). Returns the mean absolute error."""
        settings, readout, rows = self._settings, self._readout, self._batch
        states, actions, rewards, discounts, next_states, targets, known = self._replay.values()
        _draw_rows(stream, min(self.steps, settings.replay_size), rows)
        stale = rows if settings.double else rows[~known[rows]]
        if len(stale):
            values = readout.values(TARGET, next_states, stale)
            choosing = readout.values(ONLINE, next_states, stale) if settings.double else values
            _set_targets(stale, rewards, discounts, values, choosing, targets, known)
        error, gradient = readout.differentiate(states, rows, actions[rows], targets[rows])
        self.updates += 1
        readout.descend(gradient, rate, self.updates)
        return error

    def copy_target(self) -> None:
        self._readout.copy_target()
        self._replay['known'][:] = False

    def arrays(self, steps: int) -> dict[str, Any]:
        """Views of its state, with as much of the replay as that many steps fill."""
        replay = {f'replay_{name}': column[:steps] for name, column in self._replay.items()}
        return {'learner_weights': self._readout.state, **replay}

    def resume(self, steps: int, updates: int) -> None:
        """Call once `arrays` have been filled."""
        self.steps, self.updates = steps, updates
        self._readout.upload()
