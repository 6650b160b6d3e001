import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
# Never the user's own domain, where a test's `stop` or command could reach a real rig.
os.environ['ROS_DOMAIN_ID'] = str(50 + (int(os.environ.get('ROS_DOMAIN_ID') or 0) + 1 + os.getpid() % 49) % 50)
os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'

settings.register_profile('seeded', derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile('seeded')


@pytest.fixture(scope='session')
def shared_data():
    folder = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    if not folder.is_dir():
        pytest.skip('the public test data in ../shared/data is absent')
    return folder
