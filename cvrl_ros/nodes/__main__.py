"""`python -m cvrl_ros.nodes EXECUTABLE --ros-args …` starts a node under any kind of install."""

import sys

from cvrl_ros.nodes import executables

getattr(executables, sys.argv.pop(1))()
