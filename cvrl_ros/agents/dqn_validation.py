"""Finds the best weights so far by greedy episodes on a simulated rig, one short episode at a time."""

from typing import Any

import numpy as np

from cvrl_ros.agents.dqn_network import Activity, Layers, Network, new_activity, perceive
from cvrl_ros.agents.dqn_settings import DqnSettings
from cvrl_ros.compiled import kernel
from cvrl_ros.rigs.endings import Ending
from cvrl_ros.rigs.purposes import Purpose
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.simulation import Simulation, advance_period, start_episode
from cvrl_ros.rigs.task import judge


@kernel
def _steps_lost(
    network: Network, layers: Layers, activity: Activity, models: Any, blocks: Any, seed: int, episode: int
) -> int:
    """The steps by which the cart falls short, or those that the Acrobot takes."""
    start_episode(models, blocks, 0, seed, Purpose.VALIDATION.value, episode)
    reading, longest = blocks[0].reading[0], models[0].max_steps
    action, steps, ending = -1, 0, Ending.NONE.value
    while ending == Ending.NONE.value:
        action = perceive(network, layers, activity, reading, action)
        advance_period(models, blocks, 1, network.efforts[action:])
        steps += 1
        ending = judge(models, reading, steps, blocks[0].limited[0] != 0)[1]
    if models[0].is_acrobot:
        return steps if ending == Ending.GOAL.value else longest
    return longest - steps


class Validation:
    """Every candidate meets the same starts, and drops out once it has lost more steps than the best did."""

    def __init__(self, rig: Rig, settings: DqnSettings, seed: int, network: Network, weights: Any) -> None:
        self._settings, self._seed, self._network, self._swings_up = settings, seed, network, rig.kind == 'acrobot'
        self._simulation = Simulation(rig, Purpose.VALIDATION, settings.validation_steps, varied=True)
        self.candidate = weights.copy()
        self._layers, self._activity = network.layers(self.candidate), new_activity(network)
        self.tally = np.zeros(3, np.int64)
        """The candidate's episodes to go and its lost steps; the best one's lost steps, or −1."""
        self._play(0)  # compiles before the clock runs
        self.forget()

    def forget(self) -> None:
        self.tally[:] = 0, 0, -1

    @property
    def has_best(self) -> bool:
        return bool(self.tally[2] >= 0)

    @property
    def reached_score(self) -> bool:
        score = self._settings.stop_score
        return score is not None and self.has_best and self._reaches(int(self.tally[2]), score)

    def offer(self, weights: Any) -> None:
        if not self.tally[0]:
            self.candidate[:], self.tally[:2] = weights, (self._settings.validation_episodes, 0)

    def advance(self) -> bool:
        """Play one episode, if any is due. Returns whether that made the candidate the best."""
        if not self.tally[0]:
            return False
        to_go, lost, best = self.tally.tolist()
        lost += self._play(to_go)
        keep_score = self._settings.keep_score
        if 0 <= best < lost or (keep_score is not None and not self._reaches(lost, keep_score)):
            self.tally[0] = 0
            return False
        self.tally[:] = to_go - 1, lost, lost if to_go == 1 else best
        return to_go == 1

    def _reaches(self, lost: int, score: float) -> bool:
        allowed = score if self._swings_up else self._settings.validation_steps - score
        return lost <= allowed * self._settings.validation_episodes

    def _play(self, episode: int) -> int:
        models, blocks = self._simulation.models, self._simulation.blocks
        return _steps_lost(self._network, self._layers, self._activity, models, blocks, self._seed, episode)
