"""Signals that share a table but not a clock. Each is a column, with NaN in the rows that are not its own."""

import math

import numpy as np

_LEAST_JUMP = 0.02  # rad or m: more than an encoder's noise
_JUMP_OVER_MOTION = 4
_LEAST_JUMPS = 10
_LEAST_JUMPING_SHARE = 0.02
_LONGEST_INTERVAL = 0.06  # Slower samples may miss a swing, and zigzag for that reason.
_FARTHEST = 1e9  # A damaged number may be of any size.
_BRIDGED_INTERVALS = 3


def mixed_sources(name: str, time: np.ndarray, positions: np.ndarray) -> str:
    """Says so if a joint's position keeps leaping away for one sample and back, as no joint can. Time must rise."""
    known = np.isfinite(positions)
    steps = np.diff(positions[known].clip(-_FARTHEST, _FARTHEST))
    if len(steps) < _LEAST_JUMPS or np.ptp(time[known]) > _LONGEST_INTERVAL * len(steps):
        return ''
    away = np.abs(steps[:-1])
    leaps = away > _LEAST_JUMP + _JUMP_OVER_MOTION * np.abs(steps[:-1] + steps[1:])
    leaps &= np.abs(away - math.tau) > 0.5  # A wrapped angle may dither about ±π.
    if leaps.sum() < max(_LEAST_JUMPS, _LEAST_JUMPING_SHARE * len(steps)):
        return ''
    return (
        f'two sources seem to share the topic: {name} leaps to another position and back in {leaps.mean():.0%} of '
        'its samples. Find the second with `ros2 topic info --verbose` (often a joint_state_publisher), stop or remap '
        'it, and record again.'
    )


def interpolated(at: np.ndarray, time: np.ndarray, column: np.ndarray) -> np.ndarray:
    """A smooth signal at other times. NaN outside its own, and in its pauses."""
    from scipy.interpolate import CubicSpline

    time, values = own_samples(time, column)
    intervals = np.diff(time)
    interval_of = np.searchsorted(time[1:-1], at)
    bridged = (intervals <= _BRIDGED_INTERVALS * np.median(intervals))[interval_of] | np.isin(at, time)
    return np.where(bridged, CubicSpline(time, values, extrapolate=False)(at), np.nan)


def held_means(edges: np.ndarray, time: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Between each two edges, the means of values that hold from each time to the next. The ends hold for ever."""
    spans = np.diff(time, append=max(time[-1], edges[-1]) + 1)
    sums = np.cumsum(spans[:, None] * columns, axis=0)
    before = min(time[0], edges[0]) - 1
    knots = np.concatenate([[before], time + spans])
    sums = np.vstack([(before - time[0]) * columns[0], sums])
    at_edges = np.stack([np.interp(edges, knots, column) for column in sums.T], axis=-1)
    return np.diff(at_edges, axis=0) / np.diff(edges)[:, None]


def own_samples(time: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In the order of time, each time once."""
    known = np.isfinite(time) & np.isfinite(column)
    time, first = np.unique(time[known], return_index=True)
    return time, column[known][first]
