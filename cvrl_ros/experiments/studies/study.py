"""A sweep, and what is to be made of it."""

from collections.abc import Callable
from dataclasses import dataclass

from cvrl_ros.experiments.sweeps.plan import Cell, Sweep


@dataclass(frozen=True)
class Study:
    sweep: Sweep
    page: str
    """Names the function that makes the report from the folder and the results. It is slow to import."""
    cost: Callable[[Cell], float] | None = None
    """Roughly the seconds that one run takes."""
