"""The work of `cvrl stop`."""

import sys
import time
from collections.abc import Callable
from typing import Any

from std_srvs.srv import Trigger

from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.graph.claims import is_claimed
from cvrl_ros.nodes.session import Session, open_session

_PATIENCE_SECONDS = 5.0
# A driver that is still compiling cannot answer, and would arm after we had given up.
_START_UP_SECONDS = 300.0
_RETRY_SECONDS = 0.2
_ADVICE = 'If a rig is moving, use its emergency stop.'


def request_stop(namespace: str, network: bool) -> str:
    from rclpy.exceptions import InvalidServiceNameException

    service = f'/{namespace.strip("/")}/stop'.replace('//', '/')
    with open_session('_cvrl_stop', confined=not network) as session:
        try:
            client = session.node.create_client(Trigger, service)
        except InvalidServiceNameException:
            raise BadInput(f'namespace: `{namespace}` is not a ROS name. Write one such as /run_2.') from None

        def held() -> bool:
            return any(is_claimed(namespace, role) for role in ('run', 'plant'))

        answered = _ask(session, client, _PATIENCE_SECONDS, lambda: True)
        if not answered and session.running and held():
            print(f'The run does not answer yet; it may be starting. Still asking. {_ADVICE}', file=sys.stderr)
            answered = _ask(session, client, _START_UP_SECONDS, held)
    if not answered:
        raise JobFailed(f"nothing answered {service}. {_ADVICE} Check the run's ROS_DOMAIN_ID.")
    return 'Stopped: the motor is off until the arm service is called.'


def _ask(session: Session, client: Any, seconds: float, worthwhile: Callable[[], bool]) -> bool:
    deadline, replies = time.monotonic() + seconds, []
    while time.monotonic() < deadline and session.running and worthwhile():
        if not client.service_is_ready():
            session.spin(0.005)
            continue
        # A request or its reply can be lost while discovery is under way, and asking twice does no harm.
        replies.append(client.call_async(Trigger.Request()))
        replies[-1].add_done_callback(lambda _: session.wake())
        session.spin(_RETRY_SECONDS)
        if any(reply.done() for reply in replies):
            return True
    return False
