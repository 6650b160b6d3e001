"""Settings and presets of the reservoir DQN. Importing them loads neither torch nor numba."""

import math
from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cvrl_ros.agents.base import AgentKind, AgentSettings, Share
from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.joints import NonNegative, Positive
from cvrl_ros.rigs.schema import Rig

MOST_NEURONS = 2000
MOST_REPLAY_MB = 256
_MOST_INPUTS = 7

Count = Annotated[int, Field(ge=1, le=1_000_000_000)]
Weight = Annotated[float, Field(ge=0, le=100)]


class DqnSettings(AgentSettings):
    time_constants: tuple[Annotated[float, Field(ge=1, le=1e6)], ...]
    """One reservoir for each, in control periods."""
    neurons: Annotated[int, Field(ge=1, le=1000)]
    """In each reservoir."""
    connectivity: Annotated[float, Field(gt=0, le=1)]
    spectral_radius: Weight
    input_gain: Annotated[float, Field(ge=0.01, le=100)]
    """Multiplies the readings, once the rig's own scales have divided them."""
    input_range: Annotated[float, Field(gt=0, le=100)]
    bias_range: Weight
    feed_effort: bool
    """Whether the last effort is one of the inputs."""
    feed_readout: bool
    """Whether the readout sees the inputs beside the reservoirs' outputs."""
    recent_inputs: Annotated[int, Field(ge=1, le=32)] = 1
    """How many periods' inputs it then sees."""

    hidden_units: Annotated[int, Field(ge=1, le=2000)]
    symmetric: bool
    """Whether mirrored readings give mirrored values, by construction."""

    task_reward: Weight
    """Multiplies the rig's own reward."""
    failure_penalty: Weight
    work_reward: Weight
    """For each joule of the motor's work."""
    offset_penalty: Weight
    """For each step, times the sum of the squared positions in the rig's own scales."""
    gamma: Annotated[float, Field(ge=0, lt=1)]
    double: bool

    epsilon_start: Annotated[float, Field(gt=0, le=1)] = 1.0
    epsilon_end: Annotated[float, Field(gt=0, le=1)]
    epsilon_episodes: Count
    """ε falls geometrically over this many."""
    explore_within: Annotated[int, Field(ge=1)] | None
    """A random effort lies within this many levels of the best one. With none, it is any."""
    replay_size: Count
    batch_size: Annotated[int, Field(ge=1, le=4096)]
    update_every: Count
    """Steps between updates."""
    target_every: Count
    target_unit: Literal['updates', 'episodes']
    optimiser: Literal['sgd', 'adam']
    learning_rate: Positive
    final_rate_share: Share
    rate_episodes: Count
    """The rate falls linearly to that share of itself over this many."""
    averaging: Annotated[float, Field(gt=0, le=1)]
    """Each update moves the policy's weights this share of the way to the online ones."""

    validation_episodes: Annotated[int, Field(ge=0, le=10_000)]
    """With none, the policy is the latest and not the best."""
    validation_steps: Annotated[int, Field(ge=1, le=10_000)]
    validate_every: Count
    keep_score: NonNegative | None
    """A candidate that cannot reach it is dropped, which spares most of the validation of poor ones."""
    stop_score: NonNegative | None
    stop_after: Annotated[int, Field(ge=0, le=1_000_000_000)]
    """Training stops once validation has reached `stop_score` and it has taken this many steps."""

    device: str = 'cpu'

    @field_validator('device')
    @classmethod
    def _check_device(cls, device: str) -> str:
        kind, numbered, number = device.partition(':')
        if device != 'cpu' and not (kind == 'cuda' and (not numbered or number in map(str, range(64)))):
            raise ValueError(f'should be cpu, cuda or a numbered GPU such as cuda:1, not `{device[:40]}`')
        return device

    @model_validator(mode='after')
    def _check_together(self) -> Self:
        neurons = len(self.time_constants) * self.neurons
        longest_replay = MOST_REPLAY_MB * 2**20 // (8 * (neurons + _MOST_INPUTS * self.recent_inputs))
        for senseless, problem in (
            (neurons > MOST_NEURONS, f'neurons: keep all reservoirs together within {MOST_NEURONS}, not {neurons}'),
            (not neurons and not self.feed_readout, 'time_constants: list at least one, or set feed_readout'),
            (
                self.recent_inputs > 1 and not self.feed_readout,
                'recent_inputs: only the readout sees them; set feed_readout',
            ),
            (self.connectivity * self.neurons < 1, 'connectivity: give at least 1/neurons, one link for each neuron'),
            (self.symmetric and self.bias_range, 'bias_range: a bias breaks the symmetry; use 0, or unset symmetric'),
            (self.batch_size > self.replay_size, f'batch_size: keep it within replay_size ({self.replay_size})'),
            (
                self.replay_size > longest_replay,
                f'replay_size: {MOST_REPLAY_MB} MB hold {longest_replay} steps of {neurons} neurons; use no more',
            ),
        ):
            if senseless:
                raise ValueError(problem)
        return self


_PAPER = {
    'episodes': 5000, 'time_constants': (1, 2), 'neurons': 100, 'connectivity': 0.1, 'spectral_radius': 0.97,
    'input_gain': 1, 'input_range': 3, 'bias_range': 0.2, 'feed_effort': False, 'feed_readout': False,
    'hidden_units': 200, 'symmetric': False,
    'task_reward': 1, 'failure_penalty': 0, 'work_reward': 0, 'offset_penalty': 0, 'gamma': 0.98, 'double': False,
    'epsilon_end': 0.05, 'epsilon_episodes': 1800, 'explore_within': None,
    'replay_size': 30_000, 'batch_size': 500, 'update_every': 1, 'target_every': 10, 'target_unit': 'episodes',
    'optimiser': 'sgd', 'learning_rate': 0.01, 'final_rate_share': 0.1, 'rate_episodes': 5000, 'averaging': 1,
    'validation_episodes': 0, 'validation_steps': 200, 'validate_every': 1000,
    'keep_score': None, 'stop_score': None, 'stop_after': 0,
}  # fmt: skip
_TUNED = _PAPER | {
    'time_constants': (1, 3),
    'bias_range': 0, 'feed_readout': True, 'hidden_units': 64, 'failure_penalty': 1,
    'replay_size': 100_000, 'batch_size': 64, 'target_unit': 'updates', 'optimiser': 'adam', 'validation_episodes': 200,
}  # fmt: skip
_CART = {
    'episodes': 900, 'neurons': 24, 'input_gain': 3, 'input_range': 0.4,
    'task_reward': 0, 'offset_penalty': 0.01, 'gamma': 0.99, 'epsilon_end': 0.2, 'epsilon_episodes': 100,
    'target_every': 50, 'learning_rate': 1e-3, 'final_rate_share': 0.3, 'rate_episodes': 500, 'averaging': 0.003,
    'validate_every': 2000, 'stop_after': 10_000,
}  # fmt: skip
_EASY_CART = {
    'epsilon_episodes': 50, 'batch_size': 128, 'update_every': 4, 'target_every': 10,
    'learning_rate': 4e-3, 'final_rate_share': 0.15, 'averaging': 0.02, 'validate_every': 500,
}  # fmt: skip
_CART_FROM_POSITIONS = {'neurons': 32, 'input_gain': 5, 'input_range': 0.5}
_SLOW_CART = {
    'episodes': 4000, 'spectral_radius': 0.5, 'input_gain': 8, 'input_range': 0.1,
    'offset_penalty': 0.04, 'gamma': 0.9, 'double': True, 'epsilon_episodes': 400, 'explore_within': 1,
    'target_every': 30, 'learning_rate': 2e-3, 'final_rate_share': 0.25, 'rate_episodes': 2000,
}  # fmt: skip
_ACROBOT = {
    'episodes': 300, 'neurons': 45, 'input_range': 1, 'task_reward': 0.05, 'gamma': 0.9,
    'epsilon_end': 0.1, 'epsilon_episodes': 10, 'target_every': 100,
    'learning_rate': 5e-4, 'final_rate_share': 1, 'averaging': 0.002, 'validate_every': 200,
}  # fmt: skip
# One episode is a fair test here, so many different candidates are cheap to try.
_REPEATABLE_ACROBOT = {
    'episodes': 40, 'neurons': 24, 'input_gain': 4, 'input_range': 0.4, 'gamma': 0.6,
    'epsilon_start': 0.4, 'epsilon_end': 0.3, 'epsilon_episodes': 2,
    'target_every': 5, 'learning_rate': 2e-3, 'averaging': 0.2, 'validate_every': 40,
}  # fmt: skip
# A longer horizon finds quicker swings, and needs more experience to stay stable.
_THOROUGH_ACROBOT = _ACROBOT | {
    'episodes': 1000, 'neurons': 24, 'input_gain': 4, 'input_range': 0.4, 'gamma': 0.95, 'double': True,
    'epsilon_end': 0.05, 'target_every': 50,
    'learning_rate': 1e-3, 'final_rate_share': 0.1, 'rate_episodes': 1000, 'averaging': 0.01, 'validate_every': 2000,
}  # fmt: skip


def fall_rates(rig: CartPoleRig) -> list[float]:
    """For each pole on a held cart, how many times a second its lean grows by the factor e."""
    mechanics = rig.mechanics
    poles = range(1, len(rig.joint_names))
    return [math.sqrt(mechanics.weights[pole] / mechanics.constant_inertias[pole][pole]) or 1.0 for pole in poles]


def _cart_changes(rig: CartPoleRig) -> dict[str, Any]:
    slow = rig.period * max(fall_rates(rig)) > 0.3  # a lean grows by a third or more between two commands
    steps = min(rig.goal.max_steps, 500)
    changes = _CART | {'validation_steps': steps, 'stop_score': round(0.94 * steps)}
    if rig.senses_velocities and not slow:
        return changes | _EASY_CART | {'keep_score': round(0.9 * steps), 'stop_score': round(0.97 * steps)}
    return changes | ({} if rig.senses_velocities else _CART_FROM_POSITIONS) | (_SLOW_CART if slow else {})


def dqn_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    tuned = _TUNED | {
        'symmetric': set(rig.efforts) == {-effort for effort in rig.efforts},
        # The last effort tells how the speeds have changed, and what is still on its way to the motor.
        'feed_effort': not rig.senses_velocities or rig.delay > 0,
    }
    if isinstance(rig, CartPoleRig):
        tuned |= _cart_changes(rig)
    else:
        tuned |= _ACROBOT | {'work_reward': min(0.5 / rig.max_effort, 100)}
    repeatable = rig.repeatable and not any(spread for _, spread in rig.variation)
    if repeatable:
        tuned['validation_episodes'] = 1  # all would be alike
    presets = {'tuned': tuned, 'paper': dict(_PAPER)}
    if not isinstance(rig, CartPoleRig):
        presets['thorough'] = tuned | _THOROUGH_ACROBOT
        if repeatable:
            tuned |= _REPEATABLE_ACROBOT
    return presets


def check_installed(settings: DqnSettings) -> None:
    """Raises `BadInput` unless this machine can train with the settings."""
    if find_spec('torch') is None:
        raise BadInput(
            'agent: `reservoir_dqn` needs torch to learn. Install the `dqn` extra, or for a small CPU build run '
            '`pip install torch --index-url https://download.pytorch.org/whl/cpu`. Saved policies run without it.'
        )
    if settings.device != 'cpu':
        import torch

        found = torch.cuda.device_count()
        if (torch.device(settings.device).index or 0) >= found:
            raise BadInput(f'device: there is no `{settings.device}`; torch sees {found} GPUs here. Set device=cpu.')


RESERVOIR_DQN = AgentKind(
    'cvrl_ros.agents.dqn.agent:ReservoirDqnAgent',
    settings=DqnSettings,
    presets=dqn_presets,
    learning_libraries=('torch',),
    check_installed=check_installed,
    discrete=True,
    repeatable=True,
    drifts=True,
    patience=None,
    compiled_play='alone',
    shows='activity',
    executable='reservoir_dqn_agent',
)
