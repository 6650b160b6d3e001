"""Plays a planned run on a real rig in this process, behind the driver's gate, and records its joint states."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cvrl_ros.agents.base import Agent
from cvrl_ros.bags.format import JOINT_STATE
from cvrl_ros.bags.messages import standard_types
from cvrl_ros.bags.writer import BagWriter
from cvrl_ros.control.loop import ControlLoop, State
from cvrl_ros.control.observation import Observation
from cvrl_ros.control.plant import Frame, Refused
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.startup import await_frame
from cvrl_ros.hardware.station import Station
from cvrl_ros.rigs.endings import Episode
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.runs.folder import unused_bag_path
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.plan import Run
from cvrl_ros.runs.runner import EpisodeRunner

_TOPIC = '/joint_states'


class _LoopLink:
    def __init__(self, loop: ControlLoop) -> None:
        self._loop = loop

    def command(self, observation: Observation, effort: float | None) -> None:
        self._loop.command(observation.stamp_ns, observation.place, effort or 0.0)

    def reset(self) -> None:
        if self._loop.gate.armed:
            self._loop.reset()


class LiveRun:
    def __init__(self, run: Run, station: Station, on_episode: Callable[[Episode], object] = id) -> None:
        self._run = run
        self._station = station
        self._on_episode = on_episode
        learner = Learner(run, run.seeds.start)
        learner.warm_up()
        self.agent: Agent = learner.agent
        self.episodes: list[Episode] = []
        self.frames: list[Frame] = []
        """From the first episode's start."""

    def play(self) -> None:
        """Until the rig hangs still after the last episode. Raises `JobFailed` after a trip or a stop."""
        try:
            with self._station.opened(self._run.rig, zero=True) as (loop, plant):
                try:
                    self._drive(loop, plant)
                finally:
                    loop.stop()
        finally:
            if self.frames:
                write_frames(unused_bag_path(self._run.folder), self._run.rig, self.frames)

    def _drive(self, loop: ControlLoop, plant: SerialPlant) -> None:
        run = self._run
        runner = EpisodeRunner(run.rig, self.agent, range(run.settings.episodes), _LoopLink(loop), self._note)
        while loop.tick():  # Frames that came while the runner was made are too old to arm on.
            pass
        self._station.check_stop(plant)
        try:
            loop.arm()
        except Refused as refusal:
            raise JobFailed(f'cannot arm: {refusal}.') from None
        while loop.gate.armed and not (runner.finished and loop.state is State.READY):
            seen = loop.observation
            if not await_frame(loop, plant.clock):
                continue
            assert loop.frame
            if self.frames or loop.state is State.READY:
                self.frames.append(loop.frame)
            if loop.observation and loop.observation is not seen:
                self._station.check_stop()
                runner.consume(loop.observation)
        if loop.gate.fault:
            raise JobFailed(f'the safety gate tripped: {loop.gate.fault}.')
        if not loop.gate.armed:
            raise JobFailed('`cvrl stop` has stopped it.')

    def _note(self, episode: Episode) -> None:
        self.episodes.append(episode)
        self._on_episode(episode)


def write_frames(folder: Path, rig: Rig, frames: Sequence[Frame]) -> None:
    """A bag with the messages that a driver publishes on `joint_states`."""
    store = standard_types()
    joint_state, header, stamp = (
        store.types[name] for name in (JOINT_STATE, 'std_msgs/msg/Header', 'builtin_interfaces/msg/Time')
    )
    with BagWriter(folder) as writer:
        writer.add_topic(_TOPIC, JOINT_STATE)
        for frame in frames:
            efforts = np.zeros(len(frame.positions))
            efforts[rig.driven_index] = frame.effort
            message = joint_state(
                header(stamp(*divmod(frame.time_ns, 10**9)), ''),
                rig.joint_names,
                np.array(frame.positions),
                np.array(frame.velocities),
                efforts,
            )
            writer.write(_TOPIC, frame.time_ns, bytes(store.serialize_cdr(message, JOINT_STATE)))
