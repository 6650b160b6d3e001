"""From the columns of a CSV file or a bag to a log, checked for the mistakes that would give a wrong model."""

import math

import numpy as np

from cvrl_ros.bags.signals import held_means, interpolated, mixed_sources, own_samples
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.log import JOINTS, Log

FEWEST_SAMPLES, MOST_SAMPLES = 50, 1_000_000
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 2e-5, 0.11
_SLOWEST_TEMPO = 3.0
_FASTEST = 100.0
_LARGEST = 1e5
_LEAST_WHOLE_SHARE = 0.8


def holding_after(time: np.ndarray, efforts: np.ndarray) -> np.ndarray:
    """A joint state's effort held before its stamp, and a log's torque holds after."""
    torques = efforts.copy()
    order = np.argsort(time, kind='stable')
    for column in torques.T:
        own = order[np.isfinite(column[order])]
        column[own[:-1]] = column[own[1:]]
    return torques


def _on_one_clock(source: str, time: np.ndarray, angles: np.ndarray, torques: np.ndarray) -> np.ndarray:
    """Rows of time, angles and torques. Signals that mostly come apart are read at the times of the sparser angle."""
    table = np.column_stack([time, angles, torques])
    known = np.isfinite(table)
    if known.all(axis=1).sum() >= _LEAST_WHOLE_SHARE * known[:, 1:].sum(axis=0).max():
        return table
    angle_samples = [own_samples(time, column) for column in angles.T]
    torque_samples = [own_samples(time, column) for column in torques.T]
    for name, (times, _) in zip(JOINTS, angle_samples, strict=True):
        if len(times) < FEWEST_SAMPLES:
            raise BadInput(f'{source}: it has {len(times)} angles of the {name}; give {FEWEST_SAMPLES} or more.')
    if not any(len(times) for times, _ in torque_samples):
        raise BadInput(f'{source}: the column of the torque is empty.')
    clock = min((times for times, _ in angle_samples), key=len)
    first_torque = max(times[0] for times, _ in torque_samples if len(times))
    first = max(first_torque, *(times[0] for times, _ in angle_samples))
    clock = clock[(clock >= first) & (clock <= min(times[-1] for times, _ in angle_samples))]
    if len(clock) < FEWEST_SAMPLES:
        raise BadInput(f'{source}: its angles and its torque are from different times. Stamp them by one clock.')
    edges = np.append(clock, 2 * clock[-1] - clock[-2])
    return np.column_stack(
        [
            clock,
            *(interpolated(clock, times, np.unwrap(values)) for times, values in angle_samples),
            *(held_means(edges, at, values[:, None]) if len(at) else 0 * clock for at, values in torque_samples),
        ]
    )


def checked_log(source: str, time: np.ndarray, angles: np.ndarray, torques: np.ndarray, warnings: list[str]) -> Log:
    """Takes rows in any order, with NaN where a signal has no value."""
    table = _on_one_clock(source, time, angles, torques)
    rows = len(table)
    table = table[np.isfinite(table).all(axis=1)]
    time, order = np.unique(table[:, 0], return_index=True)
    angles = table[order, 1:3]
    torques = table[order, 3:]
    if len(time) < rows:
        warnings = [*warnings, f'{rows - len(time):,} of {rows:,} samples lack a value or repeat a time: left out.']
    if not FEWEST_SAMPLES <= len(time) <= MOST_SAMPLES:
        raise BadInput(
            f'{source}: it has {len(time):,} whole samples with different times; '
            f'give a log of {FEWEST_SAMPLES} to {MOST_SAMPLES:,}.'
        )
    if max(np.abs(angles).max(), np.abs(torques).max()) > _LARGEST:
        raise BadInput(f'{source}: an angle or a torque exceeds {_LARGEST:g}. Give them in radians and N·m.')
    log = Log(source, time - time[0], np.unwrap(angles, axis=0), torques, tuple(warnings))
    if not log.torques.any():
        raise BadInput(
            f'{source}: the torque is always zero, so nothing sets the scale of the masses. Drive the motor.'
        )
    if not _SHORTEST_INTERVAL < log.interval < _LONGEST_INTERVAL:
        raise BadInput(
            f'{source}: time: samples are {log.interval:.3g} s apart. If the times are in milliseconds or another '
            'unit, convert them to seconds; otherwise record at 20 Hz to 20 kHz (a bag: in real time).'
        )
    jumps = (np.abs(np.diff(angles, axis=0)) > math.pi).mean(axis=0)
    speeds = np.quantile(np.abs(np.diff(log.even_angles, axis=0)), 0.98, axis=0) / log.interval
    for joint, name in enumerate(JOINTS):
        span = np.ptp(angles[:, joint])
        if span == 0:
            raise BadInput(f'{source}: the {name} never moves. Check its encoder and column, or use more torque.')
        if span > 4 * math.pi and (jumps[joint] > 0.1 or speeds[joint] > _FASTEST):
            raise BadInput(
                f'{source}: the {name} angle spans {span:.4g} and changes too fast for radians. '
                'If it is in degrees or encoder counts, convert it to radians.'
            )
        if mixed := mixed_sources(f'the {name}', time, angles[:, joint]):
            raise BadInput(f'{source}: {mixed}')
    if log.tempo > _SLOWEST_TEMPO and log.interval > 0.02:
        raise BadInput(
            f'{source}: time: one swing seems to take {2 * math.pi * log.tempo:.3g} s. If the times are in '
            'milliseconds, convert them to seconds; otherwise drive the rig so that it swings.'
        )
    return log
