"""The file beside a checkpoint that takes a long run's earlier episodes out of memory."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from cvrl_ros.storage.files import write_failure

_BLOCK_BYTES = 2**16


class Shelf(NamedTuple):
    """The first bytes of a file. They never change, so a checkpoint that names them holds whatever is added later."""

    path: Path
    size: int = 0
    checksum: int = 0

    def extended(self, content: bytes) -> Self:
        """Returns once it is on the disk."""
        try:
            with self.path.open('ab') as file:
                file.truncate(self.size)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise write_failure(self.path, error) from error
        return self._replace(size=self.size + len(content), checksum=zlib.crc32(content, self.checksum))

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        if start < self.size:
            with self.path.open('rb') as file:
                yield from read_range(file.fileno(), start, self.size)

    def is_whole(self) -> bool:
        checksum = 0
        try:
            for block in self.blocks():
                checksum = zlib.crc32(block, checksum)
        except OSError:
            return False
        return checksum == self.checksum


def read_range(file: int, start: int, stop: int) -> Iterator[bytes]:
    while start < stop and (block := os.pread(file, min(_BLOCK_BYTES, stop - start), start)):
        start += len(block)
        yield block
