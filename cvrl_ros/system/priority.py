"""Real-time scheduling for the processes in the control loop, where the user may have it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum


class Priority(IntEnum):
    """All are below the kernel's interrupt threads, at 50, which carry the serial port's bytes."""

    AGENT = 20
    PLANT = 30
    BOARD = 40


def keep_blas_on_one_thread() -> None:
    """Call before NumPy is imported.

    Its idle threads spin. At real-time priority one can keep a core for a time slice, as long as the board's watchdog.
    """
    os.environ['OPENBLAS_NUM_THREADS'] = '1'


@contextmanager
def real_time(priority: int, wanted: bool = True) -> Iterator[None]:
    """An ordinary process that wakes can wait several milliseconds for each other one that is running."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    if wanted:
        _schedule_all_threads(os.SCHED_RR, os.sched_param(priority))
    try:
        yield
    finally:
        _schedule_all_threads(*before)


def _schedule_all_threads(policy: int, parameters: os.sched_param) -> None:
    """DDS delivers messages on threads of its own."""
    for thread in os.listdir('/proc/self/task'):
        with suppress(PermissionError, ProcessLookupError):
            os.sched_setscheduler(int(thread), policy, parameters)
