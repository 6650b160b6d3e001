"""The `plant_bridge` node: it puts somebody else's joint states and effort command behind the gate."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from sensor_msgs.msg import JointState

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import Refused
from cvrl_ros.control.plant_telemetry import PlantTelemetry
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.graph.claims import try_claim
from cvrl_ros.graph.wiring import BRIDGE_NAMESPACE, Wiring, plan_wiring
from cvrl_ros.hardware.bridged.plant import NO_WATCHDOG, BridgedPlant
from cvrl_ros.hardware.bridged.state_feed import StateFeed
from cvrl_ros.hardware.drivable import require_limits
from cvrl_ros.nodes import topics
from cvrl_ros.nodes.effort_publisher import EffortPublisher
from cvrl_ros.nodes.messages import stamp_of
from cvrl_ros.nodes.plant_server import PlantServer
from cvrl_ros.nodes.session import Session, open_session
from cvrl_ros.simulation.numba_start import start_numba
from cvrl_ros.system.stop_switch import Holder, StopSwitch, stopped_since_start

_PATIENCE_SECONDS = 60.0  # A simulator that is launched with us may take that long.
_HINT_SECONDS = 3.0
_STATE_DEPTH = 100


def main() -> None:
    start_numba("the bridge's brake")
    with open_session('plant_bridge', role='plant') as session:
        options, node = session.options, session.node
        if not (options.effort_topic and (options.rig or session.planned_run)):
            raise BadInput('plant_bridge needs the parameters effort_topic and rig.')
        rig = session.rig
        require_limits(rig)
        wiring = _remapped(node, plan_wiring(rig, options))
        claim = try_claim(wiring.effort_topic, 'effort')
        if claim is None:
            raise BadInput(f'another bridge already commands {wiring.effort_topic}. End it first.')
        holder = Holder(rig.name, os.getpid(), wiring.effort_topic, node.get_namespace(), has_watchdog=False)
        with claim, closing(StopSwitch(holder)) as switch:
            feed = StateFeed(rig, wiring.state_topic, wiring.joints)
            plant = BridgedPlant(rig, feed, EffortPublisher(session, wiring), switch, node.get_logger().info)
            loop = ControlLoop(rig, plant)
            _listen(session, wiring.state_topic, feed)
            server = PlantServer(session, rig, loop, realtime=True, effort_topic=wiring.effort_topic)
            node.get_logger().warning(NO_WATCHDOG)
            plant.telemetry = PlantTelemetry(rig, port=wiring.effort_topic, namespace=node.get_namespace())
            with plant.telemetry, closing(plant):
                _start_up(session, server, loop, plant)
                server.serve()


def _remapped(node: Any, wiring: Wiring) -> Wiring:
    ours = {node.resolve_topic_name(topic.name) for topic in topics.ALL_TOPICS}
    theirs = {name: node.resolve_topic_name(getattr(wiring, name)) for name in ('state_topic', 'effort_topic')}
    for name, topic in theirs.items():
        if topic in ours:
            raise BadInput(
                f'{name}: {topic} is a name that our nodes use in this namespace. '
                f'Start them in another, such as /{BRIDGE_NAMESPACE}.'
            )
    return wiring._replace(state_topic=theirs['state_topic'], effort_topic=theirs['effort_topic'])


def _listen(session: Session, topic: str, feed: StateFeed) -> None:
    def receive(message: Any) -> None:
        if feed.receive(stamp_of(message), message.name, message.position, message.velocity):
            session.wake()

    # A subscriber that is not reliable hears both kinds of publisher.
    session.subscribe(topics.Topic(topic, JointState, depth=_STATE_DEPTH, reliable=False), receive)


def _start_up(session: Session, server: PlantServer, loop: ControlLoop, plant: BridgedPlant) -> None:
    options, logger = session.options, session.node.get_logger()
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def keep_trying(verb: str, attempt: Callable[[], object]) -> None:
        hint_at = time.monotonic() + _HINT_SECONDS
        while session.running:
            server.serve_frames()
            try:
                attempt()
                return
            except Refused as refusal:
                if time.monotonic() > deadline:
                    raise JobFailed(f'cannot {verb}: {refusal}.') from None
                if time.monotonic() > hint_at:
                    logger.info(f'Waiting to {verb}: {refusal}.')
                    hint_at += 5 * _HINT_SECONDS

    def arm_unless_stopped() -> None:
        if loop.stops or stopped_since_start(options.starter or os.getpid()):
            logger.info('A stop came while this run was starting, so it is not armed.')
        else:
            loop.arm()

    keep_trying('connect', plant.require_connection)
    if options.zero:
        keep_trying('zero', loop.zero)
    if options.arm:
        keep_trying('arm', arm_unless_stopped)
