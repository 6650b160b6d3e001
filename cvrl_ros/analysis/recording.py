"""A bag seen as the recording of one run: its topics, whatever their names, and the run that they describe."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from cvrl_ros.agents.catalogue import agent_kind, stand_in
from cvrl_ros.agents.policy_file import decode_policy
from cvrl_ros.bags.format import JOINT_STATE
from cvrl_ros.bags.joints import JointStates
from cvrl_ros.bags.messages import Status
from cvrl_ros.bags.options import printable
from cvrl_ros.bags.reader import Bag, read_bag
from cvrl_ros.bags.roles import TopicRoles, may_be_of_a_run
from cvrl_ros.control.observation import parse_place
from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.endings import Ending, Episode
from cvrl_ros.rigs.loading import parse_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.runs.option_help import Seed
from cvrl_ros.runs.plan import FORMAT_VERSION, Mode, Run
from cvrl_ros.storage.validation import Schema, validate
from cvrl_ros.storage.yaml_text import parse_yaml


class _Description(Schema):
    """The part of run.yaml that decides what the agent does."""

    format_version: int = Field(le=FORMAT_VERSION)
    agent: str
    preset: str | None
    mode: Mode
    learning: bool
    seed: Seed
    starting_policy: str | None
    settings: dict[str, Any]
    rig: dict[str, Any]
    versions: dict[str, str]


class Outcome(NamedTuple):
    seed: int
    episode: Episode
    plant_episode: int
    """The plant's number for it, which runs ahead of the agent's once an episode has been broken off."""
    stamp: int


class Recording:
    def __init__(
        self, path: Path, topic: str | None = None, joints: Sequence[str] = (), agent: str | None = None
    ) -> None:
        """`topic` is where the joints' positions are. The other topics are those of the graph that published it.

        `agent` is the code that the user named for the recorded agent, if anything.
        """
        self._agent = agent
        self.path = path
        self.bag = read_bag(path, may_be_of_a_run)
        self.warnings = list(self.bag.warnings)
        roles = TopicRoles(self.bag)
        self.topic = self._choose_topic(roles, topic, joints)
        self._names = roles.graph_of(self.topic)
        self._runs = self.bag.strings.get(self._names['run'], [])
        self._policies = self.bag.byte_arrays.get(self._names['policy'], [])
        latched: list[Sequence[Any]] = [self._runs, self._policies]
        changes = (each.receive_time for messages in latched for each in messages if each.data != messages[0].data)
        self.ends_at: int = min(changes, default=sys.maxsize)
        """The receive time at which another run takes over the namespace."""
        if self.ends_at < sys.maxsize:
            self.warnings.append('The bag holds several runs in a row. Only the episodes of the first are used.')

    def joint_states(self, role: str) -> JointStates | None:
        return self.bag.joint_states.get(self._names[role]) or None

    def statuses(self, role: str) -> list[Status]:
        found = self.bag.diagnostics.get(self._names[role], [])
        return sorted((each for each in found if each.receive_time < self.ends_at), key=lambda each: each.receive_time)

    @cached_property
    def description(self) -> dict[str, Any]:
        """The content of run.yaml. Raises `BadInput` without one, as `rig` and `run` do."""
        if not self._runs:
            raise BadInput(f'{self.path} has no `run` message, so its rig and agent are unknown.')
        content = parse_yaml(self._runs[0].data, self._source('run'))
        return content if isinstance(content, dict) else {}

    @property
    def describes_run(self) -> bool:
        return bool(self._runs)

    @property
    def release(self) -> str | None:
        return self._checked_description.versions.get('cvrl_ros')

    @cached_property
    def rig(self) -> Rig:
        return parse_rig(self._checked_description.rig, f'{self._source("run")}: rig')

    @cached_property
    def run(self) -> Run:
        """Its policy is the state in which the agent started."""
        told = self._checked_description
        source = self._source('run')
        agent = stand_in(told.agent, self._agent, source)
        kind = agent_kind(agent, self.rig, source)
        settings = validate(kind.settings, told.settings, f'{source}: settings')
        rig = kind.rig_to_play(self.rig, settings)  # an excitation that an earlier release recorded names no task
        policy = decode_policy(self._policies[0].data, self._source('policy'), self._agent) if self._policies else None
        if policy:
            policy.check_fits(self.rig, learning=told.learning)
        elif told.starting_policy:
            raise BadInput(f'{self.path} has no `policy` message, so the starting policy is unknown.')
        seeds = range(told.seed, told.seed + 1)
        return Run(rig, agent, told.preset, settings, seeds, policy, told.learning, told.mode, self.path)

    @cached_property
    def outcomes(self) -> dict[int, Outcome]:
        """By the plant's number for each episode, in order."""
        statuses = self.statuses('episodes')
        outcomes = [outcome for status in statuses if (outcome := _parse_outcome(status))]
        if lost := len(statuses) - len(outcomes):
            name = self._names['episodes']
            self.warnings.append(f'{name}: {lost} entries are not outcomes of episodes, and are left out.')
        return {outcome.plant_episode: outcome for outcome in sorted(outcomes, key=lambda each: each.plant_episode)}

    @cached_property
    def _checked_description(self) -> _Description:
        known = {key: value for key, value in self.description.items() if key in _Description.model_fields}
        return validate(_Description, known, self._source('run'))

    def _source(self, role: str) -> str:
        return f'{self.path}: {self._names[role]}'

    def _choose_topic(self, roles: TopicRoles, wanted: str | None, joints: Sequence[str]) -> str:
        usable = {name: states for name, states in self.bag.joint_states.items() if states.measured_joints}
        if wanted:
            for name in usable:
                if name.strip('/') == wanted.strip('/'):
                    return name
            raise BadInput(f'{self.path}: topic: `{wanted}` has no joint positions. {_contents(self.bag)}')
        if not usable:
            raise BadInput(f'{self.path} holds no {JOINT_STATE} with positions. {_contents(self.bag)}')

        graphs = {name: roles.graph_of(name) for name in usable}

        def merit(name: str) -> tuple[int, ...]:
            return (
                set(joints) <= set(usable[name].joints),
                bool(joints) and roles.role_of(name) == 'joint_states',
                bool(roles.role_of(graphs[name]['run'])),
                bool(roles.role_of(graphs[name]['observation'])),
                roles.role_of(name) == 'joint_states',
                name.rpartition('/')[2] == 'joint_states',
                len(usable[name]),
            )

        chosen = max(usable, key=merit)
        if others := [name for name in usable if name != chosen and name not in graphs[chosen].values()]:
            self.warnings.append(f'{chosen} is used. Choose with --topic to see {", ".join(others)}.')
        return chosen


def _parse_outcome(status: Status) -> Outcome | None:
    values = status.values
    place = parse_place(status.frame_id)
    with suppress(KeyError, ValueError):
        number = int(values['episode'])
        steps = int(values['steps'])
        ending = Ending[values['ending'].upper()]
        total_reward = float(values['return'])
        if min(number, steps) >= 0 and max(number, steps) < 2**31 and math.isfinite(total_reward):
            episode = Episode(number, steps, total_reward, ending)
            return Outcome(int(values['seed']), episode, place.episode if place else number, status.stamp)
    return None


def _contents(bag: Bag) -> str:
    topics = [f'  {topic.name}  {topic.type_name}  {topic.message_count} messages' for topic in bag.topics]
    warnings = [f'warning: {warning}' for warning in bag.warnings]
    return '\n'.join(map(printable, ['It holds:' if topics else 'It holds no topics.', *topics, *warnings]))
