"""Keeps tests and benchmarks away from the user's ROS graph and stop switches, and so from any real rig."""

import os
import socket
import tempfile
from contextlib import suppress

from cvrl_ros.system.stop_switch import FOLDER_VARIABLE

USERS_DOMAIN = 'CVRL_USERS_DOMAIN_ID'
"""The variable that tells a child which domain was left."""


def leave_the_users_domain():
    """For one that no other test run holds, on loopback. Returns the claim on it."""
    users = os.environ.setdefault(USERS_DOMAIN, os.environ.get('ROS_DOMAIN_ID', '').strip() or '0')
    claim = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    for domain in map(str, range(50, 100)):
        with suppress(OSError):
            if domain != users:
                claim.bind(f'\0cvrl_ros/tests/{domain}')
                os.environ.update(ROS_DOMAIN_ID=domain, ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
                os.environ[FOLDER_VARIABLE] = f'{tempfile.gettempdir()}/cvrl_ros-{os.getuid()}-tests-{domain}'
                os.environ['XDG_STATE_HOME'] = f'{os.environ[FOLDER_VARIABLE]}-state'
                return claim
    raise SystemExit('other test runs hold every ROS domain from 50 to 99')
