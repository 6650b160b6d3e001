"""Finds the messages in one MCAP file, whole or not.

The `mcap` library stops at the first damage and builds an object for every message, so the records
are walked here. https://mcap.dev/spec gives their layouts.
"""

import mmap
import os
import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import lz4.frame
import zstandard
from mcap.opcode import Opcode

from cvrl_ros.bags.format import MCAP_MAGIC, to_text
from cvrl_ros.bags.limits import MAX_CHUNK_BYTES, Unpacking
from cvrl_ros.bags.topics import FindTopic, TopicCollector

_RECORD = struct.Struct('<BQ')  # opcode, length
_MESSAGE = struct.Struct('<H4xq8x')  # channel, receive time
_CHUNK = struct.Struct('<16xQII')  # unpacked size, CRC, length of the compression's name
_FOOTER = struct.Struct('<BQQ12x')  # opcode, length, start of the summary
_OPCODES = frozenset(map(int, Opcode))
_POSSIBLE_RECORD = re.compile(rb'[\x03-\x06](?=.{4}\0{4})', re.DOTALL)  # schema, channel, message or chunk
_RESIDENT_BYTES = 16_000_000

_Bytes = bytes | mmap.mmap


def is_mcap(path: Path) -> bool:
    """The same mark is at both ends of a file, and one of them may be lost."""
    with path.open('rb') as file:
        start = file.read(len(MCAP_MAGIC))
        file.seek(-len(start), os.SEEK_END)
        return MCAP_MAGIC in (start, file.read())


def read_mcap(path: Path, find_topic: FindTopic, unpacking: Unpacking, warn: Callable[[str], None]) -> None:
    with path.open('rb') as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        _McapFile(data, find_topic, unpacking).read(warn)


class _McapFile:
    def __init__(self, data: mmap.mmap, find_topic: FindTopic, unpacking: Unpacking) -> None:
        self._file = data
        self._find_topic = find_topic
        self._unpacking = unpacking
        self._type_names = {0: 'unknown'}  # schema 0 means that there is none
        self._topics: dict[int, TopicCollector] = {}
        self._stated_count: int | None = None
        self._count = self._orphans = self._oversized = self._damaged_places = self._damaged_bytes = 0

    def read(self, warn: Callable[[str], None]) -> None:
        data = self._file
        end = len(self._file)
        is_closed = end >= 2 * len(MCAP_MAGIC) + _FOOTER.size and data[-len(MCAP_MAGIC) :] == MCAP_MAGIC
        if is_closed:
            end -= len(MCAP_MAGIC)
            opcode, _, summary = _FOOTER.unpack_from(data, end - _FOOTER.size)
            # The summary goes first: it repeats the topics, in case the chunk that defined them is lost.
            if opcode == Opcode.FOOTER and summary and _starts_records(data, summary, end):
                self._walk(data, summary, end)
                end = summary
        self._walk(data, len(MCAP_MAGIC), end, is_cut=not is_closed)

        if not is_closed:
            warn(
                f'is cut off, or its recorder was killed or is still running. {self._count} messages were '
                'read; any after them are lost.'
            )
        if self._damaged_places:
            warn(f'is damaged in {self._damaged_places} place(s); {self._damaged_bytes} bytes were skipped.')
        if self._oversized:
            warn(f'has {self._oversized} record(s) of over {MAX_CHUNK_BYTES // 2**20} MB, which are left out.')
        if self._orphans:
            warn(f'has {self._orphans} messages whose topic is lost; they are left out.')
        if self._stated_count is not None and self._count < self._stated_count:
            warn(f'should hold {self._stated_count} messages, but only {self._count} could be read.')

    def _walk(self, data: _Bytes, position: int, end: int, *, is_cut: bool = False) -> None:
        """Takes in the records of the file or of a chunk, and steps over damage."""
        # This loop runs once for each message, so it looks nothing up twice.
        topics = self._topics
        message_opcode = int(Opcode.MESSAGE)
        chunk_opcode = int(Opcode.CHUNK)
        release_at = position + _RESIDENT_BYTES
        while position + _RECORD.size <= end:
            opcode, length = _RECORD.unpack_from(data, position)
            body = position + _RECORD.size
            after = body + length
            # Rosbag2 writes no checksums by default, so a record counts as whole only if another one follows it.
            is_whole = after <= end and (
                after + _RECORD.size > end or (data[after] > 0 and data[after + 7] == data[after + 8] == 0)
            )
            if length > MAX_CHUNK_BYTES and is_whole:
                self._oversized += 1
            elif opcode == message_opcode and is_whole and length >= _MESSAGE.size:
                channel, receive_time = _MESSAGE.unpack_from(data, body)
                if topic := topics.get(channel):
                    topic.add(receive_time, data[body + _MESSAGE.size : after])
                    self._count += 1
                else:
                    self._orphans += 1
            elif not (
                data is self._file and self._take_chunk(body, after, end, is_whole)
                if opcode == chunk_opcode
                else is_whole and opcode in _OPCODES and self._take_description(opcode, data, body, after)
            ):
                is_unfinished = is_cut and after > end
                after = _next_records(data, position + 1, end)
                if after < end or not is_unfinished:
                    self._note_damage(after - position)
            position = after
            if position > release_at and hasattr(mmap, 'MADV_DONTNEED'):
                self._file.madvise(mmap.MADV_DONTNEED)  # or the whole file would count as our memory
                release_at = position + _RESIDENT_BYTES

    def _take_chunk(self, body: int, after: int, end: int, is_whole: bool) -> bool:
        """Returns whether the chunk's framing is sound, whatever became of its contents."""
        if body + _CHUNK.size > end:
            return False
        size, crc, name_length = _CHUNK.unpack_from(self._file, body)
        name_end = body + _CHUNK.size + name_length
        start = name_end + 8
        if start > end or start + int.from_bytes(self._file[name_end:start], 'little') != after:
            return False
        if max(size, after - body) > MAX_CHUNK_BYTES:
            self._oversized += 1
            return True
        is_cut = after > end
        compression = self._file[body + _CHUNK.size : name_end]
        records = self._file[start : min(after, end)]
        if compression:
            records = self._unpacking.count(_unpack(compression, records, size))
        if is_cut or (len(records) == size and crc in (0, zlib.crc32(records))):
            if not (is_whole or is_cut or crc):
                records += bytes(_RECORD.size)  # the damage that follows may have begun in the last record
            self._walk(records, 0, len(records), is_cut=is_cut)
        else:
            self._note_damage(after - body)
        return True

    def _take_description(self, opcode: int, data: _Bytes, body: int, after: int) -> bool:
        """Notes types, topics and the number of messages. Returns whether the record made sense."""
        try:
            if opcode == Opcode.SCHEMA:
                schema, length = struct.unpack_from('<HI', data, body)
                self._type_names.setdefault(schema, _text(data, body + 6, length, after))
            elif opcode == Opcode.CHANNEL:
                channel, schema, length = struct.unpack_from('<HHI', data, body)
                name = _text(data, body + 8, length, after)
                if channel not in self._topics:
                    self._topics[channel] = self._find_topic(name, self._type_names.get(schema, 'unknown'))
            elif opcode == Opcode.STATISTICS:
                (self._stated_count,) = struct.unpack_from('<Q', data, body)
        except struct.error:
            return False
        return opcode != Opcode.MESSAGE  # one that gets here is too short

    def _note_damage(self, size: int) -> None:
        self._damaged_places += 1
        self._damaged_bytes += size


def _text(data: _Bytes, start: int, length: int, end: int) -> str:
    if start + length > end:
        raise struct.error
    return to_text(data[start : start + length])


def _unpack(compression: bytes, packed: bytes, size: int) -> bytes:
    """Gives as much as a cut-off chunk still holds, and nothing of a damaged one."""
    with suppress(zstandard.ZstdError, RuntimeError):
        if compression == b'zstd':
            return zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read(size)
        if compression == b'lz4':
            return lz4.frame.LZ4FrameDecompressor().decompress(packed, max_length=size)
    return b''


def _next_records(data: _Bytes, position: int, end: int) -> int:
    """No record is longer than a chunk, so the search ends there: a sparse file can hold terabytes of nothing."""
    matches = _POSSIBLE_RECORD.finditer(data, position, min(position + MAX_CHUNK_BYTES, end))
    candidates = (match.start() for match in matches)
    return next((start for start in candidates if _starts_records(data, start, end)), end)


def _starts_records(data: _Bytes, position: int, end: int) -> bool:
    """Other bytes can look like one record, but hardly like three that follow each other."""
    for index in range(3):
        if position + _RECORD.size > end:
            return index > 1 or position == end
        opcode, length = _RECORD.unpack_from(data, position)
        if opcode not in _OPCODES or not 0 < length <= MAX_CHUNK_BYTES:
            return False
        position += _RECORD.size + length
    return True
