"""A run's episodes.csv, which is written whole each time without being held in memory."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from cvrl_ros.runs.episode_shelf import read_range
from cvrl_ros.runs.episodes import CSV_HEADER, EpisodeLog, episode_lines
from cvrl_ros.storage.files import write_atomically


class EpisodeTable:
    def __init__(self, path: Path, seeds: range) -> None:
        self._path = path
        self._sizes = dict.fromkeys(seeds, 0)
        """Of each seed's lines in the last version."""
        self._last_version: BinaryIO | None = None
        """Kept open, in case somebody moves or replaces the file."""

    def extend(self, episodes: Mapping[int, EpisodeLog]) -> None:
        lines = {seed: episode_lines(seed, episodes[seed]) for seed in self._sizes}
        write_atomically(self._path, self._merged(lines))
        self.close()
        self._last_version = self._path.open('rb')
        self._sizes = {seed: size + len(lines[seed]) for seed, size in self._sizes.items()}

    def close(self) -> None:
        if self._last_version:
            self._last_version.close()

    def _merged(self, lines: Mapping[int, bytes]) -> Iterator[bytes]:
        yield CSV_HEADER
        start = len(CSV_HEADER)
        for seed, size in self._sizes.items():
            if self._last_version:
                yield from read_range(self._last_version.fileno(), start, start + size)
            start += size
            yield lines[seed]
