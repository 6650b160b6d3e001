"""The agent's view of a plant across the graph."""

import math
import time
from array import array
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from cvrl_ros.control.observation import Observation, parse_place
from cvrl_ros.control.state import State
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.nodes import topics
from cvrl_ros.nodes.messages import set_header, stamp_of, status_values
from cvrl_ros.nodes.session import Session
from cvrl_ros.rigs.loading import fingerprint
from cvrl_ros.rigs.schema import Rig

_SILENCE_SECONDS = 10.0
# A needless second reset could end the next episode, and either of these alone may only mean that a node was held up.
_LOST_RESET_SECONDS, _LOST_RESET_OBSERVATIONS = 2.0, 20


class PlantClient:
    def __init__(self, session: Session, rig: Rig) -> None:
        self._session, self._rig, node = session, rig, session.node
        self._names, self._sensor_count = rig.joint_names, len(rig.sensors)
        self._command = JointState(name=[rig.joint_names[rig.driven_index]])
        self.commands = session.publisher(topics.COMMAND)
        self._reset, self._stop = node.create_client(Trigger, 'reset'), node.create_client(Trigger, 'stop')
        self._fingerprint = fingerprint(rig)
        self.disarmed = False
        self.pushes = 0
        self._heard_at: float | None = None
        self._reset_at, self._heard_since_reset = math.inf, 0
        session.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)

    def connected(self) -> bool:
        return bool(self._heard_at) and self._reset.service_is_ready() and self.commands.get_subscription_count() > 0

    def listen(self, consume: Callable[[Observation], None]) -> None:
        if self._session.node.count_publishers(self.commands.topic_name) > 1:
            raise BadInput(f'another agent already publishes {self.commands.topic_name}. End it first.')
        self._session.subscribe(topics.OBSERVATION, lambda message: consume(self._follow_reset(self._parse(message))))

    def check_alive(self) -> None:
        if self._heard_at and time.monotonic() > self._heard_at + _SILENCE_SECONDS:
            self._session.spin(1.5)  # it may be this node that was held up
            if time.monotonic() > self._heard_at + _SILENCE_SECONDS:
                raise JobFailed(f'the plant has been silent for {_SILENCE_SECONDS:g} s.')

    def command(self, observation: Observation, effort: float | None) -> None:
        set_header(self._command, observation.stamp_ns, observation.place)
        self._command.effort = array('d', () if effort is None else (effort,))
        self.commands.publish(self._command)

    def reset(self) -> None:
        self._reset.call_async(Trigger.Request())
        self._reset_at, self._heard_since_reset = time.monotonic(), 0

    def stop(self) -> None:
        """The gate would cut the torque by itself; this also disarms."""
        self._stop.call_async(Trigger.Request())

    def _follow_reset(self, observation: Observation) -> Observation:
        """DDS loses requests while it finds a node again after a long freeze, and lockstep would wait for ever."""
        self._heard_since_reset += 1
        if not (observation.place and observation.place.step):
            self._reset_at = math.inf
        elif (
            self._heard_since_reset > _LOST_RESET_OBSERVATIONS
            and time.monotonic() > self._reset_at + _LOST_RESET_SECONDS
        ):
            self.reset()
        return observation

    def _parse(self, message: Any) -> Observation:
        reading = [*message.position, *message.velocity]
        if message.name != self._names or len(reading) != self._sensor_count:
            raise BadInput(
                f'rig: the plant sends {len(reading)} numbers for {list(message.name)}, but `{self._rig.name}` has '
                f'{self._rig.sensors}. Give both nodes the same rig.'
            )
        return Observation(stamp_of(message), parse_place(message.header.frame_id), reading)

    def _on_diagnostics(self, message: Any) -> None:
        if not (values := status_values(message, 'plant')):
            return
        self._heard_at = time.monotonic()
        if values['fault']:
            raise JobFailed(f'the safety gate tripped: {values["fault"]}')
        if float(values['period']) != self._rig.period:
            raise BadInput(
                f"rig: the plant's period is {values['period']} s, but that of `{self._rig.name}` is "
                f'{self._rig.period} s. Give both nodes the same rig.'
            )
        if (motor := values['port'] or values['effort_topic']) and values['rig'] != self._fingerprint:
            raise BadInput(
                f"rig: the plant on {motor} has another rig file than this agent's `{self._rig.name}`. "
                'Give both nodes the same rig.'
            )
        self.disarmed = values['state'] == State.DISARMED
        self.pushes = int(values.get('pushes', 0))
