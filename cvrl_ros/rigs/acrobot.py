"""The rig file of a two-link robot with one motor: at the elbow of an Acrobot, or the shoulder of a Pendubot."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cvrl_ros.rigs.joints import Link, NonNegative, Positive, at_most
from cvrl_ros.rigs.mechanics import DoublePendulum
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.tasks.base import AcrobotTask
from cvrl_ros.storage.validation import Schema


class AcrobotJoints(Schema):
    shoulder: Link
    elbow: Link


class Actuator(Schema):
    """How the torque departs from the effort that was asked for. `cvrl identify` measures these."""

    added_inertia: NonNegative = 0.0
    """What the driven joint seems to gain because a board makes up for back-EMF late."""
    effort_limit: Positive | None = None
    """The torque at which the motor saturates."""
    lag: NonNegative = 0.0
    """The part of `timing.delay` that is a first-order lag."""
    backlash: Annotated[float, Field(ge=0), at_most(0.2, 'radians, not degrees')] = 0.0
    """± this many radians between the motor and its link."""


class AcrobotRig(Rig):
    kind: Literal['acrobot']
    joints: AcrobotJoints
    driven_joint: Literal['elbow', 'shoulder'] = 'elbow'
    actuator: Actuator | None = None
    goal: AcrobotTask

    @property
    def goal_lengths(self) -> tuple[float, float]:
        return self.goal.link_lengths or (self.joints.shoulder.length, self.joints.elbow.length)

    @property
    def driven_index(self) -> int:
        return self.joint_names.index(self.driven_joint)

    @property
    def pumping_direction(self) -> float:
        """Torque adds to the swing when it has the sign of this times the shoulder's speed."""
        return 1.0 if self.driven_joint == 'shoulder' else -1.0

    @property
    def mechanics(self) -> DoublePendulum:
        return DoublePendulum(self.joints.shoulder, self.joints.elbow, self.gravity, self.added_inertias)

    @property
    def added_inertias(self) -> list[float]:
        added = self.actuator.added_inertia if self.actuator else 0.0
        return [added if name == self.driven_joint else 0.0 for name in self.joint_names]

    def behind_the_board(self) -> Self:
        if not self.actuator:
            return self
        return self.model_copy(update={'actuator': self.actuator.model_copy(update={'added_inertia': 0.0})})

    def largest_torques(self) -> list[float]:
        upper, lower = map(abs, self.mechanics.weights)
        return [upper + lower + self.max_effort, lower + self.max_effort]

    @model_validator(mode='after')
    def _check_hanging(self) -> Self:
        if sum(self.mechanics.weights) <= 0:
            raise ValueError('joints: the arm would not hang at zero; measure each centre_of_mass towards the tip')
        return self

    @model_validator(mode='after')
    def _check_lag(self) -> Self:
        if self.actuator and self.actuator.lag > self.delay:
            raise ValueError(f'actuator.lag: it is a part of timing.delay, so keep it within {self.delay:g} s')
        return self

    @model_validator(mode='after')
    def _check_goal(self) -> Self:
        reach = sum(self.goal_lengths)
        if abs(self.goal.height) >= reach:
            raise ValueError(f'goal.height: the tip only reaches ±{reach:g} m; choose a height inside that, in metres')
        return self
