"""Settings and presets of the reservoir DQN. Imports neither torch nor numba."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cvrl_ros.agents.base import AgentSettings
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.joints import NonNegative, Positive
from cvrl_ros.rigs.schema import Rig

MOST_NEURONS = 2000
MOST_REPLAY_MB = 256
_MOST_INPUTS = 7

Count = Annotated[int, Field(ge=1, le=1_000_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=100)]


class DqnSettings(AgentSettings):
    time_constants: tuple[Annotated[float, Field(ge=1, le=1e6)], ...]
    """One reservoir for each, in control periods."""
    neurons: Annotated[int, Field(ge=1, le=1000)]
    """In each reservoir."""
    connectivity: Annotated[float, Field(gt=0, le=1)]
    spectral_radius: Weight
    input_range: Annotated[float, Field(gt=0, le=100)]
    bias_range: Weight
    feed_effort: bool
    """Whether the last effort is one of the inputs."""
    feed_readout: bool
    """Whether the readout sees the inputs beside the reservoirs' outputs."""

    hidden_units: Annotated[int, Field(ge=1, le=2000)]
    symmetric: bool
    """Whether mirrored readings give mirrored values, by construction."""

    task_reward: Weight
    """Multiplies the rig's own reward."""
    failure_penalty: Weight
    work_reward: Weight
    """For each joule of the motor's work."""
    gamma: Annotated[float, Field(ge=0, lt=1)]
    double: bool

    epsilon_end: Annotated[float, Field(gt=0, le=1)]
    epsilon_episodes: Count
    """ε falls geometrically from 1 over this many."""
    replay_size: Count
    batch_size: Annotated[int, Field(ge=1, le=4096)]
    target_every: Count
    target_unit: Literal['updates', 'episodes']
    optimiser: Literal['sgd', 'adam']
    learning_rate: Positive
    final_rate_share: Share
    rate_episodes: Count
    """The rate falls linearly to that share of itself over this many."""
    averaging: Annotated[float, Field(gt=0, le=1)]
    """Each update moves the policy's weights this share of the way to the learner's."""

    validation_episodes: Annotated[int, Field(ge=0, le=10_000)]
    """With none, the policy is the latest and not the best."""
    validation_steps: Annotated[int, Field(ge=1, le=10_000)]
    validate_every: Count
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
        longest_replay = MOST_REPLAY_MB * 2**20 // (8 * (neurons + _MOST_INPUTS))
        for senseless, problem in (
            (neurons > MOST_NEURONS, f'neurons: keep all reservoirs together within {MOST_NEURONS}, not {neurons}'),
            (not neurons and not self.feed_readout, 'time_constants: list at least one, or set feed_readout'),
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
    'episodes': 5000, 'time_constants': (1, 5), 'neurons': 100, 'connectivity': 0.1, 'spectral_radius': 0.97,
    'input_range': 3, 'bias_range': 0.2, 'feed_effort': False, 'feed_readout': False,
    'hidden_units': 200, 'symmetric': False,
    'task_reward': 1, 'failure_penalty': 0, 'work_reward': 0, 'gamma': 0.98, 'double': False,
    'epsilon_end': 0.05, 'epsilon_episodes': 1800, 'replay_size': 30_000, 'batch_size': 500,
    'target_every': 10, 'target_unit': 'episodes',
    'optimiser': 'sgd', 'learning_rate': 0.01, 'final_rate_share': 0.1, 'rate_episodes': 5000, 'averaging': 1,
    'validation_episodes': 0, 'validation_steps': 200, 'validate_every': 1000, 'stop_score': None, 'stop_after': 0,
}  # fmt: skip
_TUNED = _PAPER | {
    'episodes': 1200, 'time_constants': (1, 3), 'neurons': 45, 'input_range': 1, 'bias_range': 0,
    'feed_effort': True, 'feed_readout': True, 'hidden_units': 64,
    'task_reward': 0, 'failure_penalty': 1, 'gamma': 0.995,
    'epsilon_end': 0.2, 'epsilon_episodes': 100, 'replay_size': 100_000, 'batch_size': 64,
    'target_every': 100, 'target_unit': 'updates',
    'optimiser': 'adam', 'learning_rate': 5e-4, 'final_rate_share': 1, 'averaging': 0.002,
    'validation_episodes': 200, 'stop_after': 20_000,
}  # fmt: skip
_SLOW_CART = {'gamma': 0.95, 'spectral_radius': 0.5, 'input_range': 0.3, 'epsilon_episodes': 1000, 'episodes': 3000}
_ACROBOT = {
    'episodes': 300, 'gamma': 0.9, 'task_reward': 0.05, 'work_reward': 0.5, 'epsilon_episodes': 10,
    'epsilon_end': 0.1, 'validate_every': 200, 'stop_score': 60,
}  # fmt: skip


def fall_rates(rig: CartPoleRig) -> list[float]:
    """For each pole on a held cart, how many times a second its lean grows by the factor e."""
    return [
        math.sqrt(rig.gravity * p.mass * p.centre_of_mass / (p.inertia + p.mass * p.centre_of_mass**2)) or 1.0
        for p in rig.poles
    ]


def dqn_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    tuned = _TUNED | {'symmetric': set(rig.efforts) == {-effort for effort in rig.efforts}}
    if isinstance(rig, CartPoleRig):
        steps = min(rig.goal.max_steps, 500)
        tuned |= {'validation_steps': steps, 'stop_score': 0.97 * steps}
        if rig.period * max(fall_rates(rig)) > 0.3:
            tuned |= _SLOW_CART
    else:
        tuned |= _ACROBOT
    if (
        not rig.start_spread
        and not any(joint.encoder.noise for joint in rig.joint_list)
        and not any(spread for _, spread in rig.variation)
    ):
        tuned['validation_episodes'] = 1
    return {'tuned': tuned, 'paper': dict(_PAPER)}
