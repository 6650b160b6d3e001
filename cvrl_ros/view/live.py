"""The source for programs that are running: it finds their telemetry, and puts it into words."""

import math
import os
from contextlib import suppress
from pathlib import Path

from cvrl_ros.control.plant_telemetry import FIRST_POSITION, Pace
from cvrl_ros.control.state import State
from cvrl_ros.reports.motion import link_ends
from cvrl_ros.reports.page import Finding, counted
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.system.telemetry import TelemetryReader, audience, remove_abandoned, ros_domain, telemetry_files
from cvrl_ros.view.followers import EpisodeFollower, PlantFollower
from cvrl_ros.view.snapshot import Snapshot, state_findings

_SECONDS_BETWEEN_SEARCHES = 0.25


class LiveSource:
    """With an audience, it shows only the programs that it was started for.

    Otherwise it shows a run in this ROS domain, a real rig before a simulation, and keeps to it until it ends.
    """

    def __init__(self, namespace: str | None = None) -> None:
        self._namespace = namespace
        self._readers: dict[Path, TelemetryReader] = {}
        self._group = audience()
        self._plant: PlantFollower | None = None
        self._episodes: EpisodeFollower | None = None
        self._job: TelemetryReader | None = None
        self._board: TelemetryReader | None = None
        self._until_search = 0.0

    def advance(self, seconds: float) -> Snapshot:
        self._until_search -= seconds
        if self._until_search <= 0:
            self._until_search = _SECONDS_BETWEEN_SEARCHES
            self._search()
        if self._episodes:
            self._episodes.advance()
        if self._plant:
            self._plant.advance(seconds)
        snapshot = self._describe(self._plant) if self._plant else self._describe_waiting()
        if self._job and (step := self._job.status().get('step')):
            snapshot.findings.insert(0, Finding(step))
        snapshot.curve = self._episodes.curve if self._episodes else None
        return snapshot

    def push(self, point: complex) -> None:
        plant = self._plant
        if not (plant and plant.playhead and (target := self._push_target(plant))):
            return
        positions = plant.playhead.now()[None, FIRST_POSITION:][:, : len(plant.rig.joint_names)]
        base, end = link_ends(plant.rig, positions)[0, 0]
        # For an arm, the torque about the shoulder of a force from the point towards the elbow.
        away = (base - point).real if isinstance(plant.rig, CartPoleRig) else (end.conjugate() * (end - point)).imag
        target.push(math.copysign(1.0, away))

    def play(self, position: float | None, paused: bool) -> None:
        """The present cannot be paused."""

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()
        remove_abandoned()

    def _push_target(self, plant: PlantFollower) -> TelemetryReader | None:
        """A real rig has no board to take a push, and its driver never looks for one.

        A click on a picture that is not live would hit another moment, and change what a seed learns.
        """
        if plant.pace is not Pace.CLOCK or not plant.reader.alive:
            return None
        return self._board if plant.port else plant.reader

    def _describe_waiting(self) -> Snapshot:
        where = f' in {self._namespace}' if self._namespace else ''
        findings = [] if self._job else [Finding('Starting…' if audience() else f'Waiting for a run{where}.')]
        return Snapshot('cvrl_ros', 'Live view', findings)

    def _describe(self, plant: PlantFollower) -> Snapshot:
        status = plant.reader.status()
        state = status.get('state', '')
        is_behind = plant.playhead and plant.playhead.time < plant.playhead.end
        if plant.pace is Pace.FAST and is_behind and state != State.DISARMED:
            state = State.RUNNING  # The others pass too quickly to read.
        findings = state_findings(state, status.get('fault', ''))
        stale = self._staleness(plant)
        if plant.pace is Pace.FILMS and plant.film_after:
            is_over = bool(self._episodes and self._episodes.reader.status())
            trained = counted(int(plant.film_after), 'episode')
            text = f'{"The training has ended" if is_over else "Training"}. This is the policy after {trained}.'
            findings = [Finding(text, 'good')]
            stale = '' if is_over else stale
        return Snapshot(
            plant.rig.name,
            self._subtitle(plant),
            findings,
            stale,
            plant.rig,
            plant.rig.joint_names,
            plant.playhead,
            may_hang=bool(plant.port),
            pushable=bool(self._push_target(plant)),
            armed=state not in ('', State.DISARMED),
            curve_first=plant.pace is not Pace.CLOCK,
        )

    def _staleness(self, plant: PlantFollower) -> str:
        if not plant.reader.alive:
            return 'nothing reads the rig in this step.' if self._job and self._job.alive else 'the run has ended.'
        if seconds := plant.silent_seconds:
            return f'no new data for {seconds:.0f} s.'
        return ''

    def _subtitle(self, plant: PlantFollower) -> str:
        if plant.port:
            what = f'The {"virtual board" if self._board else "rig"} on {plant.port}'
        elif plant.pace is Pace.FAST:
            what = 'Stretches of a simulation that outruns the clock. With --realtime you can push it'
        else:
            what = 'A simulation'
        namespace = plant.reader.description['namespace'].strip('/')
        return f'{what} (namespace /{namespace})' if namespace else what

    def _search(self) -> None:
        paths = telemetry_files()
        for path in set(paths) - self._readers.keys():
            with suppress(FileNotFoundError):
                self._readers[path] = TelemetryReader(path)
        alive = {reader for reader in self._readers.values() if reader.alive}
        if not audience():
            self._choose_group(alive)

        def latest(role: str) -> TelemetryReader | None:
            wanted = self._group, role
            readers = [
                each for each in self._readers.values() if (each.group, each.role) == wanted and self._is_near(each)
            ]
            return max(readers, key=lambda each: (each in alive, each.since), default=None)

        plant, episodes, self._job = latest('plant'), latest('episodes'), latest('job')
        if plant is not (self._plant and self._plant.reader):
            self._plant = PlantFollower(plant) if plant else None
        if episodes is not (self._episodes and self._episodes.reader):
            self._episodes = EpisodeFollower(episodes) if episodes else None
        self._board = next((each for each in alive if plant and _serves(each, plant)), None)
        for path, reader in list(self._readers.items()):
            if reader not in alive and reader not in (plant, episodes, self._job):
                self._readers.pop(path).close()
                path.unlink(missing_ok=True)

    def _is_near(self, reader: TelemetryReader) -> bool:
        namespace = reader.description['namespace']
        is_there = not self._namespace or (namespace and namespace.strip('/') == self._namespace.strip('/'))
        return bool(is_there) and reader.description['domain'] == ros_domain()

    def _choose_group(self, alive: set[TelemetryReader]) -> None:
        plants = [each for each in alive if each.role in ('plant', 'job') and self._is_near(each)]
        if plants:
            chosen = max(
                plants,
                key=lambda each: (
                    each.role == 'job' or bool(each.description['port']),
                    each.group == self._group,
                    each.since,
                ),
            )
            self._group = chosen.group


def _serves(board: TelemetryReader, plant: TelemetryReader) -> bool:
    port = plant.description['port']
    if board.role != 'board' or not port:
        return False
    return os.path.realpath(board.description['link']) == os.path.realpath(port)
