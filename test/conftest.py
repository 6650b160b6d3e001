import os
from pathlib import Path

import pytest
from hypothesis import settings

from domains import leave_the_users_domain

DOMAIN_CLAIM = leave_the_users_domain()
os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'

settings.register_profile('seeded', derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile('seeded')


@pytest.fixture(scope='session')
def shared_data():
    folder = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    if not folder.is_dir():
        pytest.skip('the public test data in ../shared/data is absent')
    return folder
