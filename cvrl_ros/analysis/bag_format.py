"""What the writer and the reader of bags agree on."""

JOINT_STATE = 'sensor_msgs/msg/JointState'
DIAGNOSTIC_ARRAY = 'diagnostic_msgs/msg/DiagnosticArray'
STRING = 'std_msgs/msg/String'
BYTE_ARRAY = 'std_msgs/msg/UInt8MultiArray'

METADATA_FILE = 'metadata.yaml'
METADATA_KEY = 'rosbag2_bagfile_information'

# A policy, our largest message, is about 1 MB. The limit keeps a false size from exhausting memory.
MAX_MESSAGE_BYTES = 256_000_000
