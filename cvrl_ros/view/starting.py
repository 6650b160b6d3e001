"""Starts a viewer for a command or a launch. The work never depends on it."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cvrl_ros.errors import JobFailed
from cvrl_ros.system.telemetry import AUDIENCE_VARIABLE, remove_abandoned

_ENDING_SECONDS = 3.0


def new_audience() -> dict[str, str]:
    """The environment that ties programs and their viewer together."""
    return {AUDIENCE_VARIABLE: secrets.token_hex(8)}


@contextmanager
def viewing(wanted: bool) -> Iterator[None]:
    """Serves a page about what this process and its children do in the block. In a terminal it then waits for Enter."""
    if not wanted:
        yield
        return
    os.environ.update(new_audience())
    command = [sys.executable, '-P', '-m', 'cvrl_ros', 'view', f'--starter={os.getpid()}']
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            assert viewer.stdout
            print(viewer.stdout.readline(), end='', file=sys.stderr)  # Standard output is kept for the summary.
            yield
            if viewer.poll() is None and _is_in_foreground():
                print('The page stays up until you press Enter.', file=sys.stderr)
                with suppress(KeyboardInterrupt):
                    sys.stdin.readline()
        finally:
            del os.environ[AUDIENCE_VARIABLE]
            viewer.terminate()
            with suppress(subprocess.TimeoutExpired):
                viewer.wait(_ENDING_SECONDS)
            viewer.kill()
            with suppress(OSError, JobFailed):
                remove_abandoned()


def _is_in_foreground() -> bool:
    with suppress(OSError):
        return os.isatty(1) and os.tcgetpgrp(0) == os.getpgrp()
    return False
