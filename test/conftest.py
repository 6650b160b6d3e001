import os
import socket
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings


def claim_a_domain():
    """One that no other test run holds. Never the user's own, where a test's `stop` could reach a real rig."""
    claim, own = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), os.environ.get('ROS_DOMAIN_ID', '').strip()
    for domain in map(str, range(50, 100)):
        with suppress(OSError):
            if domain != own:
                claim.bind(f'\0cvrl_ros/tests/{domain}')
                return domain, claim
    raise pytest.UsageError('other test runs hold every ROS domain from 50 to 99')


os.environ['ROS_DOMAIN_ID'], DOMAIN_CLAIM = claim_a_domain()
os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'

settings.register_profile('seeded', derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile('seeded')


@pytest.fixture(scope='session')
def shared_data():
    folder = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    if not folder.is_dir():
        pytest.skip('the public test data in ../shared/data is absent')
    return folder
