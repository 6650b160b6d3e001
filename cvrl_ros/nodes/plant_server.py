"""Serves a control loop over topics and services, whichever plant is behind it."""

import math
import time
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from cvrl_ros.control.arming_lease import ArmingLease
from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.observation import Observation, parse_place
from cvrl_ros.control.plant import Refused
from cvrl_ros.graph.claims import is_claimed
from cvrl_ros.nodes import topics
from cvrl_ros.nodes.messages import set_header, stamp_of, status_message
from cvrl_ros.nodes.session import Session
from cvrl_ros.rigs.loading import fingerprint
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.system.priority import Priority, real_time
from cvrl_ros.system.stop_switch import StopSwitch

_REPEAT_SECONDS = 0.1
_DIAGNOSTICS_SECONDS = 1.0


class PlantServer:
    """With a `port` or an `effort_topic` the rig is real, and an arming lapses without its agent.

    `switch` is for a plant that has none of its own, and whose motor is off as soon as the loop has stopped.
    """

    def __init__(
        self,
        session: Session,
        rig: Rig,
        loop: ControlLoop,
        *,
        realtime: bool,
        port: str = '',
        effort_topic: str = '',
        switch: StopSwitch | None = None,
    ) -> None:
        self._session = session
        self._rig = rig
        self._loop = loop
        self._realtime = realtime
        self._is_real = bool(port or effort_topic)
        self._switch = switch
        self._lease: ArmingLease | None = None
        self._joints = len(rig.joint_names)
        self._driven_name = rig.joint_names[rig.driven_index]
        self._observation = JointState(name=rig.joint_names)
        self._joint_state = JointState(name=rig.joint_names, effort=[0.0] * self._joints)
        self._observations = session.publisher(topics.OBSERVATION)
        self._joint_states = session.publisher(topics.JOINT_STATES)
        self._diagnostics = session.publisher(topics.DIAGNOSTICS)
        self._setup = {
            'period': rig.period,
            'realtime': int(realtime),
            'port': port,
            'effort_topic': effort_topic,
            'rig': fingerprint(rig),
        }
        self._published: Observation | None = None
        self._period_due = 0.0
        self._reported, self._report_due = (False, '', 0, 0), 0.0
        self._commands = session.subscribe(topics.COMMAND, self._on_command)
        for name in ('zero', 'arm', 'stop', 'reset'):
            session.node.create_service(Trigger, name, partial(self._on_request, getattr(loop, name)))
        session.finish_start()

    def serve(self) -> None:
        """Until the node is told to end. However that comes, the motor goes off first."""
        with real_time(Priority.PLANT, self._realtime):
            try:
                if not self._realtime:
                    self._advance()
                while self._session.running:
                    self.serve_frames() if self._realtime else self._serve_lockstep()
                    self._watch_switch()
                    self._watch_lease()
                    self._report()
            finally:
                self._loop.stop()
        self._report()

    def serve_frames(self) -> None:
        """In real time: handle the frames that are due, then commands and requests until the next."""
        while self._loop.tick():
            if self._loop.observation is not self._published:
                self._publish_observation()
            self._publish_joint_state()
        self._session.spin(min(self._loop.plant.seconds_until_frame(), _REPEAT_SECONDS))

    def _serve_lockstep(self) -> None:
        """Commands drive the plant. It repeats itself for an agent that has not heard."""
        before = self._published
        self._session.spin(_REPEAT_SECONDS)
        if self._published is before:
            self._publish_observation()
            self._publish_joint_state()

    def _watch_switch(self) -> None:
        if self._switch and self._switch.newly_pressed():
            self._loop.stop()
            self._switch.confirm()
            self._after_change()

    def _watch_lease(self) -> None:
        if not (self._is_real and self._loop.gate.armed):
            self._lease = None
            return
        now = self._plant_seconds()
        if self._lease is None or self._lease.stops != self._loop.stops:
            self._lease = ArmingLease(self._rig.period, now, self._loop.stops)
        if not self._lease.has_agent and is_claimed(self._session.node.get_namespace(), 'agent'):
            self._lease.expect(now)
        if reason := self._lease.lapse(now, self._commands.get_publisher_count()):
            self._loop.stop()
            self._session.node.get_logger().warning(f'The arming has lapsed, as {reason}. The motor is off.')

    def _plant_seconds(self) -> float:
        """The plant's clock, as a bridged simulation may run slower than real time."""
        return self._loop.frame.time_ns * 1e-9 if self._loop.frame else time.time()

    def _advance(self) -> None:
        if self._session.options.paced:
            time.sleep(max(self._period_due - time.monotonic(), 0.0))
            self._period_due = max(self._period_due + self._rig.period, time.monotonic())
        self._loop.advance_period()
        self._publish_observation()
        self._publish_joint_state()

    def _on_command(self, message: Any) -> None:
        self._watch_lease()  # A successor's first command must not take effect.
        if self._lease:
            self._lease.hear(self._plant_seconds(), self._commands.get_publisher_count())
        place, efforts, names = parse_place(message.header.frame_id), message.effort, message.name
        if self._driven_name in names and len(efforts) == len(names):
            effort = efforts[names.index(self._driven_name)]
        elif not names and len(efforts) == 1:
            effort = efforts[0]
        else:
            effort = math.nan if place else 0.0
        armed = self._loop.gate.armed
        if self._loop.command(stamp_of(message), place, effort) or armed != self._loop.gate.armed:
            self._after_change()

    def _on_request(self, action: Callable[[], None], request: Any, response: Any) -> Any:
        before = self._loop.state
        try:
            action()
        except Refused as refusal:
            response.success, response.message = False, str(refusal)
            return response
        response.success, response.message = True, self._state_text()
        if self._loop.state is not before:
            self._after_change()
            self._report()
        return response

    def _after_change(self) -> None:
        if not self._realtime:
            self._advance()

    def _publish_observation(self) -> None:
        observation = self._published = self._loop.observation
        if observation:
            message = self._observation
            set_header(message, observation.stamp_ns, observation.place)
            message.position = array('d', observation.reading[: self._joints])
            message.velocity = array('d', observation.reading[self._joints :])
            self._observations.publish(message)

    def _publish_joint_state(self) -> None:
        if (frame := self._loop.frame) and self._joint_states.get_subscription_count():
            message = self._joint_state
            set_header(message, frame.time_ns)
            message.position, message.velocity = array('d', frame.positions), array('d', frame.velocities)
            message.effort[self._rig.driven_index] = frame.effort
            self._joint_states.publish(message)

    def _state_text(self) -> str:
        fault = self._loop.gate.fault
        return f'{self._loop.state}: {fault}' if fault else str(self._loop.state)

    def _report(self) -> None:
        """Once a second, and at once for a push, a change of the gate or a new listener: an agent waits for this."""
        loop, gate = self._loop, self._loop.gate
        news = gate.armed, gate.fault, loop.plant.pushes, self._diagnostics.get_subscription_count()
        if news == self._reported and time.monotonic() < self._report_due:
            return
        self._reported, self._report_due = news, time.monotonic() + _DIAGNOSTICS_SECONDS
        level = DiagnosticStatus.ERROR if gate.fault else DiagnosticStatus.OK if gate.armed else DiagnosticStatus.WARN
        values = {'state': loop.state, 'fault': gate.fault, **gate.counts, **loop.plant.health()}
        message = status_message('plant', level, self._state_text(), values | self._setup)
        message.status[0].hardware_id = self._rig.name
        set_header(message, loop.frame.time_ns if loop.frame else time.time_ns())
        self._diagnostics.publish(message)
