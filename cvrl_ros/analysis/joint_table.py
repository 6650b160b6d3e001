"""The joints' samples in the order of time, and joints.csv."""

import csv
import io
from collections.abc import Sequence

import numpy as np

from cvrl_ros.analysis.recording import Recording
from cvrl_ros.bags.options import printable
from cvrl_ros.bags.signals import mixed_sources
from cvrl_ros.errors import BadInput
from cvrl_ros.reports.motion import Motion
from cvrl_ros.reports.page import counted
from cvrl_ros.rigs.joints import Cart
from cvrl_ros.rigs.schema import Rig

EFFORT_SUFFIX = '.effort'
_CLOCK_RESET_NS = 10**9
_ROWS_AT_ONCE = 20_000
_FORMULA_STARTS = ('=', '+', '-', '@', '\t', '\r')


class JointTable:
    """With a rig, the joints are in its order."""

    def __init__(self, recording: Recording, rig: Rig | None, joints: Sequence[str] = (), how_many: int = 0) -> None:
        states = recording.bag.joint_states[recording.topic]
        self.rig = rig
        self.joints = _choose_joints(recording, rig, joints, len(rig.joint_names) if rig else how_many)
        self._wrapped = not recording.describes_run
        # Publishers may share a topic, each with its own joints.
        rows = np.flatnonzero(np.any([~np.isnan(states.position[joint]) for joint in self.joints], axis=0))
        rows = rows[np.argsort(states.receive_time[rows], kind='stable')]
        clock = states.stamp
        if not recording.describes_run and (flaw := _flaw(states.stamp[rows])):
            recording.warnings.append(f'{recording.topic}: {flaw}, so times are those at which messages were recorded.')
            clock = states.receive_time
        rows = rows[np.argsort(clock[rows], kind='stable')]
        self.stamps = clock[rows]
        self.time = (self.stamps - self.stamps[0]) / 1e9
        self._states = states
        self._rows = rows
        self.clocks = self._find_clocks()
        """For each joint, which rows are from its publisher."""
        self.mixed_sources = ''
        for joint in self.joints:
            positions = self.column('position', joint)
            if missing := np.count_nonzero(~np.isfinite(positions) & self.clocks[joint]):
                recording.warnings.append(f'{joint} has no finite position in {counted(missing, "message")}.')
            if not self.mixed_sources and (text := mixed_sources(printable(joint), self.time, positions)):
                self.mixed_sources = f'{printable(recording.topic)}: {text}'
                recording.warnings.append(self.mixed_sources)

    def _find_clocks(self) -> dict[str, np.ndarray]:
        """Joints that ever share a message have one publisher, and share one array."""
        publishers: list[tuple[np.ndarray, list[str]]] = []
        for joint in self.joints:
            named = ~np.isnan(self.column('position', joint))
            for rows, joints in publishers:
                if (rows & named).any():
                    rows |= named
                    joints.append(joint)
                    break
            else:
                publishers.append((named, [joint]))
        return {joint: rows for rows, joints in publishers for joint in joints}

    def column(self, quantity: str, joint: str, part: slice = slice(None)) -> np.ndarray:
        return getattr(self._states, quantity)[joint][self._rows[part]]

    def between(self, first_stamp: int, last_stamp: int) -> slice:
        return slice(np.searchsorted(self.stamps, first_stamp), np.searchsorted(self.stamps, last_stamp, 'right'))

    def motion(self, part: slice = slice(None)) -> Motion | None:
        """None without a rig, or with fewer than two samples of each joint."""
        if not self.rig:
            return None
        time, first = np.unique(self.time[part], return_index=True)
        positions = []
        for name, joint in zip(self.joints, self.rig.joint_list, strict=True):
            column = self.column('position', name, part)
            known = np.isfinite(column)
            if len(time) < 2 or known.sum() < 2:
                return None
            values = np.unwrap(column[known]) if self._wrapped and not isinstance(joint, Cart) else column[known]
            positions.append(np.interp(time, self.time[part][known], values))
        velocities = np.column_stack([self._latest('velocity', name, part)[first] for name in self.joints])
        effort = self._latest('effort', self.joints[self.rig.driven_index], part)[first]
        return Motion(self.rig, time - time[0], np.column_stack(positions), velocities, effort)

    def _latest(self, quantity: str, joint: str, part: slice) -> np.ndarray:
        """In another publisher's rows, the joint's last value."""
        own = self.clocks[joint][part]
        return self.column(quantity, joint, part)[np.maximum.accumulate(own * np.arange(len(own)))]

    def csv(self) -> bytes:
        """Numbers keep every digit. A missing one is an empty cell."""
        columns = {joint: ('position', joint) for joint in self.joints}
        for joint in self.joints:
            if joint + EFFORT_SUFFIX not in columns and (np.abs(self.column('effort', joint)) > 0).any():
                columns[joint + EFFORT_SUFFIX] = 'effort', joint
        header = io.StringIO()
        # The apostrophe keeps a spreadsheet from running a name, and a joint from hiding the first column.
        names = [
            f"'{name}" if name.lstrip(' ').startswith(_FORMULA_STARTS) or name == 'time' else name for name in columns
        ]
        csv.writer(header).writerow(['time', *names])
        content = io.BytesIO()
        content.write(header.getvalue().removesuffix('\r\n').encode() + b'\n')
        row = ','.join(['%r'] * (1 + len(columns))) + '\n'
        for start in range(0, len(self.time), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            block = np.column_stack([self.time[part], *(self.column(*each, part) for each in columns.values())])
            content.write((row * len(block) % tuple(block.ravel().tolist())).replace('nan', '').encode())
        return content.getvalue()


def _choose_joints(recording: Recording, rig: Rig | None, wanted: Sequence[str], how_many: int) -> list[str]:
    found = recording.bag.joint_states[recording.topic].measured_joints
    joints = list(wanted or (rig.joint_names if rig else found))
    fix = f'Give --joints with {how_many or "some"} of: {printable(", ".join(found))}.'
    if absent := [joint for joint in joints if joint not in found]:
        raise BadInput(f'{recording.path}: joints: {recording.topic} has no position of {", ".join(absent)}. {fix}')
    if len(set(joints)) < len(joints):
        raise BadInput(f'joints: a name is given twice. {fix}')
    if rig and len(joints) != len(rig.joint_names):
        raise BadInput(f'joints: `{rig.name}` needs one name for each of {", ".join(rig.joint_names)}. {fix}')
    return joints


def _flaw(stamps: np.ndarray) -> str:
    """Why these stamps, in the order of arrival, cannot serve as the time."""
    if len(stamps) > 1 and stamps.min() == stamps.max():
        return 'the stamps never change'
    if (np.diff(stamps) < -_CLOCK_RESET_NS).any():
        return 'the stamps jump back'
    return 'some stamps are missing' if np.count_nonzero(stamps == 0) and stamps.max() > 10**18 else ''
