"""Charts as plain data, and their layout as SVG paths.

Every run ends by drawing some, inside the agent's node. Matplotlib would add a second and 45 MB to that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from cvrl_ros.reports.axes import Axis, drawable

MOST_POINTS = 2000
"""Of one series. That is about two for each pixel, and it bounds the size of a page."""

_SIZES = {'full': (1120, 300), 'half': (550, 210), 'strip': (550, 150), 'tall': (550, 420), 'square': (550, 420)}
_LEFT = 78
_RIGHT = 14
_TOP = 8
_BOTTOM = 40


@dataclass(frozen=True)
class Series:
    label: str
    """Left empty, it stays out of the legend."""
    x: ArrayLike
    y: ArrayLike
    style: Literal['line', 'dashed', 'trail', 'dots', 'steps', 'band'] = 'line'
    """With `steps`, each value holds up to its own x. A `band` has two rows of y, the lower and the upper."""
    colour: int | None = None
    """One of the page's palette. Defaults to the series' position in its chart."""

    def thinned(self) -> 'Series':
        """The same picture from few points, for a caller that cannot afford to keep them all."""
        x, y = _thin(np.asarray(self.x), np.asarray(self.y))
        return replace(self, x=x, y=y)


@dataclass(frozen=True)
class Chart:
    template: ClassVar[str] = 'chart.html'

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    levels: Mapping[str, float] = field(default_factory=dict)
    """Named horizontal rules, such as a goal."""
    size: Literal['full', 'half', 'strip', 'tall', 'square'] = 'half'
    """A square chart has one scale for both axes."""
    from_zero: bool = False
    x_step: float = 0.0
    """The least distance between ticks: 1 for things that are counted."""

    def layout(self) -> dict[str, Any]:
        width, height = _SIZES[self.size]
        outlines = [_outline(series) for series in self.series]
        must_show = [*self.levels.values(), *[0.0] * self.from_zero]
        square = self.size == 'square'
        x = Axis.around(np.concatenate([[], *(xs for xs, _ in outlines)]), _LEFT, width - _RIGHT, 0.05 * square)
        y = Axis.around(np.concatenate([must_show, *(ys for _, ys in outlines)]), height - _BOTTOM, _TOP, 0.05)
        if square:
            scale = max(x.units_a_pixel, y.units_a_pixel)
            x = x.widened(scale)
            y = y.widened(scale)
        marks = [
            {
                'label': series.label,
                'style': series.style,
                'colour': index if series.colour is None else series.colour,
                'path': svg_path(x.place(xs), y.place(ys), joined=series.style != 'dots'),
            }
            for index, (series, (xs, ys)) in enumerate(zip(self.series, outlines, strict=True))
        ]
        levels = {name: round(float(y.place(level)), 1) for name, level in self.levels.items()}
        axes = {'x': x, 'y': y, 'x_ticks': x.ticks(2, self.x_step), 'y_ticks': y.ticks()}
        return {'width': width, 'height': height, 'marks': marks, 'levels': levels, **axes}


def svg_path(x: np.ndarray, y: np.ndarray, *, joined: bool = True) -> str:
    """A NaN lifts the pen. A point that stands alone still shows, as a dot."""
    parts = []
    pen_down = False
    for across, down, known in zip(x.tolist(), y.tolist(), np.isfinite(x + y).tolist(), strict=True):
        if known:
            parts.append(f'L{across:.1f} {down:.1f}' if pen_down else f'M{across:.1f} {down:.1f}h0')
        pen_down = known and joined
    return ''.join(parts)


def _outline(series: Series) -> tuple[np.ndarray, np.ndarray]:
    x = np.asarray(series.x)
    y = np.asarray(series.y)
    if series.style == 'band':
        (lower_x, lower) = _thin(x, y[0])
        (upper_x, upper) = _thin(x, y[1])
        return np.concatenate([lower_x, upper_x[::-1]]), np.concatenate([lower, upper[::-1]])
    x, y = _thin(x, y)
    return (np.repeat(x, 2)[:-1], np.repeat(y, 2)[1:]) if series.style == 'steps' else (x, y)


def _thin(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keeps the lowest and the highest point of each stretch, so that no spike is lost."""
    if len(y) > MOST_POINTS:
        length = -(-len(y) // (MOST_POINTS // 2 - 1))
        stretches = np.pad(drawable(y), (0, -len(y) % length), constant_values=np.nan).reshape(-1, length)
        unknown = np.isnan(stretches)
        starts = np.arange(0, len(y), length)
        lowest, highest = (np.where(unknown, np.inf, side).argmin(axis=1) + starts for side in (stretches, -stretches))
        kept = np.unique(np.concatenate([[0, len(y) - 1], lowest, highest]))
        x = x[kept]
        y = y[kept]
    return drawable(x), drawable(y)
