"""Figures of speed and of learning. `make bench` prints those of speed, each beside its peer's."""

import os
import sys
from pathlib import Path

# Some drive the same simulated bench and processes as the tests do.
sys.path.append(str(Path(__file__).resolve().parents[1] / 'test'))

from domains import USERS_DOMAIN, leave_the_users_domain

if USERS_DOMAIN not in os.environ:  # A benchmark's own processes stay together.
    DOMAIN_CLAIM = leave_the_users_domain()
