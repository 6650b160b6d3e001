"""The rig file's schema, and the physics, sensors and goal that it describes."""
