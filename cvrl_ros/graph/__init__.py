"""The ROS 2 graph as plain data, and the two ways to start it."""
