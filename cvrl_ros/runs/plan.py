"""A run with every choice made and checked, before anything starts."""

import hashlib
import os
import platform
import re
import time
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Self

import cvrl_ros
from cvrl_ros.agents.base import MOST_EPISODES, Agent, AgentKind, AgentSettings
from cvrl_ros.agents.catalogue import admit, agent_kind, choose_settings, kind_of, make_agent, require_known
from cvrl_ros.agents.policy import Policy
from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.loading import describe_rig, parse_rig, read_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.storage.validation import validate

FORMAT_VERSION = 1
MOST_SEEDS = 10_000
_POLICY_EPISODES = 10

Mode = Literal['process', 'lockstep', 'realtime', 'hardware']


@dataclass(frozen=True)
class Run:
    rig: Rig
    agent: str
    preset: str | None
    settings: AgentSettings
    seeds: range
    policy: Policy | None
    """The agent's starting state, if it does not start from nothing."""
    learning: bool
    mode: Mode
    folder: Path

    @property
    def repeatable(self) -> bool:
        """Whether playing it again gives the same episodes."""
        return self.mode in ('process', 'lockstep')

    @property
    def kind(self) -> AgentKind:
        return kind_of(self.agent)

    @property
    def learns(self) -> bool:
        return self.learning and self.kind.learns

    @property
    def endless(self) -> bool:
        """Whether being stopped is its proper end."""
        return self.settings.episodes == MOST_EPISODES

    @property
    def needs_rehearsal(self) -> bool:
        return self.mode == 'hardware' and bool(self.policy or (self.kind.drives_untrained and self.kind.rehearsed))

    def new_agent(self, seed: int) -> Agent:
        # A frozen policy keeps the rig that it was trained on, as it does in `policy.act`.
        rig = self.policy.rig if self.policy and not self.learning else self.rig
        agent = make_agent(self.agent, rig, self.settings, seed, learning=self.learning)
        return self.policy.load_into(agent) if self.policy else agent

    def identity(self) -> dict[str, Any]:
        """What makes two runs the same run."""
        return {
            'agent': self.agent,
            **({'agent_code': digest} if (digest := self.kind.code_digest) else {}),
            'preset': self.preset,
            'mode': self.mode,
            'learning': self.learning,
            'seed': self.seeds.start,
            'seeds': len(self.seeds),
            'starting_policy': _digest(self.policy) if self.policy else None,
            'settings': self.settings.model_dump(mode='json'),
            'rig': describe_rig(self.rig),
        }

    def describe(self) -> dict[str, Any]:
        """The content of run.yaml."""
        return {'format_version': FORMAT_VERSION, **self.identity(), **provenance(self.agent, learning=self.learning)}

    def as_data(self) -> dict[str, Any]:
        """For another process. The policy stays in its file, since it may be large."""
        return self.identity() | {'policy_file': self.policy and self.policy.source, 'folder': str(self.folder)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Only for what `as_data` gave in this user's command, since it imports the agent."""
        admit(data['agent'])
        if kind_of(data['agent']).code_digest != data.get('agent_code'):
            raise BadInput(f'{data["agent"]}: it changed while the run was starting. Start the run again.')
        policy = None
        if data['policy_file']:
            from cvrl_ros.agents.policy_file import read_policy

            policy = read_policy(Path(data['policy_file']), agent=data['agent'])
            if _digest(policy) != data['starting_policy']:
                raise BadInput(f'{policy.source}: it changed while the run was starting. Start the run again.')
        rig = parse_rig(data['rig'], 'rig')
        return cls(
            rig=rig,
            agent=data['agent'],
            preset=data['preset'],
            settings=validate(agent_kind(data['agent'], rig).settings, data['settings'], 'settings'),
            seeds=range(data['seed'], data['seed'] + data['seeds']),
            policy=policy,
            learning=data['learning'],
            mode=data['mode'],
            folder=Path(data['folder']),
        )


def _digest(policy: Policy) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(policy.arrays.items()):
        digest.update(name.encode() + array.tobytes())
    return digest.hexdigest()


def provenance(agent: str, *, learning: bool = True) -> dict[str, Any]:
    versions = {'cvrl_ros': cvrl_ros.__version__, 'python': platform.python_version()}
    libraries = 'numpy', 'numba', *(kind_of(agent).learning_libraries if learning else ())
    versions |= {name: metadata.version(name) for name in libraries}
    return {'versions': versions, 'machine': platform.machine()}


def choose_rig_and_policy(options: RunOptions) -> tuple[Rig, Policy | None]:
    policy = None
    if options.policy:
        from cvrl_ros.agents.policy_file import read_policy

        policy = read_policy(options.policy, options.rig, options.agent)
    return policy.rig if policy and not options.rig else read_rig(options.rig or 'acrobot'), policy


def plan_run(options: RunOptions, *, in_process: bool = False, seeds: int = 1) -> Run:
    if not 1 <= seeds <= MOST_SEEDS:
        raise BadInput(f'seeds: give a number from 1 to {MOST_SEEDS}, not {seeds}')
    plant = 'port' if options.port else 'bridged plant'
    if options.is_real and not options.rig:
        raise BadInput(f'rig: is required with a {plant}, since it sets the limits. Give the file of your rig.')
    rig, policy = choose_rig_and_policy(options)
    agent = policy.agent if policy else options.agent or rig.goal.default_agent
    if policy:
        require_known(agent, policy.source)
    else:
        admit(agent)
    kind = kind_of(agent)
    if options.is_real:
        from cvrl_ros.hardware.drivable import require_drivable, require_limits

        if not (policy or options.learn or kind.drives_untrained):
            raise BadInput(f'{plant}: say what may drive the rig: a policy, learn, your own controller or pump.')
        if options.port:
            require_drivable(rig)
        else:
            require_limits(rig)
    learning = options.purpose is Purpose.TRAINING
    changes = options.changes()
    if options.forever:
        if options.episodes or 'episodes' in changes:
            raise BadInput('forever: has no number of episodes. Give one of the two options.')
        changes['episodes'] = MOST_EPISODES
    elif options.episodes:
        changes['episodes'] = options.episodes
    elif options.is_real or not learning:
        changes.setdefault('episodes', 1 if options.is_real else _POLICY_EPISODES)
    if policy:
        _check_policy_options(options)
        policy.check_fits(rig, learning=learning)
        preset = None
        settings = validate(type(policy.settings), policy.settings.model_dump() | changes, f'settings of `{agent}`')
        replace(policy, settings=settings).frozen_agent()  # refuses arrays that do not fit
    else:
        preset = options.preset or 'tuned'
        settings = choose_settings(agent, rig, preset, changes)
    if learning and kind.trains_itself and not in_process:
        raise BadInput(f'agent: `{agent}` learns on simulations of its own. Use `cvrl train`, and then run its policy.')
    if learning:
        agent_kind(agent, rig).require_installed(settings)
    rig = kind.rig_to_play(rig, settings)
    mode: Mode = 'hardware' if options.is_real else 'realtime' if options.realtime else 'lockstep'
    folder = Path(os.path.expanduser(options.out)) if options.out else fresh_folder(agent)
    seed_range = range(options.seed, options.seed + seeds)
    return Run(rig, agent, preset, settings, seed_range, policy, learning, 'process' if in_process else mode, folder)


def fresh_folder(name: str) -> Path:
    name = re.sub(r'\W', '_', name.rpartition(':')[2])
    # The process id keeps apart two runs that start within the same second.
    return Path('runs', f'{time.strftime("%Y%m%d-%H%M%S")}-{name}-{os.getpid()}')


def _check_policy_options(options: RunOptions) -> None:
    if options.preset:
        raise BadInput('preset: a policy brings its own settings. Leave the option out.')
    if options.set and not options.learn:
        raise BadInput('set: a policy runs as it was saved. Add learn, or leave the option out.')
