"""The part of a rig file that every kind of rig shares."""

from __future__ import annotations

import math
import unicodedata
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, SerializationInfo, field_serializer, field_validator, model_validator

from cvrl_ros.errors import JobFailed
from cvrl_ros.rigs.hardware import Hardware
from cvrl_ros.rigs.joints import Joint, NonNegative, Positive, Signed, at_most
from cvrl_ros.rigs.mechanics import Mechanics
from cvrl_ros.rigs.tasks.base import Task, tasks_like
from cvrl_ros.storage.validation import Schema

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_FARTHEST = 1e9
MOST_EFFORTS = 33
MOST_DELAY_PERIODS = 6
FRICTION_SHARPNESS = 100.0
"""Coulomb friction rises as atan(100·speed), the shape that the bench rig's owners fitted."""

Share = Annotated[float, Field(ge=0), at_most(0.9, 'a share of 1, not percent')]


class Timing(Schema):
    period: Annotated[float, Field(ge=0.005), at_most(10, 'seconds, not milliseconds')]
    encoder_rate: Annotated[float, Field(gt=0, le=1000)]
    """Frames a second, each of which the safety gate checks."""
    integration_step: Annotated[float, Field(ge=1e-5)]
    delay: NonNegative = 0.0
    """From sampling to torque. Only simulated plants add it."""

    @property
    def frames_per_period(self) -> int:
        return round(self.period * self.encoder_rate)

    @property
    def steps_per_frame(self) -> int:
        return round(1 / (self.encoder_rate * self.integration_step))

    @model_validator(mode='after')
    def _check_whole_ratios(self) -> Self:
        if not math.isclose(self.frames_per_period, self.period * self.encoder_rate, rel_tol=1e-4):
            raise ValueError(f'make encoder_rate a whole multiple of 1/period ({1 / self.period:g} Hz)')
        if not math.isclose(self.steps_per_frame * self.integration_step * self.encoder_rate, 1, rel_tol=1e-4):
            raise ValueError(f'make integration_step divide 1/encoder_rate ({1 / self.encoder_rate:g} s)')
        return self


class Variation(Schema):
    """Training draws each episode's rig evenly from these ranges. Scores use the rig as written."""

    dynamics: Share = 0.0
    """± this share of each mass, centre of mass and inertia."""
    friction: Share = 0.0
    delay: NonNegative = 0.0
    """± this many seconds, but never below zero."""
    zero_error: NonNegative = 0.0
    """± this much is added to each position that is read."""
    start: NonNegative = 0.0
    """± this much is added to each starting position."""
    effort_noise: Share = 0.0
    """Each period's effort is off by a normal draw, with this share of full effort as its deviation."""
    pushes: NonNegative = 0.0
    """About every two seconds the first joint is pushed for one period, with up to ± this share of full effort."""


class Rig(Schema):
    kind: str
    name: Annotated[str, Field(min_length=1, max_length=255)]
    gravity: Positive = 9.81
    joints: Schema
    efforts: tuple[Signed, ...]
    """The agent's choices, in N·m or N. The gate clamps to the largest."""
    senses_velocities: bool = False
    start_spread: NonNegative = 0.0
    """Every position and velocity starts within ± this of zero."""
    timing: Timing
    goal: Task
    variation: Variation = Field(default_factory=Variation)
    hardware: Hardware | None = None

    @property
    @abstractmethod
    def driven_index(self) -> int:
        """Where the joint with the motor stands among the joints."""

    @property
    @abstractmethod
    def mechanics(self) -> Mechanics:
        """Worked out anew each time, so keep it."""

    @property
    def joint_names(self) -> list[str]:
        return [name for name, joint in self.joints if joint is not None]

    @property
    def joint_list(self) -> list[Joint]:
        return [joint for _, joint in self.joints if joint is not None]

    @property
    def sensors(self) -> list[str]:
        """What each number of a reading is."""
        quantities = ('position', 'velocity') if self.senses_velocities else ('position',)
        return [f'{name}.{quantity}' for quantity in quantities for name in self.joint_names]

    @property
    def period(self) -> float:
        return self.timing.period

    @property
    def delay(self) -> float:
        return self.timing.delay

    @property
    def max_effort(self) -> float:
        return max(map(abs, self.efforts))

    @property
    def repeatable(self) -> bool:
        """Whether the same efforts always give the same readings, when the rig is not varied."""
        return not self.start_spread and not any(joint.encoder.noise for joint in self.joint_list)

    def behind_the_board(self) -> Self:
        """The rig as its motor's true torque meets it, without what the board's own timing seems to add."""
        return self

    @abstractmethod
    def largest_torques(self) -> list[float]:
        """For each joint, what gravity and full effort can put on it; 0 if it does not turn."""

    def longest_steps(self) -> list[float]:
        """For each joint's friction: RK4 is stable while the step times the decay rate stays below 2.78."""
        slopes = (j.viscous_friction + j.coulomb_friction * FRICTION_SHARPNESS * 2 / math.pi for j in self.joint_list)
        pairs = zip(self.mechanics.lightest_inertias, slopes, strict=True)
        return [2.78 * inertia / slope if slope else math.inf for inertia, slope in pairs]

    def half_radian_times(self) -> list[float]:
        """How soon each joint can turn that far from rest. A longer step gives motion that means nothing."""
        pairs = zip(self.mechanics.lightest_inertias, self.largest_torques(), strict=True)
        return [math.sqrt(max(inertia, 0.0) / torque) if torque else math.inf for inertia, torque in pairs]

    def check_reading(self, position: float) -> None:
        """For a simulated reading. Unchecked, NaN would pass for a balanced pole, and a runaway for a swing-up."""
        if not abs(position) < _FARTHEST:
            raise JobFailed(f'{self.name}: timing.integration_step: the simulation diverged. Shorten the step.')

    def rollout(self, state: ArrayLike, efforts: ArrayLike, dt: float) -> NDArray[Any]:
        """The bare dynamics, with no delay, sensors or clamps: one RK4 step of `dt` for each row of efforts.

        `state` is (..., 2J), positions then velocities; `efforts` is (..., N, J), on every joint.
        Returns (..., N+1, 2J).
        """
        from cvrl_ros.simulation.rollout import rollout

        return rollout(self, state, efforts, dt)

    @field_validator('goal', mode='before')
    @classmethod
    def _choose_task(cls, given: Any) -> Any:
        """What names no task of this kind of rig is left for the field's own type to refuse."""
        if not isinstance(given, dict):
            return given
        base: Any = cls.model_fields['goal'].annotation
        name = given.get('task', base.model_fields['task'].default)
        return tasks_like(base).get(str(name), base).model_validate(given)

    @field_serializer('goal')
    def _dump_task(self, goal: Task, info: SerializationInfo) -> dict[str, Any]:
        """With the task's own keys, which the field's type lacks."""
        return goal.model_dump(mode=info.mode, exclude_none=info.exclude_none, exclude_defaults=info.exclude_defaults)

    @field_validator('name')
    @classmethod
    def _check_name(cls, name: str) -> str:
        if any(unicodedata.category(letter) == 'Cc' for letter in name):
            raise ValueError('write it on one line, without control characters')
        return name

    @field_validator('efforts')
    @classmethod
    def _check_efforts(cls, efforts: tuple[float, ...]) -> tuple[float, ...]:
        if not 2 <= len(set(efforts)) == len(efforts) <= MOST_EFFORTS:
            raise ValueError(f'list 2 to {MOST_EFFORTS} different levels, such as [-1, 0, 1]')
        return efforts

    @model_validator(mode='after')
    def _check_delay(self) -> Self:
        longest = MOST_DELAY_PERIODS * self.period
        if self.delay + self.variation.delay > longest:
            raise ValueError(f'timing.delay: with its variation, keep it within {longest:g}; the unit is seconds')
        return self

    @model_validator(mode='after')
    def _check_step(self) -> Self:
        longest, cause, name = min(
            (step, cause, name)
            for cause, steps in (('friction', self.longest_steps()), ('acceleration', self.half_radian_times()))
            for name, step in zip(self.joint_names, steps, strict=True)
        )
        if self.timing.integration_step > longest:
            raise ValueError(
                f'timing.integration_step: too long for the {cause} of `{name}`; use {0.95 * longest:.2g} or less'
            )
        return self
