"""Verdicts on claims, by two-sided tests at the 5 % level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from cvrl_ros.experiments.sweeps.figures import Share
from cvrl_ros.reports.page import Finding

LEVEL = 0.05
_LEAST_RUNS = 5  # with fewer, no result could contradict anything
METHOD = (
    'Brackets hold 95 % intervals over seeds: order statistics for a median, Wilson’s for a share. '
    'Shares are compared by Fisher’s exact test and other figures by Mann and Whitney’s, at the 5 % level.'
)


class Claim(NamedTuple):
    text: str
    holds: bool | None
    """None if these runs cannot tell."""
    evidence: str

    def finding(self) -> Finding:
        if self.holds is None:
            return Finding(f'Not settled: {self.text} {self.evidence}')
        verdict = 'Holds' if self.holds else 'Does not hold'
        return Finding(f'{verdict}: {self.text} {self.evidence}', 'good' if self.holds else 'warning')


def compare(first: Sequence[float], second: Sequence[float]) -> int:
    """1 if the first are clearly larger, −1 if clearly smaller, or else 0."""
    ranks = stats.rankdata([*first, *second])  # a run that never got there counts as infinite
    if not np.ptp(ranks):
        return 0
    test = stats.mannwhitneyu(ranks[: len(first)], ranks[len(first) :])
    return int(np.sign(test.statistic - len(first) * len(second) / 2)) if test.pvalue < LEVEL else 0


def compare_shares(first: Share, second: Share) -> int:
    test = stats.fisher_exact([[share.hits, share.runs - share.hits] for share in (first, second)])
    return int(np.sign(first.value - second.value)) if test.pvalue < LEVEL else 0


def agrees(ours: Share, theirs: Share) -> bool | None:
    return False if compare_shares(ours, theirs) else True if ours.runs >= _LEAST_RUNS else None


def share_claim(text: str, ours: Share, theirs: Share) -> Claim:
    holds = agrees(ours, theirs)
    return Claim(text, holds, f'Ours: {ours}{", which is within chance of that" if holds else ""}.')


def verdict(comparison: int) -> bool | None:
    """On the claim that the first is larger."""
    return comparison > 0 if comparison else None
