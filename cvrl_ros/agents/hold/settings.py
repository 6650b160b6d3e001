"""Settings and presets of the agent `hold`. Importing them does not load numba."""

from typing import Annotated, Any, Literal

from pydantic import Field

from cvrl_ros.agents.base import AgentKind, AgentSettings, Share
from cvrl_ros.agents.hold.feasibility import doubts
from cvrl_ros.agents.rig_scales import swing_rate, swing_up_steps
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.joints import Positive
from cvrl_ros.rigs.schema import Rig, Variation

Weight = Annotated[float, Field(ge=0, le=100)]
Rate = Annotated[float, Field(gt=0, le=0.1)]


class HoldSettings(AgentSettings):
    """Each of the `episodes` shows how far it has come, and is followed by private practice."""

    batches: Annotated[int, Field(ge=1, le=10_000)]
    """Of practice after each episode, with 16,384 steps in each."""
    value_share: Annotated[float, Field(gt=0, le=1)]
    """Of all practice, for value iteration on the rig as written. PPO then learns a correction, on rough rigs."""
    memory: Literal['filter', 'history', 'reservoir', 'none']
    """What the correction remembers."""
    observer_steps: Annotated[int, Field(ge=3, le=1000)]
    """Roughly how many readings the estimate of the speeds rests on. More trust the model more."""

    horizon: Positive
    """In seconds: a reward counts 1/e as much if it comes this much later."""
    trace: Share
    """The λ of value iteration."""
    goal_softness: Annotated[float, Field(gt=0, le=10)]
    """The width of the reward's step, as a share of the tip's room above the goal."""
    balance_reward: Share
    """The share of the reward for being up that also asks for a motion that is easy to catch."""
    effort_cost: Weight
    """Of full effort, against 1 for being up."""
    limit_cost: Weight
    """Of passing a soft limit, against 1 for being up for ever."""
    value_rate: Rate
    value_noise: Share
    """Exploration at first, as a share of full effort."""
    value_shaking: Share
    """Random torque on the passive joint in value iteration, as a share of gravity's on the level arm."""

    correction_rate: Rate
    correction_noise: Annotated[float, Field(gt=0, le=1)]
    final_noise: Annotated[float, Field(gt=0, le=1)]
    correction_trace: Share
    correction_epochs: Annotated[int, Field(ge=1, le=20)]
    drop_cost: Weight
    """Of the tip sinking below the goal, against 1 for being up for ever."""
    roughness: Weight
    """Scales what no rig file describes: a cable's pull, stiction, backlash and the motor's errors."""


_AS_WRITTEN = {
    'memory': 'none',
    'observer_steps': 8,
    'goal_softness': 0.2,
    'balance_reward': 0.1,
    'effort_cost': 0.01,
    'roughness': 0.0,
}
"""A rig with neither a motor nor a variation exists only as written, so haste costs it nothing."""
_SEEN_WHOLE = {'episodes': 16, 'value_share': 1.0, 'value_shaking': 0.0}
_SEEN_BY_ANGLES = {
    'episodes': 14,
    'value_share': 0.715,
    'value_shaking': 0.03,
    'correction_noise': 0.12,
    'final_noise': 0.04,
}
"""The observer's errors are all that is left to correct."""


def zero_error_range(rig: Rig) -> float:
    """No rig is zeroed much better than to a degree, whatever its file says."""
    return max(rig.variation.zero_error, 0.025)


def hold_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    assert isinstance(rig, AcrobotRig)
    rate = swing_rate(rig)
    least_horizon = 2 * swing_up_steps(rig) * rig.period
    tuned = {
        'episodes': 24,
        'batches': 100,
        'value_share': 0.55,
        'memory': 'filter',
        'observer_steps': 4,
        'horizon': round(max(5 / rate, least_horizon), 3),
        'trace': round(max(0.0, 1 - 2 * rate * rig.period), 3),
        'goal_softness': 0.5,
        'balance_reward': 0.8,
        'effort_cost': 0.1,
        'limit_cost': 0.3,
        'value_rate': 0.003,
        'value_noise': 0.3,
        'value_shaking': 0.08,
        'correction_rate': 0.002,
        'correction_noise': 0.2,
        'final_noise': 0.07,
        'correction_trace': 0.75,
        'correction_epochs': 2,
        'drop_cost': 0.1,
        'roughness': 1.0,
    }
    if rig.hardware is None and rig.variation == Variation():
        tuned |= _AS_WRITTEN | {'horizon': round(max(3 / rate, least_horizon), 3)}
        tuned |= _SEEN_WHOLE if rig.senses_velocities else _SEEN_BY_ANGLES
    return {'tuned': tuned}


HOLD = AgentKind(
    'cvrl_ros.agents.hold.agent:HoldAgent',
    HoldSettings,
    hold_presets,
    rig_kinds=('acrobot',),
    tasks=('hold',),
    trains_itself=True,
    doubts=doubts,
    repeatable=True,
    compiled_play='together',
    patience=None,
)
