"""`cvrl board` as a process, and its log."""

import csv
import signal
import subprocess
from contextlib import contextmanager

from hardware.simulated_faults import NO_EFFORT
from processes import CVRL, started, wait_for


def has_effort(row):
    return abs(row['effort']) > NO_EFFORT


def prove_watchdog(rig, port):
    """What the owner of a CubeMars motor does once."""
    out = port.with_name('checked.yaml')
    out.unlink(missing_ok=True)
    command = [*CVRL, 'check', '--rig', rig, '--port', port, '--out', out, '--no-by-hand', '--arm']
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0


class Board:
    def __init__(self, running, port, log):
        self.running, self.port, self._log = running, port, log
        self._names, self._rows, self._unfinished = log.readline().strip().split(','), [], ''

    def rows(self):
        """Without the last line, which may be half written."""
        *lines, self._unfinished = (self._unfinished + self._log.read()).split('\n')
        self._rows += [dict(zip(self._names, map(float, row), strict=True)) for row in csv.reader(lines)]
        return list(self._rows)

    def wait_seconds(self, seconds):
        since = len(self.rows())
        wait_for(lambda: len(self.rows()) > since + seconds / 0.005)
        return self.rows()[since:]

    def seconds_until_off(self, watch=0.8):
        """On the board's own clock, which a busy computer does not stretch."""
        return 0.005 * max((age for age, row in enumerate(self.wait_seconds(watch)) if has_effort(row)), default=0)


@contextmanager
def serving(folder, rig, *options):
    port, log = folder / 'port', folder / 'board.csv'
    with started([*CVRL, 'board', '--rig', rig, '--link', port, '--log', log, *options], folder / 'board.log') as board:
        board.wait_for_output('Ctrl-C ends it')
        with log.open() as rows:
            yield Board(board, port, rows)
        if board.process.poll() != -signal.SIGKILL:
            board.press_ctrl_c()
            assert (board.wait(), port.is_symlink()) == (0, False)
