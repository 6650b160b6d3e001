"""What an agent has learned, with the rig and settings that it belongs to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from cvrl_ros.agents.base import Agent, AgentSettings, Arrays
from cvrl_ros.agents.catalogue import make_agent, require_known
from cvrl_ros.agents.watching import START_SECONDS, Watch
from cvrl_ros.errors import AgentFailed, BadInput
from cvrl_ros.rigs.endings import Ending
from cvrl_ros.rigs.schema import Rig


@dataclass(eq=False)
class Policy:
    agent: str
    rig: Rig
    settings: AgentSettings
    arrays: Arrays = field(repr=False)
    source: str = 'policy'
    """Where it came from, for messages."""

    def __post_init__(self) -> None:
        self.reset()

    @classmethod
    def of(cls, name: str, agent: Agent) -> Self:
        """As it is now, whatever the agent learns later."""
        arrays = agent.policy_arrays()
        if taken := arrays.keys() & {'header', 'episodes'}:
            raise AgentFailed(f'{name}: policy_arrays: a policy file has its own `{min(taken)}`. Use another name.')
        return cls(name, agent.rig, agent.settings, arrays)

    def reset(self, seed: int | None = 0) -> None:
        """Call at the start of each episode. The seed settles ties between equally good efforts."""
        self._next_episode: int | None = seed or 0

    def act(self, reading: Iterable[float]) -> float:
        """The effort for a reading of `rig.sensors`, with no exploration and no learning."""
        numbers = [float(number) for number in reading]
        if len(numbers) != len(self._sensors) or not all(map(math.isfinite, numbers)):
            raise BadInput(f'reading: give one finite number for each of {self._sensors}, not {numbers}')
        if self._next_episode is None:
            self._frozen.observe(numbers, 0.0, Ending.NONE)
        else:
            self._frozen.begin(numbers, self._next_episode)
            self._next_episode = None
        return min(max(self._frozen.act(), -self._max_effort), self._max_effort)

    def frozen_agent(self, seed: int = 0) -> Agent:
        require_known(self.agent, self.source)
        return self.load_into(make_agent(self.agent, self.rig, self.settings, seed, learning=False))

    def load_into(self, agent: Agent) -> Agent:
        with Watch(agent.kind.patience and START_SECONDS):
            try:
                agent.restore(self.arrays)
            except ValueError as error:
                raise BadInput(f'{self.source}: {error}. Keep the settings it was trained with.') from error
        return agent

    def check_fits(self, rig: Rig, *, learning: bool = False) -> None:
        """Masses and friction may differ; what the agent senses and commands may not.

        Unless it is to learn, the rig may offer further efforts, which it leaves to the driver.
        """
        for name in ('sensors', 'driven_joint', 'efforts', 'period'):
            trained = getattr(self.rig, name)
            offered = getattr(rig, name)
            is_among = name == 'efforts' and not learning and set(trained) < set(offered)
            if trained != offered and not is_among:
                raise BadInput(
                    f'{self.source}: {name}: trained on `{self.rig.name}` with {trained}, but `{rig.name}` has '
                    f'{offered}. Train a policy on `{rig.name}`, or choose a rig that matches.'
                )

    @cached_property
    def _sensors(self) -> list[str]:
        return self.rig.sensors

    @cached_property
    def _max_effort(self) -> float:
        return self.rig.max_effort

    @cached_property
    def _frozen(self) -> Agent:
        return self.frozen_agent()
