"""How regularly messages came, how quickly the agent answered, and what the plant complained of."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cvrl_ros.analysis.joint_table import JointTable
from cvrl_ros.analysis.steps import Steps
from cvrl_ros.bags.messages import Status
from cvrl_ros.reports.charts import Chart, Series
from cvrl_ros.reports.motion_charts import TIME
from cvrl_ros.reports.page import MOST_ROWS, Block, Finding, Section, Table, counted

_GAP_INTERVALS = 2.5
_ERROR = 2
_COUNTERS = {
    'late_commands': ('command', 'late'),
    'rejected_commands': ('command', 'rejected'),
    'clamped_commands': ('command', 'clamped to the largest effort'),
    'missed_periods': ('control period', 'over before a command came'),
    'link_errors': ('frame', 'damaged or lost on the serial link'),
}


class _Spacing(NamedTuple):
    time: np.ndarray
    """The end of each interval."""
    intervals: np.ndarray
    usual: float
    gaps: np.ndarray


def _spacing(time: np.ndarray) -> _Spacing:
    intervals = np.diff(time)
    usual = float(np.median(intervals))
    return _Spacing(time[1:], intervals, usual, np.flatnonzero(intervals > _GAP_INTERVALS * usual))


class Timing:
    def __init__(self, table: JointTable, steps: Steps | None, statuses: Sequence[Status], *, lockstep: bool) -> None:
        self.findings: list[Finding] = []
        self.figures: dict[str, object] = {}
        self._start = int(table.stamps[0])
        self._charts: list[Block] = []
        self._tables: list[Block] = []
        self._spreads: list[list[str]] = []
        self._lockstep = lockstep
        self._faults(statuses)
        self._counters([status for status in statuses if status.name == 'plant'])
        self._gaps(table)
        if steps:
            self._control(steps)

    def section(self) -> Section:
        spreads = Table('In milliseconds', ['', 'least', 'median', '99 %', 'most'], self._spreads)
        text = 'Arrival times are those at the recorder.'
        if self._lockstep:
            text += ' In lockstep the plant waits for the agent, so they do not affect the result.'
        tables = [spreads, *self._tables] if self._spreads else self._tables
        return Section('Timing', [*self._charts, *tables], text)

    def _faults(self, statuses: Sequence[Status]) -> None:
        latest: dict[str, str] = {}
        changes = []
        for status in statuses:
            fault = status.values.get('fault') or (status.message if status.level >= _ERROR else '')
            if fault != latest.get(status.name, ''):
                time = f'{(status.stamp - self._start) / 1e9:.2f}'
                changes.append((time, status.name, fault))
            latest[status.name] = fault
        faults = [(time, name, fault) for time, name, fault in changes if fault]
        self.figures['faults'] = [fault for _, _, fault in faults]
        self.findings += [
            Finding(f'At {time} s, {name} had a fault: {fault}', 'warning') for time, name, fault in faults[:5]
        ]
        if changes:
            rows = [(time, name, fault or 'cleared') for time, name, fault in changes]
            self._tables.append(Table('Faults', [TIME, 'source', 'fault'], rows))

    def _counters(self, statuses: Sequence[Status]) -> None:
        if not statuses:
            return
        totals = {key: _total([status.values.get(key, '') for status in statuses]) for key in _COUNTERS}
        self.figures |= totals
        for key, (noun, what) in _COUNTERS.items():
            if count := totals[key]:
                self.findings.append(
                    Finding(f'{counted(count, noun)} {"was" if count == 1 else "were"} {what}.', 'warning')
                )
        if not any(totals.values()) and not self.figures['faults']:
            self.findings.append(Finding('The plant reported no fault, late command or link error.', 'good'))
        self._tables.append(Table("The plant's last report", ['key', 'value'], list(statuses[-1].values.items())))

    def _gaps(self, table: JointTable) -> None:
        """Each publisher has a rate of its own. That with the most gaps is shown."""
        clocks = {id(rows): rows for rows in table.clocks.values()}.values()
        spacings = [_spacing(time) for rows in clocks if len(time := np.unique(table.time[rows])) > 1]
        if not spacings:
            return
        time, intervals, usual, gaps = max(spacings, key=lambda spacing: (len(spacing.gaps), len(spacing.time)))
        self.figures |= {'rate': 1 / usual, 'gaps': len(gaps)}
        self._add_trace('Interval between joint states', time, intervals)
        if len(gaps):
            longest = gaps[np.argsort(-intervals[gaps], kind='stable')[:MOST_ROWS]]
            rows = [(f'{time[gap] - intervals[gap]:.3f}', f'{intervals[gap]:.3f}') for gap in longest]
            start, length = rows[0]
            text = f'The joint states have {counted(len(gaps), "gap")}; the longest lasts {length} s, from {start} s.'
            self.findings.append(Finding(text, 'warning'))
            self._tables.append(Table('Longest gaps', ['from (s)', 'length (s)'], rows))

    def _control(self, steps: Steps) -> None:
        time = (steps.stamps - self._start) / 1e9
        period = steps.rig.period
        if gaps := np.count_nonzero(steps.follows_gap | (steps.rebuilt & ~np.roll(steps.rebuilt, 1))):
            self.findings.append(Finding(f'Observations are missing in {counted(gaps, "place")}.', 'warning'))
        if unanswered := steps.count_unanswered():
            self.findings.append(Finding(f'The bag has no command for {counted(unanswered, "step")}.', 'warning'))
        regular = ~steps.follows_gap[1:]
        if not self._lockstep and regular.any():
            jitter = (np.diff(steps.receive_times) / 1e9 - period)[regular]
            self._add_trace('Period jitter', time[1:][regular], jitter)
            self.figures['jitter_99_ms'] = 1e3 * float(np.quantile(np.abs(jitter), 0.99))
        if (known := np.isfinite(steps.latencies)).any():
            # Topics keep no order among themselves, so an answer can reach the recorder before its question.
            latencies = steps.latencies[known].clip(0)
            self._add_trace('Command latency', time[known], latencies)
            median, worst = 1e3 * np.quantile(latencies, [0.5, 1])
            self.figures |= {'median_latency_ms': float(median), 'worst_latency_ms': float(worst)}
            if not self._lockstep:
                text = f'The median command took {median:.1f} ms and the slowest {worst:.1f}, of {1e3 * period:g} ms.'
                self.findings.append(Finding(text, 'warning' if worst > 500 * period else 'note'))

    def _add_trace(self, title: str, time: np.ndarray, seconds: np.ndarray) -> None:
        milliseconds = (1e3 * seconds).round(3)
        self._charts.append(Chart(title, TIME, 'ms', [Series('', time, milliseconds)], from_zero=True))
        self._spreads.append([title, *(f'{value:.2f}' for value in np.quantile(milliseconds, [0, 0.5, 0.99, 1]))])


def _total(texts: Sequence[str]) -> int:
    """Of a counter that starts from zero again when its node does."""
    counts = [int(text) for text in texts if text.isdecimal() and len(text) < 19]
    return sum(after - before if after >= before else after for before, after in pairwise([0, *counts]))
