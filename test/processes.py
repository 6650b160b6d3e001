"""Runs our commands as users do, and waits on conditions instead of sleeping."""

import csv
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

PATIENCE = 90
CVRL = [sys.executable, '-P', '-m', 'cvrl_ros']
NODE = [sys.executable, '-P', '-m', 'cvrl_ros.nodes']


def cvrl(*arguments, **options):
    command = [*CVRL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


def require_launch():
    """Skips without ROS 2's launch, unless ROS 2 is sourced: then its absence is a fault."""
    import pytest  # The benchmarks use this module without it.

    if find_spec('launch_testing') is None:
        reason = 'launch_testing is not installed; it comes with ROS 2'
        assert not os.environ.get('ROS_DISTRO'), reason
        pytest.skip(reason, allow_module_level=True)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, 'waited too long'
        time.sleep(0.02)
    return result


def episode_rows(folder):
    with Path(folder, 'episodes.csv').open() as file:
        return list(csv.DictReader(file))


def played_steps(folder):
    """As far as they are saved."""
    return sum(int(row['steps']) for row in episode_rows(folder)) if Path(folder, 'episodes.csv').exists() else 0


def megabytes(pid, field):
    """A field of the process's status, such as VmRSS."""
    return int(re.findall(rf'{field}:\s*(\d+)', Path(f'/proc/{pid}/status').read_text())[0]) / 1024


class Started:
    """A command in its own process group, with all of its output in one file."""

    def __init__(self, command, log):
        self._log = log
        with log.open('w') as file:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, stdin=subprocess.DEVNULL, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait(self):
        return self.process.wait(PATIENCE)

    def wait_for_output(self, text):
        wait_for(lambda: text in self.output or self.process.poll() is not None)
        assert text in self.output

    def members(self):
        """The words of each living process's command line in the group, by process id."""
        found = {}
        for folder in Path('/proc').glob('[0-9]*'):
            with suppress(OSError):
                if os.getpgid(int(folder.name)) == self.process.pid and (text := (folder / 'cmdline').read_text()):
                    found[int(folder.name)] = text.split('\0')
        return found

    def node(self, executable):
        return self.nodes()[executable]

    def nodes(self):
        """Each living node's process id, by its executable."""
        members = self.members().items()
        return {Path(words[words.index('--ros-args') - 1]).name: pid for pid, words in members if '--ros-args' in words}

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)


@contextmanager
def started(command, log, *, echo=True):
    """Kills what is left at the end. The output is echoed for pytest to show if the test fails."""
    running = Started(command, log)
    try:
        yield running
    finally:
        with suppress(ProcessLookupError):
            os.killpg(running.process.pid, signal.SIGKILL)
        running.process.wait()
        if echo:
            print(running.output)
