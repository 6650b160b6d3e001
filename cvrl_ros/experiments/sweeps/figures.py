"""A cell's runs in a few numbers, each with its 95 % interval."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from cvrl_ros.experiments.intervals import median_interval, share_interval
from cvrl_ros.experiments.sweeps.outcome import Outcome

NEVER = math.inf


class Median(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = (
            'never' if each == NEVER else f'{each:,.{int(each < 1000)}f}'.removesuffix('.0') for each in self
        )
        return value if low == high else f'{value} ({low}–{high})'


class Share(NamedTuple):
    hits: int
    runs: int

    @property
    def value(self) -> float:
        return self.hits / self.runs

    @property
    def interval(self) -> tuple[float, float]:
        return share_interval(self.value, self.runs)

    def __str__(self) -> str:
        low, high = self.interval
        return f'{self.hits}/{self.runs} ({100 * low:.0f}–{100 * high:.0f} %)'


def median_of(values: Sequence[float]) -> Median:
    return Median(statistics.median(values), *median_interval(values))


def good_share(outcomes: Sequence[Outcome]) -> Share:
    return Share(sum(each.good for each in outcomes), len(outcomes))


def steps_to_good(outcomes: Sequence[Outcome]) -> list[float]:
    return [each.steps_to_good or NEVER for each in outcomes]


def cell_figures(outcomes: Sequence[Outcome]) -> dict[str, Median | Share | str]:
    """By their headings."""
    scores, good_score = [each.score for each in outcomes], outcomes[0].good_score
    figures: dict[str, Median | Share | str] = {'score': median_of(scores)}
    if good_score:
        figures[f'end at {good_score:g}'] = good_share(outcomes)
        figures[f'steps to {good_score:g}'] = median_of(steps_to_good(outcomes))
    else:
        figures['worst'] = f'{max(scores):,g}'
        figures['on neighbours'] = median_of([each.neighbour_score or NEVER for each in outcomes])
        figures['final length'] = median_of([each.final_steps for each in outcomes])
    return figures | {
        'untrained': f'{statistics.median(each.untrained_score for each in outcomes):,.0f}',
        'training steps': f'{statistics.median(each.steps for each in outcomes):,.0f}',
        'validation steps': f'{statistics.median(each.validation_steps for each in outcomes):,.0f}',
        'seconds': f'{statistics.median(each.seconds for each in outcomes):.3g}',
    }
