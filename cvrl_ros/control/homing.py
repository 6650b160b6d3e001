"""How a real rig gets from the end of one episode to the start of the next."""

import math
from collections import deque
from collections.abc import Sequence
from typing import ClassVar

from cvrl_ros.control.braking import CartBrake, SwingBrake
from cvrl_ros.control.braking_watch import BrakingWatch
from cvrl_ros.control.plant import Frame
from cvrl_ros.control.stillness import Stillness
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.schema import Rig

HANGING_WITHIN = 0.5
"""Friction holds a link a few degrees off vertical, and may have done so the other way when it was zeroed."""
_TUMBLING_FROM = 2.0
_REST_BAND = 0.02
_PROGRESS_SECONDS = 2.0
_HOLD_SECONDS = 0.5
_STOPPED_SPEED = 0.02
_STOPPED_SECONDS = 0.1
# How long the motor may work hard in one braking, whatever the rig file says.
_MOST_SWING_SECONDS = 30.0
_MOST_CART_SECONDS = 10.0


class Homing:
    by_hand: ClassVar[bool]
    """Whether a person must set up each episode."""
    zero_advice: ClassVar[str]

    def __init__(self, brake: SwingBrake | CartBrake, free: list[bool], watch: BrakingWatch) -> None:
        self._brake = brake
        self._free = free
        self._braking_watch = watch
        self.at_start = False
        self.stopped = False
        self.progress = ''
        """A line for the operator, if the latest frame of braking has one."""

    def watch(self, frame: Frame) -> None:
        """Call on every frame, to keep `at_start` and `stopped` true to the rig."""
        if self.at_start:
            self.restart()

    def restart(self) -> None:
        """The next braking is a new one."""
        self._braking_watch.restart()

    def spare_turns(self, frame: Frame) -> list[int]:
        """Whole turns that wind no cable, and so are dropped before an episode."""
        return [round(angle / math.tau) * free for angle, free in zip(frame.positions, self._free, strict=True)]

    def brake(self, frame: Frame) -> float:
        """Raises `PlantFault` if braking is of no use."""
        self._braking_watch.watch(frame, unwinding=self._minds_cables(frame), absorbing=self._brake.absorbing)
        return self._brake.effort(frame)

    def _minds_cables(self, frame: Frame) -> bool:
        return False

    def _net_positions(self, frame: Frame) -> list[float]:
        return [angle - math.tau * turns for angle, turns in zip(frame.positions, self.spare_turns(frame), strict=True)]


class AcrobotHoming(Homing):
    by_hand = False
    zero_advice = 'let the links hang at rest'

    def __init__(self, rig: AcrobotRig, frame_seconds: float, count_sizes: Sequence[float]) -> None:
        mechanics = rig.mechanics
        swing = mechanics.swing_seconds
        watch = BrakingWatch(
            mechanics.energy,
            rig.max_effort,
            frame_seconds,
            swing,
            _MOST_SWING_SECONDS,
            'braking did not bring the links to hang still; unwind them by hand, and run cvrl check',
        )
        free = [joint.soft_limit.position is None for joint in rig.joint_list]
        super().__init__(SwingBrake(rig, frame_seconds), free, watch)
        self._stillness = Stillness([max(_REST_BAND, 4.5 * size) for size in count_sizes], swing / 2)
        self._frame_seconds = frame_seconds
        self._progress_frames = round(_PROGRESS_SECONDS / frame_seconds)
        self._recent = deque[list[float]](maxlen=max(1, self._progress_frames // 2))

    def watch(self, frame: Frame) -> None:
        positions = self._net_positions(frame)
        self._stillness.update(frame.time_ns, positions)
        self.at_start = self._stillness.still and max(map(abs, positions)) < HANGING_WITHIN
        super().watch(frame)

    def brake(self, frame: Frame) -> float:
        effort = super().brake(frame)
        self._recent.append(frame.positions)
        self.progress = '' if self._braking_watch.frames % self._progress_frames else self._progress_text(frame)
        return effort

    def _progress_text(self, frame: Frame) -> str:
        swing = max(max(angles) - min(angles) for angles in zip(*self._recent, strict=True)) / 2
        news = 'unwinding the cables' if self._is_wound(frame) else f'the links swing by {math.degrees(swing):.0f}°'
        return f'Coming down for {self._braking_watch.frames * self._frame_seconds:.0f} s: {news}.'

    def _minds_cables(self, frame: Frame) -> bool:
        """To keep a lower link from going over the top, the plan may have to give way to it, which adds energy."""
        is_tumbling = not self._free[1] and abs(frame.positions[1]) > _TUMBLING_FROM
        return is_tumbling or self._is_wound(frame)

    def _is_wound(self, frame: Frame) -> bool:
        return max(map(abs, self._net_positions(frame))) > math.pi - HANGING_WITHIN


class CartHoming(Homing):
    by_hand = True
    zero_advice = 'centre the cart and let the poles hang at rest'

    def __init__(self, rig: CartPoleRig, frame_seconds: float, count_sizes: Sequence[float]) -> None:
        self._cart_brake = CartBrake(rig, frame_seconds)
        watch = BrakingWatch(
            self._cart_brake.drift_energy,
            rig.max_effort,
            frame_seconds,
            rig.mechanics.swing_seconds,
            _MOST_CART_SECONDS,
            'braking did not stop the cart; run cvrl check',
        )
        super().__init__(self._cart_brake, [False] + [True] * len(rig.poles), watch)
        self._range = start_range(rig)
        self._outside_ns: int | None = None
        self._standstill = Stillness([max(_STOPPED_SPEED * _STOPPED_SECONDS, 2.5 * count_sizes[0])], _STOPPED_SECONDS)

    def watch(self, frame: Frame) -> None:
        # Staying inside for a while also bounds the speeds, which one frame measures too coarsely.
        if self._outside_ns is None or max(map(abs, self._net_positions(frame))) > self._range:
            self._outside_ns = frame.time_ns
        self.at_start = frame.time_ns - self._outside_ns >= _HOLD_SECONDS * 1e9
        self._standstill.update(frame.time_ns, [self._cart_brake.centre(frame)])
        self.stopped = self._standstill.still
        super().watch(frame)


def start_range(rig: Rig) -> float:
    """How near to centre and upright a person must hold a cart: as in training, but no finer than about 1°."""
    return max(rig.start_spread + rig.variation.start, 0.02)


def homing_for(rig: Rig, frame_seconds: float, count_sizes: Sequence[float]) -> Homing:
    if isinstance(rig, AcrobotRig):
        return AcrobotHoming(rig, frame_seconds, count_sizes)
    assert isinstance(rig, CartPoleRig)
    return CartHoming(rig, frame_seconds, count_sizes)
