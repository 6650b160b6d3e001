"""The one safety gate: every effort passes through it, and it checks every encoder frame."""

import math
from typing import Any

from cvrl_ros.control.motor_heat import MotorHeat
from cvrl_ros.control.observation import Observation, Place
from cvrl_ros.control.plant import Frame, PlantFault
from cvrl_ros.control.stall_guard import StallGuard
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.simulation.model import beyond_limit, pack_model

# An answer is good for its own period and half of the next, so the motor is off within two.
_LIFETIME_PERIODS = 1.5
_LATE_PERIODS = 0.5
_SILENCE_SECONDS = 1.0
# An agent that was merely held up gives many stale answers, but catches up quickly.
_MOST_STALE_ANSWERS = 10
_MOST_STALE_SECONDS = 10.0
_beyond_limit = beyond_limit.py_func  # type: ignore[attr-defined]


def patience_seconds(period: float) -> float:
    """How long after its last answer an agent counts as gone."""
    return _LIFETIME_PERIODS * period + _SILENCE_SECONDS


class Gate:
    """It reads time from the frames alone, so it behaves the same on a simulated clock."""

    def __init__(self, rig: Rig, heat: MotorHeat | None = None) -> None:
        self.armed = False
        self.fault = ''
        """Latched until the next `arm`."""
        self.counts = dict.fromkeys(('late_commands', 'rejected_commands', 'clamped_commands', 'missed_periods'), 0)
        self._max_effort, self._period_ns = rig.max_effort, rig.period * 1e9
        model = pack_model(rig)[0]
        self._soft, self._hard = (
            [
                (
                    joint,
                    *(float(model[name][joint]) for name in ('stopping', f'{level}_position', f'{level}_speed')),
                )
                for joint in range(len(rig.joint_names))
                if min(model[f'{level}_position'][joint], model[f'{level}_speed'][joint]) < math.inf
            ]
            for level in ('soft', 'hard')
        )
        self._heat = heat
        self._guard = StallGuard(rig) if heat else None
        self._names = rig.joint_names
        self._now_ns, self._deadline_ns = 0, 0.0
        self._question: Observation | None = None
        self._answer: float | None = None
        self._stale_answers = 0
        self._stale_since_ns = 0

    def arm(self) -> None:
        self.armed, self.fault = True, ''
        self._question, self._deadline_ns = None, 0.0
        self._stale_answers = 0
        if self._guard:
            self._guard.forget_standstills()

    def disarm(self, fault: str = '') -> None:
        """The first fault is kept: later ones are usually its effects."""
        self.armed, self.fault = False, self.fault or fault

    def check_frame(self, frame: Frame) -> bool:
        """Returns whether a soft limit is passed, and raises `PlantFault` at a hard one or to save the motor."""
        self._now_ns = frame.time_ns
        if self.armed:
            self.check_hard_limits(frame)
            if self._heat and self._heat.overheating:
                raise PlantFault(
                    'the motor would overheat; let it cool, and lower the efforts or shorten the episodes. '
                    f'If it is cool, look at {self._heat.rating_keys}'
                )
            if self._guard:
                self._guard.check(frame)
        return self._joint_beyond(self._soft, frame) is not None

    def check_hard_limits(self, frame: Frame) -> None:
        if not math.isfinite(sum(frame.positions) + sum(frame.velocities)):
            raise PlantFault('a reading is not finite; in simulation, shorten timing.integration_step')
        if (joint := self._joint_beyond(self._hard, frame)) is not None:
            name = self._names[joint]
            doubt = f'. If it did not move like that, look at joints.{name}.encoder' if self._guard else ''
            raise PlantFault(
                f'{name} passed its hard limit, at position {frame.positions[joint]:.2f} '
                f'and speed {frame.velocities[joint]:.1f}{doubt}'
            )

    def ask(self, observation: Observation) -> None:
        """From now on only this observation can be answered."""
        place = self._question.place if self._question else None
        if place and observation.place and observation.place.step > place.step and self._answer is None:
            self.counts['missed_periods'] += 1
            if self._now_ns > self._deadline_ns + _SILENCE_SECONDS * 1e9:
                raise PlantFault('the agent stopped answering')
        self._question, self._answer = observation, None

    def admit(self, stamp_ns: int, place: Place | None, effort: float) -> float | None:
        """The effort that a command may apply, or None if it is rejected or merely repeated."""
        question = self._question
        if question is None or (stamp_ns, place) != question[:2] or not self.armed or not math.isfinite(effort):
            if place is not None:
                stale = question is not None and 0 < stamp_ns < question.stamp_ns
                self.counts['late_commands'] += stale
                self.counts['rejected_commands'] += 1
                if stale and self.armed:
                    self._note_stale_answer()
            return None
        if self._answer is not None:
            if effort != self._answer:
                raise PlantFault('one observation got two different commands; is a second agent running?')
            return None
        self._answer = effort
        self._stale_answers = 0
        self._deadline_ns = stamp_ns + _LIFETIME_PERIODS * self._period_ns
        if place is not None:
            self.counts['late_commands'] += self._now_ns - stamp_ns >= _LATE_PERIODS * self._period_ns
            self.counts['clamped_commands'] += abs(effort) > self._max_effort
        return self.allow(effort)

    def keep_alive(self) -> None:
        """A request for a reset shows that the agent is there, as an answer does."""
        self._deadline_ns = self._now_ns + _LIFETIME_PERIODS * self._period_ns

    @property
    def open(self) -> bool:
        """Whether it is armed, with an agent that answers."""
        return self.armed and self._now_ns < self._deadline_ns

    def allow(self, effort: float) -> float:
        """Any effort, braking included, is clamped, and is zero unless the gate is open."""
        if not self.open or not math.isfinite(effort):
            return 0.0
        return min(max(effort, -self._max_effort), self._max_effort)

    def _note_stale_answer(self) -> None:
        """Step 0 is offered for as long as it takes, so an agent that is always too slow would wait for ever."""
        if not self._stale_answers:
            self._stale_since_ns = self._now_ns
        self._stale_answers += 1
        seconds = (self._now_ns - self._stale_since_ns) * 1e-9
        if self._stale_answers > _MOST_STALE_ANSWERS and seconds > _MOST_STALE_SECONDS:
            raise PlantFault(
                f'the agent is too slow: every answer comes after the next observation, {self._period_ns * 1e-9:g} s '
                'later. Make its reset and act quicker, or lengthen timing.period'
            )

    @staticmethod
    def _joint_beyond(limits: list[tuple[Any, ...]], frame: Frame) -> int | None:
        for joint, *bounds in limits:
            if _beyond_limit(frame.positions[joint], frame.velocities[joint], *bounds):
                return joint
        return None
