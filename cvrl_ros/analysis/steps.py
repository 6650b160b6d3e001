"""A run's observations in the plant's order, each joined by its header to the commands that answer it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvrl_ros.analysis.recording import Recording
from cvrl_ros.bags.joints import JointColumns, JointStates
from cvrl_ros.control.observation import Place, parse_place
from cvrl_ros.rigs.schema import Rig

_GAP_PERIODS = 1.5


class Command(NamedTuple):
    place: Place
    effort: float


class Steps:
    """One row for each observation. Repeats are dropped, and so is one that lacks a reading."""

    def __init__(self, recording: Recording, rig: Rig) -> None:
        self.rig = rig
        self._recording = recording
        self._driven = rig.joint_names[rig.driven_index]
        recorded = self._table(recording.joint_states('observation') or _NOTHING)
        table = np.concatenate([recorded, self._rebuild_lost(recorded)])
        order = np.argsort(table['stamp'])
        table = table[order]
        self.rebuilt = order >= len(recorded)
        """Whether the observation is not in the bag, and joint_states gave its reading."""
        self.stamps = table['stamp']
        self.receive_times = table['receive_time']
        self.readings = table['reading']
        self.places = [parse_place(text) for text in table['frame_id']]
        numbers = np.array([place or (-1, -1, False) for place in self.places], np.int64).reshape(-1, 3)
        self.episodes, self.numbers, self.limited = numbers.T
        """The parts of each place; −1 where there is none."""
        self.follows_gap = np.diff(self.stamps, prepend=self.stamps[:1]) > _GAP_PERIODS * rig.period * 1e9

        self.answered = np.zeros(len(table), bool)
        """Even if only by a sign of life."""
        self.efforts, self.latencies = np.full((2, len(table)), np.nan)
        """Of the first command that answers each. A latency is in seconds, as the recorder saw it."""
        self.orphans: list[Command] = []
        """Those whose observation is not in the bag, and could not be rebuilt."""
        self._join(recording.joint_states('command') or _NOTHING, table['frame_id'])

    def __len__(self) -> int:
        return len(self.stamps)

    @property
    def played(self) -> set[int]:
        """The plant's episodes that got past step 0."""
        return set(self.episodes[self.numbers > 0].tolist())

    @cached_property
    def continued(self) -> np.ndarray:
        """Whether each row is followed by the next step of its episode."""
        return np.append((np.diff(self.episodes) == 0) & (np.diff(self.numbers) == 1), False)[: len(self)]

    @cached_property
    def applied(self) -> np.ndarray:
        """The effort that joint_states gives for the moment before each row, or NaN."""
        states = self._recording.joint_states('joint_states') or _NOTHING
        applied = np.full(len(self), np.nan)
        _, rows, samples = np.intersect1d(self.stamps, states.stamp, return_indices=True)
        applied[rows] = _column(states, self._driven, 'effort')[samples]
        return applied

    def commands_for(self, row: int) -> list[Command]:
        """The different ones, in the order of arrival."""
        place = self.places[row]
        efforts = self._commanded[self._commands_before[row] : self._commands_before[row + 1]]
        return [Command(place, effort) for effort in efforts.tolist()] if place else []

    def count_commands(self, rows: int | None = None) -> int:
        """For that many of the first rows, or for all."""
        return int(self._commands_before[-1 if rows is None else rows])

    def count_unanswered(self) -> int:
        """Steps after an episode's last answer do not count: a real-time plant goes on until it hears of the end."""
        answered = np.flatnonzero(self.answered & (self.numbers >= 0))
        between = np.diff(answered) - 1
        return int(between[np.diff(self.episodes[answered]) == 0].sum())

    def rows_of(self, plant_episode: int) -> np.ndarray:
        """From the last offer of its step 0 to the first report of a limit."""
        rows = np.flatnonzero(self.episodes == plant_episode)
        rows = rows[max(int(np.sum(self.numbers[rows] == 0)) - 1, 0) :]
        return rows[: len(rows) - max(int(self.limited[rows].sum()) - 1, 0)]

    def _table(self, states: JointStates, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The first whole reading with each stamp, in order."""
        sensors = self.rig.sensors
        fields = [('stamp', 'i8'), ('receive_time', 'i8'), ('frame_id', 'O'), ('reading', 'f8', (len(sensors),))]
        table = np.empty(len(states.stamp[rows]), fields)
        for name in ('stamp', 'receive_time', 'frame_id'):
            table[name] = getattr(states, name)[rows]
        table['reading'] = np.column_stack([_column(states, *sensor.split('.'))[rows] for sensor in sensors])
        table = table[np.isfinite(table['reading']).all(axis=1) & (table['receive_time'] < self._recording.ends_at)]
        table = table[np.argsort(table['receive_time'], kind='stable')]
        return table[np.unique(table['stamp'], return_index=True)[1]]

    def _rebuild_lost(self, recorded: np.ndarray) -> np.ndarray:
        """A command or an outcome repeats its observation's header, and the joint state of that stamp its reading."""
        commands = self._recording.joint_states('command') or _NOTHING
        headers = dict(zip(commands.stamp.tolist(), commands.frame_id, strict=True))
        headers |= {status.stamp: status.frame_id for status in self._recording.statuses('episodes')}
        lost = [stamp for stamp in headers.keys() - set(recorded['stamp'].tolist()) if parse_place(headers[stamp])]
        states = self._recording.joint_states('joint_states')
        if not (lost and states):
            return recorded[:0]
        table = self._table(states, np.isin(states.stamp, [*lost, *recorded['stamp']]))
        _, ours, theirs = np.intersect1d(recorded['stamp'], table['stamp'], return_indices=True)
        # Joint states that were filtered or rounded on their way would make sound commands differ.
        if not len(ours) or not np.array_equal(recorded['reading'][ours], table['reading'][theirs]):
            return recorded[:0]
        table = np.delete(table, theirs)
        table['frame_id'] = [headers[stamp] for stamp in table['stamp'].tolist()]
        return table

    def _join(self, commands: JointStates, frame_ids: np.ndarray) -> None:
        """`frame_ids` are those of the rows. An hour at 100 Hz has too many commands to take one by one."""
        efforts = _column(commands, self._driven if self._driven in commands.effort else 'unnamed_0', 'effort')
        order = _distinct_commands(commands, efforts, self._recording.ends_at)
        stamps = commands.stamp[order]
        texts = commands.frame_id[order]
        efforts = efforts[order]
        rows = np.searchsorted(self.stamps, stamps)
        joined = np.isin(stamps, self.stamps)
        alike = np.zeros_like(joined)
        alike[joined] = texts[joined] == frame_ids[rows[joined]]
        for index in np.flatnonzero(~alike).tolist():
            place = parse_place(texts[index])
            joined[index] = joined[index] and place == self.places[rows[index]]
            if place and not joined[index]:
                self.orphans.append(Command(place, float(efforts[index])))
        self.answered[rows[joined]] = True

        placed = np.flatnonzero(joined)[self.numbers[rows[joined]] >= 0]
        self._commanded = efforts[placed]
        self._commands_before = np.searchsorted(rows[placed], np.arange(len(self) + 1))
        commanded_rows, firsts = np.unique(rows[placed], return_index=True)
        self.efforts[commanded_rows] = self._commanded[firsts]
        answer_times = commands.receive_time[order[placed[firsts]]]
        self.latencies[commanded_rows] = (answer_times - self.receive_times[commanded_rows]) / 1e9


def _distinct_commands(commands: JointStates, efforts: np.ndarray, ends_at: int) -> np.ndarray:
    """Their indices, by stamp and then by arrival. Of equal ones, the first is kept."""
    order = np.lexsort((commands.receive_time, commands.stamp))
    order = order[commands.receive_time[order] < ends_at]
    stamps = commands.stamp[order]
    kept = ~np.isin(stamps, stamps[1:][stamps[1:] == stamps[:-1]])
    firsts: dict[tuple[int, str, str], int] = {}
    for position in np.flatnonzero(~kept).tolist():
        index = order[position]
        firsts.setdefault((stamps[position], commands.frame_id[index], repr(efforts.item(index))), position)
    kept[list(firsts.values())] = True
    return order[kept]


_NOTHING = JointColumns().finish()


def _column(states: JointStates, joint: str, quantity: str) -> np.ndarray:
    return getattr(states, quantity).get(joint, np.broadcast_to(np.nan, len(states)))
