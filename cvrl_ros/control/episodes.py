"""The outcome of one episode."""

from typing import NamedTuple

from cvrl_ros.rigs.endings import SUCCESSES, Ending


class Episode(NamedTuple):
    number: int
    steps: int
    total_reward: float
    ending: Ending

    @property
    def success(self) -> bool:
        return self.ending in SUCCESSES
