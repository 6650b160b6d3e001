"""Shows how far a run has come, on standard error."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from cvrl_ros.control.episodes import Episode

_SECONDS_BETWEEN_LINES = 2.0


class EpisodeProgress:
    """A bar on a terminal; in a log or under `ros2 launch`, a line now and then."""

    def __init__(self, total: int, done: int = 0) -> None:
        self._total, self._done, self._next_line = total, done, 0.0
        self._console = Console(stderr=True)
        columns = ('episodes', BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        self._bar = Progress(
            *columns,
            TextColumn('{task.description}'),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task('', total=total, completed=done)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.live.stop()

    def advance(self, latest: Episode, count: int = 1) -> None:
        self._done += count
        text = f'{latest.steps} steps, {latest.ending.name.lower().replace("_", " ")}'
        if not self._bar.disable:
            self._bar.update(self._task, completed=self._done, description=text)
        elif time.monotonic() >= self._next_line or self._done == self._total:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self._console.out(f'episode {self._done}/{self._total}: {text}', highlight=False)
