"""What the writer and the reader of bags agree on."""

import sys

JOINT_STATE = 'sensor_msgs/msg/JointState'
DIAGNOSTIC_ARRAY = 'diagnostic_msgs/msg/DiagnosticArray'
STRING = 'std_msgs/msg/String'
BYTE_ARRAY = 'std_msgs/msg/UInt8MultiArray'

MCAP_MAGIC = b'\x89MCAP0\r\n'
METADATA_FILE = 'metadata.yaml'
METADATA_KEY = 'rosbag2_bagfile_information'


def to_text(raw: bytes) -> str:
    """Names and keys repeat in every message, so equal texts share one object."""
    return sys.intern(raw.removesuffix(b'\0').decode(errors='replace'))
