"""The agent nodes: they own the episodes and the run's folder."""

import faulthandler
import json
import time
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String, UInt8MultiArray
from std_srvs.srv import Trigger

from cvrl_ros.agents.policy_file import encode_policy
from cvrl_ros.control.observation import Observation
from cvrl_ros.errors import JobFailed
from cvrl_ros.nodes import topics
from cvrl_ros.nodes.messages import set_header, status_message, status_values
from cvrl_ros.nodes.plant_client import PlantClient
from cvrl_ros.nodes.session import Session, open_session
from cvrl_ros.rigs.endings import Episode
from cvrl_ros.runs.background_saver import BackgroundSaver
from cvrl_ros.runs.episode_telemetry import EpisodeTelemetry
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.option_help import PLANT_OPTIONS
from cvrl_ros.runs.options import NodeOptions
from cvrl_ros.runs.plan import Run, plan_run
from cvrl_ros.runs.progress import EpisodeProgress
from cvrl_ros.runs.runner import EpisodeRunner
from cvrl_ros.runs.success import require_success
from cvrl_ros.runs.summary import has_ended, summary_text
from cvrl_ros.simulation.numba_start import start_numba
from cvrl_ros.system.priority import Priority, real_time

_HINT_SECONDS = 2.0
_GRACE_SECONDS = 5.0
_PLANT = 'a simulator or a driver. For Gazebo or ros2_control, start plant_bridge in this namespace: see docs/nodes.md'


def main(executable: str, default_agent: str | None = None) -> None:
    start_numba('the agent')
    with open_session(executable, role='agent') as session:
        if session.planned_run:
            options = session.options
            run = Run.from_data(session.planned_run)
        elif planned := _plan_with_plant(session, default_agent):
            options, run = planned
        else:
            return
        with RunFolder(run) as folder:
            summary = folder.summary() or _play(session, folder)
        if not summary:
            return
        if options.summary_file:
            Path(options.summary_file).write_text(json.dumps(summary))
        else:
            print(summary_text(summary), flush=True)
        if has_ended(summary) and not (session.planned_run and options.summary_file):  # `cvrl run` judges by itself
            require_success(summary, options)


def _plan_with_plant(session: Session, default_agent: str | None) -> tuple[NodeOptions, Run] | None:
    """For an agent that was started by hand. Returns nothing if it is told to end before a plant has come up."""
    options = session.options.model_copy(update=dict.fromkeys(PLANT_OPTIONS))  # Only the plant knows.
    if not (options.agent or options.policy):
        options = options.model_copy(update={'agent': default_agent})
    plan_run(options)  # refuses bad options at once
    if (setup := _ask_plant(session)) is None:
        return None
    options = options.model_copy(update=setup)
    run = plan_run(options)
    if run.needs_rehearsal:
        from cvrl_ros.experiments.rehearsal import rehearse

        rehearse(run)
    return options, run


def _wait_for(session: Session, condition: Callable[[], object], what: str) -> bool:
    hint_at = time.monotonic() + _HINT_SECONDS
    if not session.planned_run:
        session.wait_until(lambda: condition() or time.monotonic() > hint_at)
        if not condition():
            session.node.get_logger().info(f'Waiting for {what}.')
    return session.wait_until(condition)


def _ask_plant(session: Session) -> dict[str, Any] | None:
    """The options that only it knows, so that an agent started by hand cannot take a real rig for a simulator."""
    told: dict[str, str] = {}
    session.subscribe(topics.DIAGNOSTICS, lambda message: told.update(status_values(message, 'plant')))
    session.finish_start()
    if not _wait_for(session, lambda: told, _PLANT):
        return None
    return {'realtime': told['realtime'] == '1', **{name: told[name] or None for name in PLANT_OPTIONS}}


def _play(session: Session, folder: RunFolder) -> dict[str, Any] | None:
    """Returns no summary if it is told to end before a plant has come up."""
    (learner,) = folder.learners()
    saver = BackgroundSaver(folder, learner)
    with ExitStack() as unless_connected:
        unless_connected.callback(folder.abandon)
        node = _AgentNode(session, folder, learner, saver)
        if not node.connect():
            return None
        unless_connected.pop_all()
    try:
        with saver:
            node.play()
    except JobFailed:
        folder.save([learner])
        raise
    from cvrl_ros.experiments.conclusion import conclude  # only now, to start sooner

    return conclude(folder, [learner], node.pushes)


class _AgentNode:
    def __init__(self, session: Session, folder: RunFolder, learner: Learner, saver: BackgroundSaver) -> None:
        self._session = session
        self._learner = learner
        self._saver = saver
        run = learner.run
        self._plant = PlantClient(session, run.rig)
        self._episodes = session.publisher(topics.EPISODES)
        self._description = String(data=folder.description.read_text(encoding='utf-8'))
        start = array('B', encode_policy(learner.checkpoint()))
        session.publisher(topics.POLICY).publish(UInt8MultiArray(data=start))
        learner.warm_up()
        self._runner = EpisodeRunner(run.rig, learner.agent, learner.remaining, self._plant, self._on_episode)
        self._progress = EpisodeProgress(None if run.endless else run.settings.episodes, len(learner.episodes))
        self._latest: Observation | None = None
        self._settled = False
        self._telemetry = session.held.enter_context(EpisodeTelemetry(learner, session.node.get_namespace()))
        session.finish_start()

    @property
    def pushes(self) -> int:
        return self._plant.pushes

    def connect(self) -> bool:
        return _wait_for(self._session, self._plant.connected, _PLANT)

    def play(self) -> None:
        session = self._session
        plant = self._plant
        # This opens the bag, so a driver that never came up leaves no empty one in the place of the next try's.
        session.publisher(topics.RUN).publish(self._description)
        if session.options.record and not _wait_for(session, self._recorder_ready(), 'the recorder'):
            return
        plant.listen(self._consume)
        told_disarmed = False
        try:
            with self._progress, real_time(Priority.AGENT, not self._learner.run.repeatable):
                while session.running and not (self._runner.finished and (self._settled or plant.disarmed)):
                    if plant.disarmed and not told_disarmed:
                        session.node.get_logger().info('The plant is disarmed. Call its arm service, or press Ctrl-C.')
                    told_disarmed = plant.disarmed
                    if patience := self._learner.agent.kind.patience:
                        # The runner's watch cannot break into compiled code. This ends the process from outside it.
                        faulthandler.dump_traceback_later(patience + _GRACE_SECONDS, exit=True)
                    session.spin(0.1)
                    plant.check_alive()
        finally:
            faulthandler.cancel_dump_traceback_later()
            plant.stop()

    def _recorder_ready(self) -> Callable[[], object]:
        status = self._session.node.create_client(Trigger, topics.RECORDER_STATUS)
        commands = self._plant.commands
        episodes = self._episodes
        return lambda: (
            status.service_is_ready() and commands.get_subscription_count() > 1 and episodes.get_subscription_count()
        )

    def _consume(self, observation: Observation) -> None:
        self._latest = observation
        if self._runner.finished and observation.place and observation.place.step == 0:
            self._settled = True
            self._session.wake()
        self._runner.consume(observation)

    def _on_episode(self, episode: Episode) -> None:
        self._learner.episodes.append(episode)
        ending = episode.ending.name.lower()
        values = {
            'seed': self._learner.seed,
            'episode': episode.number,
            'steps': episode.steps,
            'return': f'{episode.total_reward:.15g}',
            'success': int(episode.success),
            'ending': ending,
        }
        message = status_message('episode', DiagnosticStatus.OK, ending, values)
        if self._latest:
            set_header(message, self._latest.stamp_ns, self._latest.place)
        self._episodes.publish(message)
        self._telemetry.show(episode)
        self._progress.advance(episode)
        self._saver.save_if_due()
