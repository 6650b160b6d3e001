"""Torque that makes an unknown Acrobot or Pendubot show its dynamics. It trusts none of the rig file's physics."""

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
_NEEDED_ANGLE = 0.8
# Enough for the terms in sine and cosine to show. Speeds peak between readings, hence the small share.
_WIDEST_ANGLES = 1.0, 1.3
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
        self._ceiling = 1.0
        self._widest = [0.0, 0.0]
        self._retreats = Counter[str]()

    def observe(self, reading: Sequence[float], reward: float, ending: Ending) -> None:
        self._changes = [now - before for now, before in zip(reading, self._angles, strict=False)]
        self._angles = list(reading[:2])
        self._widest = [max(widest, abs(angle)) for widest, angle in zip(self._widest, self._angles, strict=True)]

    def act(self) -> float:
        period = self.rig.period
        if bound := self._passed_bound():
            # Without a model, zero is the only torque that is sure to add no energy.
            if self._hold is not None:
                self._retreats[bound] += 1
                self._ceiling = self._share * _LASTING_RETREAT
                self._share = self._share * _RETREAT
                self._hold = None
            return 0.0
        if not self._hold:
            self._choose_level()
        assert self._hold
        self._hold -= 1
        with_the_swing = self.rig.pumping_direction * self._changes[0]
        level = math.copysign(self._level, with_the_swing) if self._pumping else self._level
        effort = self._share * level * self.rig.max_effort
        self._share = min(self._ceiling, self._share * self._growth**period)
        if self._too_narrow:
            self._ceiling = min(self._ceiling * _RECOVERY_A_SECOND**period, 1.0)
        return effort

    @property
    def remark(self) -> str:
        shoulder, elbow = self._widest
        reached = f'The shoulder swung to {shoulder:.1f} rad, and the elbow to {elbow:.1f}.'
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

    def _choose_level(self) -> None:
        """A swing that stays narrow under full torque gets more pumping, and harder."""
        draws = self._random
        self._hold = max(1, round(draws.choice(_HOLD_SECONDS) / self.rig.period))
        self._level = draws.uniform(-1, 1)
        needs_more = self._too_narrow and self._share == self._ceiling
        self._pumping = draws.random() < (_NEEDY_PUMPING_SHARE if needs_more else _PUMPING_SHARE)
        if needs_more and self._pumping:
            self._level = (1 + abs(self._level)) / 2

    def _passed_bound(self) -> str:
        """The key that sets it, or nothing."""
        reach = self.settings.reach
        rig = self.rig
        motions = zip(rig.joint_names, rig.joint_list, self._angles, self._changes, _WIDEST_ANGLES, strict=True)
        for name, joint, angle, change, widest in motions:
            limit = joint.soft_limit
            if abs(angle) > reach * widest:
                return 'reach'
            if abs(angle) > _POSITION_SHARE * (limit.position or math.inf):
                return f'joints.{name}.soft_limit.position'
            if abs(change) > reach * _SPEED_SHARE * (limit.speed or math.inf) * rig.period:
                return f'joints.{name}.soft_limit.speed'
        return ''
