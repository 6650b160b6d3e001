"""How an episode stands after a step."""

from enum import IntEnum


class Ending(IntEnum):
    NONE = 0
    GOAL = 1
    """The Acrobot's tip is above the goal."""
    FELL = 2
    """A pole or the cart has left its bounds."""
    LIMIT = 3
    """A soft limit was passed within the period, so the reading is of a rig that is being braked."""
    OUT_OF_TIME = 4
    """The Acrobot was cut off. Not a terminal state: values still bootstrap."""
    BALANCED = 5
    """The cart lasted the whole episode. Not a terminal state either."""


BY_VALUE = tuple(Ending)
"""Much quicker than calling the class."""
SUCCESSES = (Ending.GOAL, Ending.BALANCED)
TERMINAL = (Ending.GOAL, Ending.FELL, Ending.LIMIT)
