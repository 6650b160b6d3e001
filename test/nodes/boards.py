"""`cvrl board` as a process, and its log."""

import csv
from contextlib import contextmanager

from processes import CVRL, started, wait_for


class Board:
    def __init__(self, folder):
        self.port, self._log = folder / 'port', folder / 'board.csv'

    def rows(self):
        """Without the last line, which may be half written."""
        lines = self._log.read_text().split('\n')[:-1]
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(lines)]

    def wait_for_torque(self):
        since = len(self.rows())
        wait_for(lambda: any(row['effort'] for row in self.rows()[since:]))

    def wait_seconds(self, seconds):
        since = len(self.rows())
        wait_for(lambda: len(self.rows()) > since + seconds / 0.005)
        return self.rows()[since:]

    def seconds_until_off(self):
        """On the board's own clock, which a busy computer does not stretch."""
        return 0.005 * max((age for age, row in enumerate(self.wait_seconds(0.8)) if row['effort']), default=0)


@contextmanager
def serving(folder, rig, *options):
    board = Board(folder)
    command = [*CVRL, 'board', '--rig', rig, '--link', board.port, '--log', folder / 'board.csv', *options]
    with started(command, folder / 'board.log') as process:
        process.wait_for_output('Ctrl-C ends it')
        yield board
        process.press_ctrl_c()
        assert (process.wait(), board.port.is_symlink()) == (0, False)
