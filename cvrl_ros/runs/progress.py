"""Shows how far a run has come, on standard error."""

import time
from contextlib import suppress
from typing import Self

from rich import progress
from rich.console import Console

from cvrl_ros.rigs.endings import Episode

_SECONDS_BETWEEN_LINES = 2.0


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit."""
        self.quiet = True


class Progress:
    """A bar on a terminal; in a log or under `ros2 launch`, a line now and then.

    The job goes on if nobody reads it any more.
    """

    def __init__(self, unit: str, total: int | None, done: int = 0) -> None:
        self._unit = unit
        self._total = total
        self._done = done
        self._next_line = 0.0
        self._console = _Console(stderr=True)
        columns = (f'{unit}s', progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
        self._bar = progress.Progress(
            *columns,
            progress.TextColumn('{task.description}', markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task('', total=total, completed=done)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._bar.live.stop()

    def count(self, text: str, count: int = 1) -> None:
        self._done += count
        if not self._bar.disable:
            self._bar.update(self._task, completed=self._done, description=text)
        elif time.monotonic() >= self._next_line or self._done == self._total:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            with suppress(OSError):
                of_total = f'/{self._total}' if self._total else ''
                self._console.out(f'{self._unit} {self._done}{of_total}: {text}', highlight=False)


class EpisodeProgress(Progress):
    def __init__(self, total: int | None, done: int = 0) -> None:
        super().__init__('episode', total, done)

    def advance(self, latest: Episode, count: int = 1) -> None:
        ending = f'passed {latest.limit}' if latest.limit else latest.ending.name.lower().replace('_', ' ')
        self.count(f'{latest.steps} steps, {ending}', count)
