"""The outcomes of episodes: counted, kept, and as the text of episodes.csv."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Self

from cvrl_ros.rigs.endings import BY_VALUE, Episode
from cvrl_ros.rigs.tasks.base import Task
from cvrl_ros.runs.episode_shelf import Shelf

CSV_HEADER = b'seed,episode,steps,return,success\n'
NO_SHELF = Shelf(Path())


def counted_steps(episodes: Iterable[Episode], task: Task, longest: int | None = None) -> list[int]:
    longest = longest or task.max_steps
    return [task.counted_steps(each.steps, each.total_reward, each.success, longest) for each in episodes]


class EpisodeLog:
    """Bare numbers, so that neither a copy nor the collector delays control. The earlier ones may lie on a shelf."""

    WIDTH = 4
    """An episode's numbers, which checkpoints hold. Its limit is known only to the process that played it."""
    _BYTES = 8 * WIDTH

    def __init__(self, numbers: Iterable[float] = (), shelf: Shelf = NO_SHELF) -> None:
        self.shelf = shelf
        self.numbers = array('d', numbers)
        """Of those after the shelf's."""
        self._keys = ['']
        self._limits = bytearray(len(self))  # places in `_keys`

    def __len__(self) -> int:
        return self.shelf.size // self._BYTES + len(self.numbers) // self.WIDTH

    def __iter__(self) -> Iterator[Episode]:
        for number, steps, reward, ending, limit in zip(
            *[self._numbers_from(0)] * self.WIDTH, self._limits, strict=True
        ):
            yield Episode(int(number), int(steps), reward, BY_VALUE[int(ending)], self._keys[limit])

    def append(self, episode: Episode) -> None:
        if episode.limit not in self._keys:
            self._keys.append(episode.limit)
        self._limits.append(self._keys.index(episode.limit))
        self.numbers.extend((episode.number, episode.steps, episode.total_reward, episode.ending))

    def since(self, count: int) -> Self:
        """A copy of the numbers, without the first so many episodes."""
        return type(self)(self._numbers_from(count))

    def leave_to(self, shelf: Shelf) -> None:
        """Forgets what this longer shelf holds."""
        del self.numbers[: (shelf.size - self.shelf.size) // self.numbers.itemsize]
        self.shelf = shelf

    def _numbers_from(self, episode: int) -> Iterator[float]:
        start = episode * self._BYTES
        shelved = chain.from_iterable(array('d', block) for block in self.shelf.blocks(start))
        return chain(shelved, self.numbers[max(start - self.shelf.size, 0) // self.numbers.itemsize :])


def episode_lines(seed: int, episodes: Iterable[Episode]) -> bytes:
    row = b'%d,%d,%d,%.15g,%d\n'
    return b''.join(row % (seed, each.number, each.steps, each.total_reward, each.success) for each in episodes)


def episodes_csv(episodes_by_seed: Mapping[int, Iterable[Episode]]) -> bytes:
    return CSV_HEADER + b''.join(episode_lines(seed, episodes) for seed, episodes in episodes_by_seed.items())
