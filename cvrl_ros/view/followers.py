"""Follows one program's telemetry: a plant's motion, or a learner's episodes."""

import math
import time

import numpy as np

from cvrl_ros.control.plant_telemetry import TIME, Pace
from cvrl_ros.control.state import State
from cvrl_ros.rigs.endings import BY_VALUE, Episode
from cvrl_ros.rigs.loading import parse_rig
from cvrl_ros.system.telemetry import WIDTH, TelemetryReader
from cvrl_ros.view.playhead import WINDOW_SECONDS, Playhead
from cvrl_ros.view.snapshot import Curve

MOST_EPISODES = 600
_STALE_SECONDS = 1.0
_STALE_FILM_SECONDS = 60.0
_SLACK_SECONDS = 0.05
_SECONDS_BETWEEN_CURVES = 0.5


class _Follower:
    def __init__(self, reader: TelemetryReader) -> None:
        self.reader = reader
        self.rig = parse_rig(reader.description['rig'], 'rig')
        self._taken = 0

    def _rows(self, first: int, stop: int) -> np.ndarray:
        self._taken = stop
        return np.frombuffer(self.reader.rows(first, stop)).reshape(-1, WIDTH)


class PlantFollower(_Follower):
    def __init__(self, reader: TelemetryReader) -> None:
        super().__init__(reader)
        self.pace = Pace(reader.description['pace'])
        self.port: str = reader.description['port']
        self.playhead: Playhead | None = None
        self.film_after = ''
        """The number of episodes that the policy in the picture has trained for."""
        self._seen = reader.row_count
        self._heard_at = time.monotonic()

    @property
    def silent_seconds(self) -> float:
        """0 while news comes as often as it should."""
        if not self.port and self.reader.status().get('state') in (State.DISARMED, State.READY):
            return 0.0  # In lockstep, time stands still until it is armed and an agent answers.
        patience = _STALE_FILM_SECONDS if self.pace is Pace.FILMS else _STALE_SECONDS
        silence = time.monotonic() - self._heard_at
        return silence if silence > patience + (0.0 if self.port else self.rig.period) else 0.0

    def advance(self, seconds: float) -> None:
        count = self.reader.row_count
        if count != self._seen:
            self._seen = count
            self._heard_at = time.monotonic()
        if self.playhead:
            self.playhead.advance(seconds)
        played = not self.playhead or self.playhead.time >= self.playhead.end
        if self.pace is Pace.FILMS:
            # An untrained policy fails slowly, and many a training is over by then.
            has_learned_since = self.film_after == '0' and self.reader.status()['film_after'] != '0'
            if played or has_learned_since:
                self._take_film()
        elif self.pace is Pace.FAST and self.reader.status().get('state') != State.DISARMED:
            if played:
                self._take_rows(count, WINDOW_SECONDS)
        else:
            # Lockstep gives a period's frames at once.
            self._take_rows(count, _SLACK_SECONDS + (0.0 if self.port else self.rig.period))

    def _take_rows(self, count: int, most_lag: float) -> None:
        rows = self._rows(self._taken, count)
        if self.playhead and len(rows) and rows[0, TIME] > self.playhead.end:
            self.playhead.extend(rows)
        elif len(rows):  # A bridged plant's clock may go back.
            self.playhead = Playhead(rows)
        if self.playhead:
            self.playhead.time = max(self.playhead.time, self.playhead.end - most_lag)

    def _take_film(self) -> None:
        """The latest, even if it has been shown."""
        status = self.reader.status()
        if status and len(rows := self._rows(*map(int, status['film_rows'].split()))):
            self.playhead = Playhead(rows)
            self.film_after = status['film_after']


class EpisodeFollower(_Follower):
    def __init__(self, reader: TelemetryReader) -> None:
        super().__init__(reader)
        self.curve: Curve | None = None
        self._kept = np.empty((0, WIDTH))
        self._stride = 1
        self._latest: np.ndarray | None = None
        self._due = -math.inf

    def advance(self) -> None:
        if len(rows := self._rows(self._taken, self.reader.row_count)):
            self._latest = rows[-1]
            self._kept = np.concatenate([self._kept, rows[rows[:, 0] % self._stride == 0]])
            while len(self._kept) > MOST_EPISODES:
                self._stride *= 2
                self._kept = self._kept[self._kept[:, 0] % self._stride == 0]
        if self._latest is not None and time.monotonic() > self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_CURVES
            episodes = list(map(_episode, self._kept.tolist()))
            self.curve = Curve(self.rig, episodes, _episode(self._latest.tolist()), self.reader.description['total'])
            self._latest = None


def _episode(row: list[float]) -> Episode:
    number, steps, total_reward, ending = row[:4]
    return Episode(int(number), int(steps), total_reward, BY_VALUE[int(ending)])
