"""Turns Ctrl-C and termination into a flag, so that work stops where nothing is half done."""

import os
import signal
from typing import Self

INTERRUPTED_STATUS = 130
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def process_is_gone(pid: int) -> bool:
    """A process that has died has no executable, even while it waits to be reaped."""
    return not os.path.exists(f'/proc/{pid}/exe')


class Interruption:
    """One that is opened inside another takes over a request that has already come."""

    def __init__(self) -> None:
        outer = getattr(signal.getsignal(signal.SIGINT), '__self__', None)
        self.requested: bool = isinstance(outer, Interruption) and outer.requested

    def __enter__(self) -> Self:
        # Under nohup, a closed terminal must not stop the run.
        caught = [each for each in SIGNALS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]
        self._previous = {number: signal.signal(number, self._request) for number in caught}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def ignore_afterwards(self) -> None:
        """For a process that then ends: a signal while Python shuts down would spoil its exit status."""
        self._previous = dict.fromkeys(self._previous, signal.SIG_IGN)

    def _request(self, *_: object) -> None:
        self.requested = True
