"""Torque that makes an unknown Acrobot or Pendubot show its dynamics. It trusts none of the rig file's masses."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from cvrl_ros.agents.base import Agent, AgentKind, AgentSettings
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.endings import Ending
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.tasks.excitation import Excitation

_FIRST_SHARE = 0.1
_GROWING_SHARE = 1 / 3  # of the time
_MOST_GROWTH_A_SECOND = 1.6
_RECOVERY_A_SECOND = 1.05
_RETREAT = 0.8
_LASTING_RETREAT = 0.9
_HOLD_SECONDS = 0.2, 0.2, 0.2, 0.4, 0.6
_PUMPING_SHARE = 0.3
_NEEDY_PUMPING_SHARE = 0.8
_COASTING_SHARE = 0.2  # Only coasting tells a bridge's back-EMF from friction.
_NEEDED_ANGLE = 0.8
_STROKE = 1.4
_STROKE_SHARE_OF_LIMIT = 0.35
_STEERING_GAIN = 2.0  # of the level, for each radian
_STEERING_SECONDS = 0.08
_MEMORY_SECONDS = 0.5
_STILL_SPEED = 0.4
_STUCK_SECONDS = 0.3
# Enough for the terms in sine and cosine to show. Speeds peak between readings, hence the small share.
_WIDEST_ANGLES = 1.0, 1.3
_WIDEST_PENDUBOT_SWINGS = 0.6, 0.85
_PENDULUM_SHARE = 0.8  # A link swings like a pendulum of 2/3 to all of its length.
_GIVING_WAY = 0.3
_POSITION_SHARE = 0.5
_SPEED_SHARE = 0.25
# Quick readings miss no peak. Wider swings then keep friction and backlash from biasing the fit.
_QUICK_PERIOD = 0.02
_QUICK_REACH = 1.8


class ExcitationSettings(AgentSettings):
    seconds: Annotated[float, Field(ge=5, le=50)]
    """The driver's braking follows, and the whole must stay within a minute."""
    reach: Annotated[float, Field(ge=0.2, le=2)] = 1.0
    """Scales the angles and speeds at which it retreats."""


def excitation_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    reach = _QUICK_REACH if rig.period <= _QUICK_PERIOD else 1.0
    return {'tuned': {'episodes': 1, 'seconds': 40, 'reach': reach}}


def excitation_task(rig: Rig, settings: ExcitationSettings) -> Rig:
    """One long episode."""
    assert isinstance(rig, AcrobotRig)
    steps = math.ceil(settings.seconds / rig.period)
    task = Excitation(task='excite', max_steps=steps, height=rig.goal.height, link_lengths=rig.goal.link_lengths)
    return rig.model_copy(update={'goal': task})


class ExcitationAgent(Agent):
    """Random torque steps, mixed with pumping, whose size grows from a tenth and retreats when the rig is lively."""

    kind = AgentKind(
        settings=ExcitationSettings,
        presets=excitation_presets,
        rig_kinds=('acrobot',),
        own_task=excitation_task,
        learns=False,
        drives_untrained=True,
        rehearsed=False,  # the file's physics are not known yet
        patience=None,
        executable='qdot_agent',
    )
    rig: AcrobotRig
    settings: ExcitationSettings

    def __init__(self, rig: Rig, settings: ExcitationSettings, seed: int, learning: bool) -> None:
        super().__init__(rig, settings, seed, learning)
        self._growth = min(_FIRST_SHARE ** (-1 / (_GROWING_SHARE * settings.seconds)), _MOST_GROWTH_A_SECOND)
        self.begin([0.0, 0.0], 0)

    def begin(self, reading: Sequence[float], episode: int) -> None:
        self._random = random.Random(f'{self.seed}/{episode}')
        self._share = _FIRST_SHARE
        self._level = 0.0
        self._pumping = False
        self._hold: int | None = 0  # periods left of this level; None while the rig calms down
        self._angles = list(reading[:2])
        self._changes = [0.0, 0.0]
        self._centre = 0.0  # of the shoulder's swing
        self._momentum = 0.0
        self._still_periods = 0  # of the driven joint
        self._ceiling = 1.0
        self._widest = [0.0, 0.0]
        self._retreats = Counter[str]()
        self._was_cut_short = False

    def observe(self, reading: Sequence[float], reward: float, ending: Ending) -> None:
        self._changes = [now - before for now, before in zip(reading, self._angles, strict=False)]
        self._angles = list(reading[:2])
        self._was_cut_short = ending is Ending.LIMIT
        period = self.rig.period
        # Only gravity changes the momentum about the shoulder. Its speed would mostly show the elbow's recoil.
        fading = min(period / _MEMORY_SECONDS, 1.0)
        self._centre += fading * (self._angles[0] - self._centre)
        self._momentum += fading * (self._centre - self._angles[0] - self._momentum)
        is_still = abs(self._changes[self.rig.driven_index]) < _STILL_SPEED * period
        self._still_periods = self._still_periods + 1 if is_still else 0
        self._widest = [max(widest, abs(angle)) for widest, angle in zip(self._widest, self._angles, strict=True)]

    def act(self) -> float:
        period = self.rig.period
        if bound := self._passed_bound():
            if self._hold is not None:
                self._retreats[bound] += 1
                self._ceiling = self._share * _LASTING_RETREAT
                self._share = self._share * _RETREAT
                self._hold = None
            return self._calming_effort()
        if not self._hold:
            self._choose_level()
        assert self._hold
        self._hold -= 1
        level = self._pumping_level() if self._pumping else self._level
        effort = self._share * level * self.rig.max_effort
        self._share = min(self._ceiling, self._share * self._growth**period)
        if self._too_narrow:
            self._ceiling = min(self._ceiling * _RECOVERY_A_SECOND**period, 1.0)
        return effort

    @property
    def remark(self) -> str:
        shoulder, elbow = self._widest
        reached = f'The shoulder swung to {shoulder:.1f} rad, and the elbow to {elbow:.1f}.'
        if self._was_cut_short:
            shares = self._limit_shares()
            nearest = max(shares, key=shares.__getitem__)
            return f'{reached} {nearest} ended it early: raise that if the rig allows it, or lower the efforts.'
        if not self._too_narrow:
            return reached
        limits = Counter({key: count for key, count in self._retreats.items() if key.startswith('joints.')})
        if limits:
            cause = f'{limits.most_common(1)[0][0]} held it back: raise that if the rig allows it'
        elif self._share == 1:
            cause = f'The torque of {self.rig.max_effort:g} N·m held it back: raise efforts if the motor allows it'
        else:
            cause = 'Time ran out first: shake it for longer'
        return f'{reached} A good fit needs {_NEEDED_ANGLE:g} rad of each. {cause}.'

    @property
    def _too_narrow(self) -> bool:
        return min(self._widest) < _NEEDED_ANGLE

    def _pumping_level(self) -> float:
        """An elbow pumps by its angle, which a gearbox makes lag behind the torque. So quick readings steer it."""
        rig = self.rig
        if rig.driven_joint == 'shoulder' or rig.period > _QUICK_PERIOD:
            return math.copysign(self._level, rig.pumping_direction * self._changes[0])
        stroke = min(_STROKE, _STROKE_SHARE_OF_LIMIT * (rig.joints.elbow.soft_limit.position or math.inf))
        wanted = math.copysign(stroke, self._momentum)
        top_speed = _STROKE_SHARE_OF_LIMIT * (rig.joints.elbow.soft_limit.speed or math.inf)
        stride = min(max(wanted - self._angles[1], -_STEERING_SECONDS * top_speed), _STEERING_SECONDS * top_speed)
        return abs(self._level) * self._steered(stride - _STEERING_SECONDS * self._changes[1] / rig.period)

    def _calming_effort(self) -> float:
        """With slow readings, only zero is sure to add no energy. A joint that sticks out there is pushed back."""
        rig = self.rig
        driven = rig.driven_index
        if self._still_periods * rig.period >= _STUCK_SECONDS:
            self._share = min(self._share * self._growth**rig.period, 1.0)
            return -math.copysign(self._share * rig.max_effort, self._angles[driven])
        if rig.period > _QUICK_PERIOD:
            return 0.0
        change = self._changes[driven]
        if rig.driven_joint == 'shoulder':  # If it only held still, the lower link would keep its swing.
            change -= _GIVING_WAY * math.cos(self._angles[1]) * self._changes[1]
        return self._share * rig.max_effort * self._steered(-_STEERING_SECONDS * change / rig.period)

    @staticmethod
    def _steered(error: float) -> float:
        return min(max(_STEERING_GAIN * error, -1.0), 1.0)

    def _choose_level(self) -> None:
        """A swing that stays narrow under full torque gets more pumping, and harder."""
        draws = self._random
        self._hold = max(1, round(draws.choice(_HOLD_SECONDS) / self.rig.period))
        self._level = draws.uniform(-1, 1)
        needs_more = self._too_narrow and (self._share == self._ceiling or bool(self._retreats))
        self._pumping = draws.random() < (_NEEDY_PUMPING_SHARE if needs_more else _PUMPING_SHARE)
        if needs_more and self._pumping:
            self._level = (1 + abs(self._level)) / 2
        elif not self._pumping and draws.random() < _COASTING_SHARE:
            self._level = 0.0

    def _passed_bound(self) -> str:
        """The key that sets it, or nothing."""
        reach = self.settings.reach
        if self._is_wide:
            return 'reach'
        for key, share in self._limit_shares().items():
            if share > (_POSITION_SHARE if key.endswith('position') else reach * _SPEED_SHARE):
                return key
        return ''

    @property
    def _is_wide(self) -> bool:
        """Nothing holds a Pendubot's lower link, which wide swings send spinning. So its speeds count as well."""
        rig = self.rig
        reach = self.settings.reach
        is_quick = rig.period <= _QUICK_PERIOD
        if rig.driven_joint == 'elbow' or not is_quick:
            ahead = _STEERING_SECONDS / rig.period if is_quick else 0.0
            swings = zip(self._angles, self._changes, _WIDEST_ANGLES, strict=True)
            return any(abs(angle + ahead * change) > reach * most for angle, change, most in swings)
        links = rig.joints.shoulder, rig.joints.elbow
        motions = zip(links, self._angles, self._changes, _WIDEST_PENDUBOT_SWINGS, strict=True)
        return any(
            math.cos(angle) - _PENDULUM_SHARE * joint.length * (change / rig.period) ** 2 / (2 * rig.gravity)
            < math.cos(reach * most)
            for joint, angle, change, most in motions
        )

    def _limit_shares(self) -> dict[str, float]:
        """How much of each soft limit the latest reading takes, by its key."""
        rig = self.rig
        shares = {}
        motions = zip(rig.joint_names, rig.joint_list, self._angles, self._changes, strict=True)
        for name, joint, angle, change in motions:
            limit = joint.soft_limit
            shares[f'joints.{name}.soft_limit.position'] = abs(angle) / (limit.position or math.inf)
            shares[f'joints.{name}.soft_limit.speed'] = abs(change) / rig.period / (limit.speed or math.inf)
        return shares
