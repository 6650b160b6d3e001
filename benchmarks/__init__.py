"""Figures of speed and of learning. `make bench` prints those of speed, each beside its peer's."""

import sys
from pathlib import Path

# Some drive the same simulated bench and processes as the tests do.
sys.path.append(str(Path(__file__).resolve().parents[1] / 'test'))
