"""Turns a snapshot into what the page shows. The reports' own templates draw all that stands still."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvrl_ros.control.plant_telemetry import EFFORT, FIRST_POSITION, HEAT, TIME
from cvrl_ros.reports.axes import drawable
from cvrl_ros.reports.charts import Chart, Series, svg_path
from cvrl_ros.reports.learning import ending_words, learning_curve
from cvrl_ros.reports.motion import Motion
from cvrl_ros.reports.motion_charts import effort_unit
from cvrl_ros.reports.page import Finding, counted, templates
from cvrl_ros.reports.scenes import Scene
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.joints import Cart
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.view.playhead import WINDOW_SECONDS, Playhead
from cvrl_ros.view.snapshot import Curve, Snapshot

_STAGE_SIZE = 550, 520
_TRAIL_SECONDS = 0.6
_JUMP = 0.05  # beyond what the speeds explain
_LEAST_ANGLE = 3.5  # A little past upright.
_EFFORT_COLOUR, _HEAT_COLOUR = 4, 5


class Strip(NamedTuple):
    """A chart that scrolls."""

    title: str
    unit: str
    columns: dict[int, tuple[str, int]]
    """The label and colour of each column of the rows that it draws."""
    levels: dict[str, float]
    bound: float
    signed: bool = True

    def fitted(self, rows: np.ndarray) -> 'Strip':
        """It grows by doubling, so that its axes seldom change."""
        largest = np.fmax.reduce(np.abs(drawable(rows[:, list(self.columns)])), axis=None, initial=self.bound)
        return self._replace(bound=self.bound * 2 ** math.ceil(math.log2(largest / self.bound) - 0.05))

    @property
    def chart(self) -> Chart:
        """Its series are empty, and the page fills them."""
        corners = Series('', [-WINDOW_SECONDS, 0], [-self.bound * self.signed, self.bound], 'trail')
        series = [Series(label, [], [], colour=colour) for label, colour in self.columns.values()]
        return Chart(self.title, 'seconds', self.unit, [*series, corners], self.levels, size='strip')


class Gauge(NamedTuple):
    label: str
    column: int
    soft: float


class Drawing:
    def __init__(self) -> None:
        self._templates = templates(__package__)
        self._made: dict[str, tuple[Any, Any]] = {}
        self.scene: Scene | None = None

    def file(self, name: str) -> str:
        return self._templates.get_template(name).render()

    def fields(self, snapshot: Snapshot) -> dict[str, Any]:
        """All but the rows. From `findings` on they are HTML, in which every text has been escaped."""
        rig, playhead = snapshot.rig, snapshot.playhead
        scene = self.scene = self._kept('scene', _scene, rig if playhead else None, snapshot.may_hang)
        strips = self._kept('strips', _strips, rig, snapshot.joints) if playhead else []
        window = playhead.since(-math.inf) if playhead else np.empty(0)
        findings = [*snapshot.findings, *([_episode_finding(snapshot.curve)] if snapshot.curve else [])]
        now = playhead.now() if playhead else np.empty(0)
        poses = _latest_poses(scene, window, now) if scene else np.empty((1, 0, 4))
        return {
            'title': snapshot.title,
            'subtitle': snapshot.subtitle,
            'stale': snapshot.stale,
            'pushable': snapshot.pushable,
            'armed': snapshot.armed,
            'curveFirst': snapshot.curve_first,
            'playback': snapshot.playback,
            'now': numbers(now),
            'pose': numbers(poses[-1]),
            'trail': svg_path(*poses[:, -1:, 2:].reshape(-1, 2).T),
            'findings': self._part('findings', findings),
            'stage': self._part('live_stage', scene),
            'gauges': self._part('gauges', self._kept('limits', _gauges, rig if playhead else None)),
            'strips': self._part('strips', [strip.fitted(window) for strip in strips]),
            'curve': self._kept('learning', self._draw_curve, snapshot.curve),
        }

    def _draw_curve(self, curve: Curve | None) -> str:
        if not (curve and len(curve.episodes) > 1 and curve.rig.goal.scored):
            return ''
        return self._render('chart', replace(learning_curve([curve.episodes], curve.rig.goal), size='strip'))

    def _part(self, template: str, block: Any) -> str:
        return self._kept(f'{template}.html', self._render, template, block)

    def _render(self, template: str, block: Any) -> str:
        return self._templates.get_template(f'{template}.html').render(block=block) if block else ''

    def _kept(self, name: str, make: Callable[..., Any], *arguments: Any) -> Any:
        """Makes it again only when its arguments change."""
        if name not in self._made or self._made[name][0] != arguments:
            self._made[name] = arguments, make(*arguments)
        return self._made[name][1]


def numbers(values: np.ndarray) -> Any:
    """As nested lists for JSON, which has no NaN."""
    values = drawable(values)
    return np.where(np.isnan(values), None, values.round(4)).tolist()  # type: ignore[call-overload]


class RowFeed:
    """The rows that one page has not had yet."""

    def __init__(self) -> None:
        self._playhead: Playhead | None = None
        self._time = -math.inf

    def news(self, snapshot: Snapshot) -> dict[str, Any]:
        playhead = snapshot.playhead
        if not playhead:
            return {}
        afresh = playhead is not self._playhead or playhead.time < self._time
        rows = playhead.since(-math.inf if afresh else self._time)
        self._playhead, self._time = playhead, playhead.time
        return {'afresh': afresh, 'rows': numbers(rows[:, TIME : FIRST_POSITION + len(snapshot.joints)])}


class _Stage(Scene):
    __eq__ = object.__eq__  # A motion's arrays cannot be compared.


def _scene(rig: Rig | None, may_hang: bool) -> Scene | None:
    if not rig:
        return None
    return _Stage('', Motion.still(rig, 0.0, np.zeros(len(rig.joint_names))), *_STAGE_SIZE, may_hang)


def _latest_poses(scene: Scene, window: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The pixels of both ends of each link. They reach back no further than a jump to the start of an episode."""
    rows = np.vstack([window[window[:, TIME] > now[TIME] - _TRAIL_SECONDS], now])
    positions, velocities = np.hsplit(rows[:, FIRST_POSITION:], np.array([1, 2]) * scene.motion.positions.size)[:2]
    reach = _JUMP + np.diff(rows[:, [TIME]], axis=0) * (np.abs(velocities[1:]) + np.abs(velocities[:-1]))
    jumps = np.flatnonzero((np.abs(np.diff(positions, axis=0)) > reach).any(axis=1))
    return np.ascontiguousarray(scene.link_pixels(positions[jumps.max(initial=-1) + 1 :])).view(float)


def _strips(rig: Rig | None, joints: Sequence[str]) -> list[Strip]:
    is_cart = isinstance(rig, CartPoleRig)
    angles = {FIRST_POSITION + index: (name, index) for index, name in enumerate(joints[is_cart:], is_cart)}
    if not rig:
        return [Strip('Positions', 'rad or m', angles, {}, 1.0)]
    if isinstance(rig, CartPoleRig):
        poles = {column: (name, colour - 1) for column, (name, colour) in angles.items()}
        strips = [
            Strip('Angles', 'rad', poles, _levels('bound', rig.goal.pole_angle), rig.goal.pole_angle),
            Strip(
                'Cart position',
                'm',
                {FIRST_POSITION: ('', 3)},
                _levels('bound', rig.goal.cart_position),
                rig.goal.cart_position,
            ),
        ]
    else:
        strips = [Strip('Angles', 'rad', angles, {}, _LEAST_ANGLE)]
    effort = {EFFORT: ('', _EFFORT_COLOUR)}
    strips.append(Strip('Effort', effort_unit(rig), effort, _levels('limit', rig.max_effort), rig.max_effort))
    if rig.hardware:
        strips.append(Strip('Motor heat', 'share of limit', {HEAT: ('', _HEAT_COLOUR)}, {'limit': 1}, 1.0, False))
    return strips


def _levels(word: str, bound: float) -> dict[str, float]:
    return {f'upper {word}': bound, f'lower {word}': -bound}


def _gauges(rig: Rig | None) -> list[Gauge]:
    gauges = []
    for index, (name, joint) in enumerate(zip(rig.joint_names, rig.joint_list, strict=True) if rig else ()):
        unit = 'm' if isinstance(joint, Cart) else 'rad'
        for quantity, per, first in (('position', '', 0), ('speed', '/s', len(rig.joint_names) if rig else 0)):
            if soft := getattr(joint.soft_limit, quantity):
                label = f'{name}, ±{soft:.3g} {unit}{per}'
                gauges.append(Gauge(label, FIRST_POSITION + first + index, soft))
    return gauges


def _episode_finding(curve: Curve) -> Finding:
    latest = curve.latest
    outcome = f'{ending_words(latest, curve.rig.goal)}, after {counted(latest.steps, "step")}'
    total = f' of {curve.total:,}' if curve.total else ''
    return Finding(f'Episode {latest.number + 1:,}{total} {outcome}.', 'good' if latest.success else 'note')
