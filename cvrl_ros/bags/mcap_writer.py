"""Lays the mcap library's records out in a file.

The library's own writer keeps an entry for every chunk in memory until the end. Here they wait on the disk.
"""

import zlib
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import LIBRARY_IDENTIFIER

from cvrl_ros.bags.format import MCAP_MAGIC

_CHUNK_BYTES = 64_000
_CHUNK_FRAMING = 49
_COPY_BYTES = 2**16
_CRC_BYTES = 4


def _encoded(*parts: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for part in parts:
        part.write(builder)
    return bytes(builder.end())


class McapWriter:
    """Without compression, so that the whole messages of a half-written chunk stay readable."""

    def __init__(self, file: BinaryIO, scratch: BinaryIO) -> None:
        self._file = file
        self._chunk_indexes = scratch
        self._schemas: list[records.Schema] = []
        self._channels: list[records.Channel] = []
        self._chunk = bytearray()
        self._places: dict[int, list[tuple[int, int]]] = {}
        """The time and offset of each message in the chunk, by channel."""
        self._chunk_count = 0
        self.counts = Counter[int]()
        """Of the messages in finished chunks, by channel. The times are theirs too."""
        self.first_time = 0
        self.last_time = 0
        file.write(MCAP_MAGIC + _encoded(records.Header('ros2', LIBRARY_IDENTIFIER)))

    def add_schema(self, name: str, definition: bytes) -> int:
        self._schemas.append(records.Schema(id=len(self._schemas) + 1, name=name, encoding='ros2msg', data=definition))
        self._add(self._schemas[-1])
        return len(self._schemas)

    def add_channel(self, topic: str, schema_id: int, metadata: dict[str, str]) -> int:
        number = len(self._channels) + 1
        self._channels.append(
            records.Channel(id=number, topic=topic, message_encoding='cdr', metadata=metadata, schema_id=schema_id)
        )
        self._add(self._channels[-1])
        return number

    def add_message(self, channel_id: int, time: int, data: bytes) -> None:
        offset = self._add(records.Message(channel_id, log_time=time, data=data, publish_time=time, sequence=0))
        self._places.setdefault(channel_id, []).append((time, offset))

    def flush(self) -> None:
        """Definitions wait for a message to share their chunk."""
        if self._places:
            self._write_chunk()
        self._file.flush()

    def finish(self, name: str, metadata: dict[str, str]) -> None:
        self.flush()
        self._file.write(self._chunk)
        note = _encoded(records.Metadata(name=name, metadata=metadata))
        note_index = records.MetadataIndex(offset=self._file.tell(), length=len(note), name=name)
        self._file.write(note + _encoded(records.DataEnd(0)))
        self._chunk_indexes.seek(0)
        self._write_summary(
            {
                Opcode.SCHEMA: [_encoded(*self._schemas)],
                Opcode.CHANNEL: [_encoded(*self._channels)],
                Opcode.STATISTICS: [_encoded(self._statistics())],
                Opcode.CHUNK_INDEX: iter(partial(self._chunk_indexes.read, _COPY_BYTES), b''),
                Opcode.METADATA_INDEX: [_encoded(note_index)],
            }
        )
        self._file.flush()

    def _add(self, record: records.McapRecord) -> int:
        """Returns its offset in the chunk."""
        content = _encoded(record)
        if _CHUNK_FRAMING + len(self._chunk) + len(content) > _CHUNK_BYTES:
            self.flush()
        self._chunk += content
        return len(self._chunk) - len(content)

    def _write_chunk(self) -> None:
        times = [time for places in self._places.values() for time, _ in places]
        first, last = min(times), max(times)
        size = len(self._chunk)
        start = self._file.tell()
        chunk = records.Chunk(
            compression='',
            data=bytes(self._chunk),
            message_start_time=first,
            message_end_time=last,
            uncompressed_crc=zlib.crc32(self._chunk),
            uncompressed_size=size,
        )
        length = self._file.write(_encoded(chunk))
        offsets = {}
        for channel_id, places in self._places.items():
            offsets[channel_id] = self._file.tell()
            self._file.write(_encoded(records.MessageIndex(channel_id, places)))
            self.counts[channel_id] += len(places)
        index = records.ChunkIndex(
            message_start_time=first,
            message_end_time=last,
            chunk_start_offset=start,
            chunk_length=length,
            message_index_offsets=offsets,
            message_index_length=self._file.tell() - start - length,
            compression='',
            compressed_size=size,
            uncompressed_size=size,
        )
        self._chunk_indexes.write(_encoded(index))
        self.first_time = min(self.first_time, first) if self._chunk_count else first
        self.last_time = max(self.last_time, last)
        self._chunk_count += 1
        self._chunk.clear()
        self._places.clear()

    def _statistics(self) -> records.Statistics:
        return records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self.counts,
            chunk_count=self._chunk_count,
            message_count=self.counts.total(),
            message_start_time=self.first_time,
            message_end_time=self.last_time,
            metadata_count=1,
            schema_count=len(self._schemas),
        )

    def _write_summary(self, groups: dict[Opcode, Iterable[bytes]]) -> None:
        start = self._file.tell()
        checksum = 0
        offsets = []
        for opcode, blocks in groups.items():
            group_start = self._file.tell()
            for block in blocks:
                checksum = zlib.crc32(block, checksum)
                self._file.write(block)
            offsets.append(records.SummaryOffset(opcode, group_start, self._file.tell() - group_start))
        footer = records.Footer(summary_start=start, summary_offset_start=self._file.tell(), summary_crc=0)
        footer.summary_crc = zlib.crc32(_encoded(*offsets, footer)[:-_CRC_BYTES], checksum)
        self._file.write(_encoded(*offsets, footer) + MCAP_MAGIC)
