"""One seed of a run: its agent and the episodes that it has played."""

from dataclasses import replace
from functools import cached_property

from cvrl_ros.agents.base import Agent
from cvrl_ros.agents.policy import Policy
from cvrl_ros.agents.watching import Watch
from cvrl_ros.rigs.endings import Ending
from cvrl_ros.runs.episode_shelf import Shelf
from cvrl_ros.runs.episodes import NO_SHELF, EpisodeLog
from cvrl_ros.runs.plan import Run


class Learner:
    def __init__(self, run: Run, seed: int) -> None:
        self.run = run
        self.seed = seed
        self.episodes = EpisodeLog()

    @cached_property
    def agent(self) -> Agent:
        return self.run.new_agent(self.seed)

    @property
    def remaining(self) -> range:
        played = len(self.episodes)
        satisfied = played and self.agent.learning and self.agent.satisfied
        return range(played, played if satisfied else self.run.settings.episodes)

    def warm_up(self) -> None:
        """Take a twin through one step, so that nothing is compiled or loaded once the rig is moving."""
        twin = self.run.new_agent(self.seed)
        reading = [0.0] * len(self.run.rig.sensors)
        with Watch(twin.kind.patience):
            twin.begin(reading, 0)
            twin.act()
            twin.observe(reading, 0.0, Ending.NONE)

    def policy(self) -> Policy:
        return Policy.of(self.run.agent, self.agent)

    def checkpoint(self) -> Policy:
        """A policy with the latest episodes and the shelf's size, so that one atomic write keeps all in step."""
        import numpy as np

        arrays = {name: array.copy() for name, array in self.agent.checkpoint_arrays().items()}
        arrays['episodes'] = np.array(self.episodes.numbers).reshape(-1, EpisodeLog.WIDTH)
        if (shelf := self.episodes.shelf).size:
            arrays['shelf'] = np.array([shelf.size, shelf.checksum])
        return replace(self.policy(), arrays=arrays)

    def resume(self, checkpoint: Policy, shelf: Shelf = NO_SHELF) -> None:
        checkpoint.load_into(self.agent)
        self.episodes = EpisodeLog(checkpoint.arrays['episodes'].flat, shelf)
