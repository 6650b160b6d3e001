"""The work of `cvrl stop`."""

import time

from std_srvs.srv import Trigger

from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.nodes.session import open_session

_PATIENCE_SECONDS = 5.0
_RETRY_SECONDS = 0.2


def request_stop(namespace: str, network: bool) -> str:
    from rclpy.exceptions import InvalidServiceNameException

    service = f'/{namespace.strip("/")}/stop'.replace('//', '/')
    with open_session('_cvrl_stop', confined=not network) as session:
        try:
            client = session.node.create_client(Trigger, service)
        except InvalidServiceNameException:
            raise BadInput(f'namespace: `{namespace}` is not a ROS name. Write one such as /run_2.') from None
        deadline, replies = time.monotonic() + _PATIENCE_SECONDS, []
        while time.monotonic() < deadline and session.running:
            if not client.service_is_ready():
                session.spin(0.005)
                continue
            # A request or its reply can be lost while discovery is under way, and asking twice does no harm.
            replies.append(client.call_async(Trigger.Request()))
            replies[-1].add_done_callback(lambda _: session.wake())
            session.spin(_RETRY_SECONDS)
            if any(reply.done() for reply in replies):
                return 'Stopped: the motor is off until the arm service is called.'
    raise JobFailed(
        f"nothing answered {service}. If a rig is moving, use its emergency stop. Check the run's ROS_DOMAIN_ID."
    )
