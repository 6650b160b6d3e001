import io
import signal
import struct
import subprocess
import sys
import tracemalloc
import zlib

import pytest
import yaml
from mcap.reader import make_reader
from mcap.records import Chunk
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import CompressionType, Writer
from rosbags.highlevel import AnyReader

from analysis.sample_bags import byte_array, diagnostic_array, ramp, ramp_times, string
from cvrl_ros.bags.format import BYTE_ARRAY, DIAGNOSTIC_ARRAY, JOINT_STATE, STRING
from cvrl_ros.bags.reader import Topic, read_bag
from cvrl_ros.bags.writer import BagWriter
from cvrl_ros.errors import BadInput, JobFailed

POLICY = bytes(range(256)) * 4000
MESSAGES = [
    *ramp(1500, start=1),
    ('/policy', BYTE_ARRAY, 2000, byte_array(POLICY)),
    ('/run', STRING, 2001, string('agent: Q̇')),
    ('/diagnostics', DIAGNOSTIC_ARRAY, 2002, diagnostic_array([(1, 'plant', 'late', {'late': '2'})])),
]


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('run') / 'bag'
    with BagWriter(folder) as writer:
        for topic, type_name in dict.fromkeys(message[:2] for message in MESSAGES):
            writer.add_topic(topic, type_name, latched=topic != '/diagnostics')
        writer.add_topic('/silent', JOINT_STATE)
        for topic, _, time, data in MESSAGES:
            writer.write(topic, time, data)
    return folder


def describe(mcap_path):
    """The summary, and the last metadata record, which is the one that rosbag2 believes."""
    with mcap_path.open('rb') as file:
        reader = make_reader(file)
        records = [record for record in reader.iter_metadata() if record.name == 'rosbag2']
        return reader.get_summary(), yaml.safe_load(records[-1].metadata['serialized_metadata'])


def test_the_official_library_reads_every_message(folder):
    with (folder / 'bag_0.mcap').open('rb') as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == 'ros2'
        assert [(c.topic, s.name, m.log_time, m.data) for s, c, m in reader.iter_messages()] == MESSAGES


def test_the_file_is_what_the_official_writer_makes(tmp_path):
    """It also writes empty groups for attachments, so the two differ from the summary's offsets on."""
    with BagWriter(tmp_path / 'bag') as writer:
        writer.add_topic('/joint_states', JOINT_STATE)
        for topic, _, time, data in ramp(50):
            writer.write(topic, time, data)
    ours = (tmp_path / 'bag' / 'bag_0.mcap').read_bytes()
    reader = make_reader(io.BytesIO(ours))
    official = Writer(theirs := io.BytesIO(), compression=CompressionType.NONE)
    official.start('ros2')
    schema, channel, _ = next(reader.iter_messages())
    official.register_schema(schema.name, schema.encoding, schema.data)
    official.register_channel(channel.topic, 'cdr', schema.id, channel.metadata)
    for _, _, time, data in ramp(50):
        official.add_message(channel.id, time, data, time)
    official.flush()
    official.add_metadata('rosbag2', next(reader.iter_metadata()).metadata)
    official.finish()
    summary_start, offsets_start, checksum = struct.unpack('<QQI', ours[-28:-8])
    assert ours[:offsets_start] == theirs.getvalue()[:offsets_start]
    assert checksum == zlib.crc32(ours[summary_start:-12])


def test_rosbags_decodes_it_from_the_stored_definitions(folder):
    with AnyReader([folder]) as reader:
        last = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
        assert (reader.message_count, reader.start_time) == (len(MESSAGES), 1)
    assert last['/joint_states'].position.tolist() == [1500, -1500]
    assert last['/policy'].data.tobytes() == POLICY
    assert last['/run'].data == 'agent: Q̇'
    assert last['/diagnostics'].status[0].values[0].value == '2'


def test_our_reader_has_no_complaint(folder):
    bag = read_bag(folder)
    assert bag.warnings == []
    assert bag.byte_arrays['/policy'] == [(2000, POLICY)]
    assert Topic('/silent', JOINT_STATE, 0) in bag.topics
    assert len(bag.joint_states['/silent']) == 0


def test_only_a_lone_message_makes_a_chunk_larger_than_64_kb(folder):
    summary, _ = describe(folder / 'bag_0.mcap')
    with (folder / 'bag_0.mcap').open('rb') as file:
        chunks = [record for record in StreamReader(file, emit_chunks=True).records if type(record) is Chunk]
    sizes = [index.chunk_length for index in summary.chunk_indexes]
    assert [len(breakup_chunk(c)) for c, size in zip(chunks, sizes, strict=True) if size > 64_000] == [1]
    assert sizes[1] > 63_000


def test_metadata_matches_a_bag_that_jazzy_recorded(folder, shared_data):
    their_summary, theirs = describe(next((shared_data / 'bags/abitobot_v9_mcap').glob('*.mcap')))
    our_summary, ours = describe(folder / 'bag_0.mcap')
    assert yaml.safe_load((folder / 'metadata.yaml').read_text()) == {'rosbag2_bagfile_information': ours}
    assert list(ours) == list(theirs)
    assert ours['files'][0].keys() == theirs['files'][0].keys()
    for key in ('version', 'storage_identifier', 'compression_format', 'compression_mode', 'custom_data'):
        assert ours[key] == theirs[key]
    our_topics, their_topics = ours['topics_with_message_count'], theirs['topics_with_message_count']
    assert our_topics[0] == {**their_topics[0], 'message_count': 1500}
    volatile = their_topics[1]['topic_metadata']['offered_qos_profiles']
    assert our_topics[3]['topic_metadata']['offered_qos_profiles'] == volatile
    our_channel, their_channel = (
        {key: yaml.safe_load(text) for key, text in channel.metadata.items()}
        for channel in (our_summary.channels[1], their_summary.channels[2])
    )
    assert our_channel == their_channel


def test_a_bag_without_messages_is_valid(tmp_path):
    with BagWriter(tmp_path) as writer:
        writer.add_topic('/run', STRING)
    with AnyReader([tmp_path]) as reader:
        assert reader.message_count == 0
    bag = read_bag(tmp_path)
    assert (bag.topics, bag.warnings) == ([Topic('/run', STRING, 0)], [])


def test_each_of_many_chunks_is_indexed_in_flat_memory(tmp_path):
    messages = list(ramp(2000))
    with BagWriter(tmp_path / 'bag') as writer:
        writer.add_topic('/joint_states', JOINT_STATE)
        tracemalloc.start()
        for topic, _, time, data in messages:
            writer.write(topic, time, data)
            writer.flush()
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert kept < 50_000
    summary, _ = describe(tmp_path / 'bag' / 'bag_0.mcap')
    assert [index.message_start_time for index in summary.chunk_indexes] == list(range(2000))
    assert sorted(path.name for path in (tmp_path / 'bag').iterdir()) == ['bag_0.mcap', 'metadata.yaml']


def test_nothing_is_overwritten(folder):
    for path in (folder, folder / 'metadata.yaml'):
        with pytest.raises(BadInput, match='never overwritten'):
            BagWriter(path)
    with pytest.raises(JobFailed, match='Not a directory'):
        BagWriter(folder / 'metadata.yaml' / 'bag')


def test_misuse_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr('cvrl_ros.bags.writer.MAX_MESSAGE_BYTES', 10)
    with BagWriter(tmp_path) as writer:
        writer.add_topic('/run', STRING)
        with pytest.raises(BadInput, match='already'):
            writer.add_topic('/run', STRING)
        with pytest.raises(BadInput, match='not a standard type'):
            writer.add_topic('/other', 'std_msgs/String')
        with pytest.raises(BadInput, match='the limit is 10'):
            writer.write('/run', 0, string('too long'))


def record_in_child(folder, script):
    start = f"""
import os, resource, signal, sys
sys.path[:] = {sys.path!r}
from analysis.sample_bags import JOINT_STATE, ramp
from cvrl_ros.bags.writer import BagWriter, JobFailed
writer = BagWriter({str(folder)!r})
writer.add_topic('/joint_states', JOINT_STATE)
"""
    return subprocess.run([sys.executable, '-c', start + script], capture_output=True, text=True, timeout=60)


def test_sigkill_loses_only_what_came_after_the_last_flush(tmp_path):
    script = """
for topic, _, time, data in ramp(1010):
    writer.write(topic, time, data)
    if time % 25 == 24:
        writer.flush()
os.kill(os.getpid(), signal.SIGKILL)
"""
    assert record_in_child(tmp_path, script).returncode == -signal.SIGKILL
    bag = read_bag(tmp_path)
    assert ramp_times(bag) == list(range(1000))
    assert 'killed' in bag.warnings[-1]


def test_running_out_of_room_fails_once_and_leaves_a_readable_bag(tmp_path):
    script = """
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for topic, _, time, data in ramp(3000):
    try:
        writer.write(topic, time, data)
    except JobFailed as error:
        print(error)
writer.flush()
writer.close()
"""
    child = record_in_child(tmp_path, script)
    assert (child.returncode, child.stderr) == (0, '')
    [error] = child.stdout.splitlines()
    assert 'File too large' in error
    times = ramp_times(read_bag(tmp_path))
    assert len(times) > 700  # the first chunk holds about 550, so the torn second one was read too
    assert times == list(range(len(times)))
