"""The benchmark's virtual rigs and measures, which the tests share."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

virtual = SimpleNamespace(**runpy.run_path(str(Path(__file__).resolve().parents[2] / 'benchmarks/identification.py')))
HEADER = 'time,shoulder,elbow,effort'


def csv_text(rows, header=HEADER):
    return '\n'.join([header, *(','.join(f'{value:.6f}' for value in row) for row in rows)]) + '\n'


def swings(count=300):
    """Smooth columns for tests of the readers. The elbow passes ±π."""
    time = np.arange(count) / 100
    return np.column_stack([time, np.sin(4 * time), 4 * np.sin(3 * time), np.cos(5 * time)]).round(6)
