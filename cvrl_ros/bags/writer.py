"""Writes serialised messages to a rosbag2 folder, in Jazzy's format (MCAP, metadata version 9)."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from cvrl_ros.bags.format import METADATA_FILE, METADATA_KEY
from cvrl_ros.bags.limits import MAX_MESSAGE_BYTES
from cvrl_ros.bags.mcap_writer import McapWriter
from cvrl_ros.bags.messages import standard_types
from cvrl_ros.errors import BadInput, JobFailed


class _Topic(NamedTuple):
    channel_id: int
    description: dict[str, Any]


class BagWriter:
    """One recording, to be used from one thread.

    MCAP cannot split a message, so one that is larger than a chunk gets a chunk to itself. The first
    failed write raises JobFailed and ends the recording; later calls do nothing, so clean-up is safe.
    """

    def __init__(self, folder: Path | str) -> None:
        self._folder = Path(folder)
        self._path = self._folder / f'{self._folder.resolve().name}_0.mcap'
        self._types = standard_types()
        self._topics: dict[str, _Topic] = {}
        self._schema_ids: dict[str, int] = {}
        try:
            if self._folder.exists() and (not self._folder.is_dir() or any(self._folder.iterdir())):
                raise BadInput(f'{folder} already exists and is never overwritten: choose another folder.')
            self._folder.mkdir(parents=True, exist_ok=True)
            self._scratch = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file = self._path.open('xb')
        except OSError as error:
            raise JobFailed(f'Cannot record to {folder}: {error.strerror}.') from error
        self._mcap = McapWriter(self._file, self._scratch)
        self.flush()

    def add_topic(self, topic: str, type_name: str, *, latched: bool = False) -> None:
        """Declares a reliable topic, by its full name, before its first message."""
        if topic in self._topics:
            raise BadInput(f'The topic {topic} is already being recorded.')
        if type_name not in self._types.fielddefs:
            raise BadInput(f'Cannot record {topic}: {type_name} is not a standard type (package/msg/Name).')
        definition = self._types.generate_msgdef(type_name, ros_version=2)[0].encode()
        type_hash = self._types.hash_rihs01(type_name)
        profiles = [_qos_profile(latched)]
        with self._stopping_on_error():
            if type_name not in self._schema_ids:
                self._schema_ids[type_name] = self._mcap.add_schema(type_name, definition)
            metadata = {'offered_qos_profiles': _to_yaml(profiles), 'topic_type_hash': type_hash}
            channel_id = self._mcap.add_channel(topic, self._schema_ids[type_name], metadata)
        description = {
            'name': topic,
            'type': type_name,
            'serialization_format': 'cdr',
            'offered_qos_profiles': profiles,
            'type_description_hash': type_hash,
        }
        self._topics[topic] = _Topic(channel_id, description)

    def write(self, topic: str, receive_time: int, data: bytes) -> None:
        """Stores one CDR message, received at a time in nanoseconds."""
        if len(data) > MAX_MESSAGE_BYTES:
            raise BadInput(f'A message on {topic} has {len(data)} bytes; the limit is {MAX_MESSAGE_BYTES}.')
        if self._file.closed:
            return
        with self._stopping_on_error():
            self._mcap.add_message(self._topics[topic].channel_id, receive_time, data)

    def flush(self) -> None:
        """Hands everything to the operating system, where it survives SIGKILL (but not a power cut)."""
        if self._file.closed:
            return
        with self._stopping_on_error():
            self._mcap.flush()

    def close(self) -> None:
        """Adds the index and metadata.yaml, which `ros2 bag` needs and our reader does not."""
        self.flush()
        if self._file.closed:
            return
        metadata = self._metadata()
        with self._stopping_on_error():
            self._mcap.finish('rosbag2', {'serialized_metadata': _to_yaml(metadata)})
            self._scratch.close()
            os.fsync(self._file.fileno())
            self._file.close()
            (self._folder / METADATA_FILE).write_text(_to_yaml({METADATA_KEY: metadata}), encoding='utf-8')

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            for file in (self._scratch, self._file):
                with suppress(OSError):
                    file.close()
            raise JobFailed(
                f'Recording to {self._folder} stopped: {error.strerror}. What was written stays readable.'
            ) from error

    def _metadata(self) -> dict[str, Any]:
        start = self._mcap.first_time
        counts = self._mcap.counts

        def extent() -> dict[str, Any]:  # fresh objects each time, or YAML would use aliases
            return {
                'duration': {'nanoseconds': self._mcap.last_time - start},
                'starting_time': {'nanoseconds_since_epoch': start},
                'message_count': counts.total(),
            }

        return {
            'version': 9,
            'storage_identifier': 'mcap',
            **extent(),
            'topics_with_message_count': [
                {'topic_metadata': topic.description, 'message_count': counts[topic.channel_id]}
                for topic in self._topics.values()
            ],
            'compression_format': '',
            'compression_mode': '',
            'relative_file_paths': [self._path.name],
            'files': [{'path': self._path.name, **extent()}],
            'custom_data': None,
            'ros_distro': os.environ.get('ROS_DISTRO', 'jazzy'),
        }


def _qos_profile(latched: bool) -> dict[str, Any]:
    forever = {'sec': 9223372036, 'nsec': 854775807}
    return {
        'history': 'unknown',  # as in rosbag2's own bags: discovery does not tell a publisher's history
        'depth': 0,
        'reliability': 'reliable',
        'durability': 'transient_local' if latched else 'volatile',
        'deadline': dict(forever),
        'lifespan': dict(forever),
        'liveliness': 'automatic',
        'liveliness_lease_duration': dict(forever),
        'avoid_ros_namespace_conventions': False,
    }


def _to_yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False)
