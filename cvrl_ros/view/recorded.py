"""The source for a bag."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cvrl_ros.analysis.joint_table import JointTable
from cvrl_ros.analysis.recording import Recording
from cvrl_ros.control.motor_heat import MotorHeat
from cvrl_ros.control.plant import Frame
from cvrl_ros.control.plant_telemetry import EFFORT, HEAT, SECONDS_BETWEEN_ROWS, TIME
from cvrl_ros.reports.axes import drawable
from cvrl_ros.reports.page import Finding
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.view.followers import MOST_EPISODES
from cvrl_ros.view.playhead import Playhead
from cvrl_ros.view.snapshot import Curve, Snapshot, state_findings

_MOST_JOINTS = 8  # One for each colour.
_MOST_NOTES = 5


class RecordedSource:
    """Plays at the speed of the clock, and then again. It keeps only what it draws."""

    def __init__(self, bag: Path, topic: str | None, joints: Sequence[str], rig: Rig | None) -> None:
        recording = Recording(bag, topic, joints)
        self._rig = rig = rig or (recording.rig if recording.describes_run else None)
        table = JointTable(recording, rig, joints)
        self._joints = rig.joint_names if rig else table.joints[:_MOST_JOINTS]
        self._playhead = Playhead(_rows(table))
        self._title = rig.name if rig else recording.topic
        self._subtitle = f'A recording: {bag}'
        start = int(table.stamps[0])
        reports = [each for each in recording.statuses('diagnostics') if each.name == 'plant']
        self._report_times = [(each.stamp - start) / 1e9 for each in reports]
        self._reports = [(each.values.get('state', ''), each.values.get('fault', '')) for each in reports]
        self._may_hang = not reports or bool(reports[0].values.get('port') or reports[0].values.get('effort_topic'))
        outcomes = list(recording.outcomes.values())
        self._episode_times = [(each.stamp - start) / 1e9 for each in outcomes]
        self._episodes = [each.episode for each in outcomes]
        self.warnings = recording.warnings
        notes = [*self.warnings[:_MOST_NOTES], *([] if rig else ['The bag names no rig. Give --rig to see it move.'])]
        self._notes = list(map(Finding, notes))
        self._paused = False

    def advance(self, seconds: float) -> Snapshot:
        playhead = self._playhead
        if not self._paused:
            playhead.time = 0.0 if playhead.time >= playhead.end else playhead.time
            playhead.advance(seconds)
        reported = bisect_right(self._report_times, playhead.time)
        findings = state_findings(*self._reports[reported - 1]) if reported else []
        return Snapshot(
            self._title,
            self._subtitle,
            [*findings, *self._notes],
            rig=self._rig,
            joints=self._joints,
            playhead=playhead,
            curve=self._curve_so_far(),
            may_hang=self._may_hang,
            playback={'position': playhead.time, 'length': playhead.end, 'paused': self._paused},
        )

    def push(self, point: complex) -> None:
        """What is recorded stays as it was."""

    def play(self, position: float | None, paused: bool) -> None:
        self._paused = paused
        if position is not None:
            self._playhead.time = min(max(position, 0.0), self._playhead.end)

    def _curve_so_far(self) -> Curve | None:
        count = bisect_right(self._episode_times, self._playhead.time)
        if not (self._rig and count):
            return None
        shown = self._episodes[: count : math.ceil(count / MOST_EPISODES)]
        return Curve(self._rig, shown, self._episodes[count - 1], self._episodes[-1].number + 1)


def _rows(table: JointTable) -> np.ndarray:
    if motion := table.motion():
        time, effort, joints = motion.time, motion.effort, [motion.positions, motion.velocities]
    else:
        positions = np.column_stack([table.column('position', name) for name in table.joints[:_MOST_JOINTS]])
        time, effort, joints = table.time, np.full(len(table.time), np.nan), [positions, np.nan * positions]
    _, kept = np.unique(time // SECONDS_BETWEEN_ROWS, return_index=True)
    rows = drawable(np.column_stack([part[kept] for part in (time, effort, np.nan * time, *joints)]))
    if table.rig and table.rig.hardware and not np.isnan(effort).all():
        heat = MotorHeat(table.rig)
        for row in rows:
            heat.watch(Frame(round(row.item(TIME) * 1e9), [], [], 0.0 if math.isnan(row[EFFORT]) else row.item(EFFORT)))
            row[HEAT] = heat.share
    return rows
