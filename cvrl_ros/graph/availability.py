"""Whether ROS 2 is here, without importing it."""

from importlib.util import find_spec

from cvrl_ros.errors import BadInput


def require_ros() -> None:
    if not all(find_spec(name) for name in ('rclpy', 'sensor_msgs', 'diagnostic_msgs', 'std_srvs')):
        raise BadInput(
            'ROS 2 was not found. Source ROS 2 Jazzy or later; or, on x86-64 Linux with Python 3.12 to 3.14, run '
            '`pip install ".[standalone]"` in a clone of cvrl_ros. `cvrl train` needs neither.'
        )
