"""Where a control loop stands. It is apart from the loop so that the live view can read it without numba."""

from enum import StrEnum


class State(StrEnum):
    DISARMED = 'disarmed'
    SETTLING = 'settling'
    READY = 'ready'
    """Step 0 is offered each period until a command answers it."""
    RUNNING = 'running'
    LIMITED = 'limited'
    """A soft limit has ended the episode. The rig brakes until the agent asks for a reset."""
