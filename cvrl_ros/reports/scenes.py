"""Pictures of the rig itself: many exposures in one, or a film."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from cvrl_ros.reports.axes import drawable
from cvrl_ros.reports.charts import svg_path
from cvrl_ros.reports.motion import Motion, link_ends
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig

_MARGIN = 18
_EXPOSURES = 48
_FRAMES_A_SECOND = 30
_MOST_FRAMES = 3000
_TRAIL_POINTS = 2000


@dataclass(frozen=True)
class Scene:
    """Where things lie in a picture. Points are complex numbers, in pixels to the right and down."""

    title: str
    motion: Motion
    width: int = 550
    height: int = 420
    hanging_poles: bool = False
    """Whether to leave room for them under the track."""

    @property
    def has_cart(self) -> bool:
        return isinstance(self.motion.rig, CartPoleRig)

    @cached_property
    def view(self) -> tuple[complex, float]:
        """The pixel of the rig's origin, and the pixels in a metre."""
        rig = self.motion.rig
        if isinstance(rig, CartPoleRig):
            above = max(pole.length for pole in rig.poles)
            below = above if self.hanging_poles else above / 12
            aside = rig.goal.cart_position + above * math.sin(rig.goal.pole_angle) / 2
        else:
            above = below = aside = -float(link_ends(rig, np.zeros((1, 2))).imag.min())
        scale = min((self.width / 2 - _MARGIN) / aside, (self.height - 2 * _MARGIN) / (above + below))
        return complex(self.width / 2, (self.height + (above - below) * scale) / 2), scale

    @property
    def rule(self) -> tuple[complex, complex]:
        """The ends of the goal line, or of the track."""
        rig = self.motion.rig
        (origin, scale) = self.view
        if isinstance(rig, AcrobotRig):
            level = origin.imag - rig.goal.height * scale
            return complex(_MARGIN, level), complex(self.width - _MARGIN, level)
        assert isinstance(rig, CartPoleRig)
        return origin - rig.goal.cart_position * scale, origin + rig.goal.cart_position * scale

    @property
    def rule_label(self) -> str:
        """Empty if the task has no goal line to draw."""
        if self.has_cart:
            return 'track'
        return 'goal' if self.motion.rig.goal.scored else ''

    def poses(self, most: int, seconds_apart: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced times from the first sample to the last, and the ends of each link at them."""
        first, last = self.motion.time[[0, -1]]
        times = np.linspace(
            first, last, min(most, 1 + math.ceil((last - first) / seconds_apart)) if seconds_apart else most
        )
        return times, self.link_pixels(self.motion.positions_at(times))

    def link_pixels(self, positions: np.ndarray) -> np.ndarray:
        origin, scale = self.view
        return origin + scale * link_ends(self.motion.rig, drawable(positions)).conj()


class Strobe(Scene):
    template: ClassVar[str] = 'strobe.html'

    def exposures(self) -> list[tuple[float, list[list[complex]]]]:
        """Each with its age, from 0 for the first to 1 for the last."""
        _, poses = self.poses(_EXPOSURES)
        return list(zip(np.linspace(0, 1, _EXPOSURES).tolist(), np.nan_to_num(poses).round(1).tolist(), strict=True))

    def trail(self) -> str:
        tips = self.poses(min(_TRAIL_POINTS, len(self.motion.time)))[1][:, -1, 1]
        return svg_path(tips.real, tips.imag)


class Film(Scene):
    template: ClassVar[str] = 'film.html'

    def frames(self) -> list[list[float]]:
        """Each is a time, and then x and y of both ends of each link."""
        times, poses = self.poses(_MOST_FRAMES, 1 / _FRAMES_A_SECOND)
        pixels = np.nan_to_num(np.ascontiguousarray(poses).reshape(len(times), -1).view(float))
        return np.column_stack([times.round(3), pixels.round(1)]).tolist()
