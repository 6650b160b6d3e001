"""A node's life: confinement, parameters, spinning and shutdown."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.duration import Duration
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from cvrl_ros.errors import BadInput
from cvrl_ros.graph.claims import claim_role
from cvrl_ros.graph.confinement import binding_only_loopback, confining_variables, require_private_driver
from cvrl_ros.graph.handover import Handover
from cvrl_ros.nodes.parameters import operator_says, read_options, show_options
from cvrl_ros.nodes.topics import Topic
from cvrl_ros.rigs.loading import parse_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.runs.options import NodeOptions, parse_options
from cvrl_ros.system.interruption import Interruption, process_is_gone


class Session:
    def __init__(self, node: Any, interruption: Interruption, handover: Handover | None) -> None:
        self.node = node
        self.planned_run = handover.run if handover else None
        """What `Run.from_data` takes, unless the node was started by hand."""
        if handover:
            self.options = parse_options(handover.options, NodeOptions)
            show_options(node, self.options)
        else:
            self.options = read_options(node, sys.argv)
        self.held = ExitStack()
        """What is to be closed with the node."""
        self._interruption = interruption
        # It costs a third of what the default executor does for each message.
        self._executor = EventsExecutor()
        self._executor.add_node(node)
        self._failure: Exception | None = None
        self._wake, self._wake_at = Future(), 0.0
        self._publishers: list[Any] = []

    @cached_property
    def rig(self) -> Rig:
        """The one that the run was planned with, whatever has happened to its file since."""
        if self.planned_run:
            return parse_rig(self.planned_run['rig'], 'rig')
        from cvrl_ros.runs.plan import choose_rig_and_policy

        rig, _ = choose_rig_and_policy(self.options)
        return rig

    @property
    def running(self) -> bool:
        """False after Ctrl-C, or once the launch or `cvrl run` that started this node has died."""
        orphaned = self.options.starter and process_is_gone(self.options.starter)
        return not (self._interruption.requested or orphaned)

    def finish_start(self) -> None:
        """Collect garbage from now on, but not among what was imported: that would cost a control period."""
        gc.freeze()
        gc.enable()

    def publisher(self, topic: Topic) -> Any:
        self._publishers.append(self.node.create_publisher(topic.type, topic.name, topic.qos))
        return self._publishers[-1]

    def subscribe(self, topic: Topic, callback: Callable[[Any], object], *, raw: bool = False) -> Any:
        def receive(message: Any) -> None:
            # The executor would print a traceback; `spin` raises instead.
            try:
                if self._failure is None:
                    callback(message)
            except Exception as error:
                self._failure = error
            # The executor ignores its time-out for as long as messages are waiting.
            if self._failure or time.monotonic() > self._wake_at:
                self.wake()

        return self.node.create_subscription(topic.type, topic.name, receive, topic.qos, raw=raw)

    def spin(self, seconds: float) -> None:
        """Run callbacks for that long, or until one of them calls `wake`."""
        self._wake, self._wake_at = Future(), time.monotonic() + seconds
        self._executor.spin_until_future_complete(self._wake, timeout_sec=max(seconds, 1e-4))
        if self._failure is not None:
            raise self._failure

    def wake(self) -> None:
        if not self._wake.done():
            self._wake.set_result(None)

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """Returns False if the node is told to end first."""
        while self.running and not condition():
            self.spin(0.02)
        return self.running

    def close(self) -> None:
        self.held.close()
        for publisher in self._publishers:
            publisher.wait_for_all_acked(Duration(seconds=0.2))
        self._executor.shutdown()
        self.node.destroy_node()


@contextmanager
def open_session(name: str, role: str | None = None, *, confined: bool = True) -> Iterator[Session]:
    """Starts a node. With a `role`, it is refused if another node holds that role in its namespace."""
    handover = Handover.receive()
    # DDS reads its profile before any parameter can be read.
    confined = confined and not (handover.options['network'] if handover else operator_says('network', sys.argv))
    if confined:
        os.environ.update(confining_variables())
    with ExitStack() as stack:
        interruption = stack.enter_context(Interruption())
        with binding_only_loopback() if confined else nullcontext():
            _start_ros()
            stack.callback(rclpy.shutdown)
            node = rclpy.create_node(name, automatically_declare_parameters_from_overrides=not handover)
            session = Session(node, interruption, handover)
            stack.callback(session.close)
        if operator_says('network', sys.argv) and not session.options.network and not confined:
            raise BadInput('network: is given as both true and false. Keep one.')
        node.add_on_set_parameters_callback(lambda _: SetParametersResult(reason='it is read only as the node starts'))
        require_private_driver(is_real=session.options.is_real, network=session.options.network)
        if role:
            stack.enter_context(claim_role(node.get_namespace(), role))
        yield session


def _start_ros() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        cause = str(error).partition(', at /')[0]
        raise BadInput(f'ROS 2 refuses its arguments or environment: {cause}') from None
