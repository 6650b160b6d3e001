"""What a report says about a run's episodes: the learning curve, the same in words, and the settings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvrl_ros.reports.charts import Chart, Series
from cvrl_ros.reports.page import Finding, Section, Table, counted
from cvrl_ros.rigs.endings import Ending, Episode
from cvrl_ros.rigs.tasks.base import Task
from cvrl_ros.runs.episodes import counted_steps

EpisodesBySeed = Mapping[int, Sequence[Episode]]


def ending_words(episode: Episode, task: Task) -> str:
    return f'passed {episode.limit}' if episode.limit else task.ending_words[episode.ending]


def learning_curve(runs: Sequence[Sequence[Episode]], task: Task) -> Chart:
    """A single run may hold only every so many of its episodes."""
    series = _one_seed(runs[0], task) if len(runs) == 1 else _many_seeds(runs, task)
    return Chart('Learning curve', 'episode', task.steps_label, series, size='full', from_zero=True, x_step=1)


def learning_section(episodes_by_seed: EpisodesBySeed, task: Task, *, learned: bool = True) -> Section:
    runs = [episodes for episodes in episodes_by_seed.values() if episodes]
    if not runs:
        return Section('Learning', [])
    chart = learning_curve(runs, task)
    notes = [] if learned else ['The agent does not learn in this run.']
    if task.counting_note:
        notes.append(task.counting_note)
    return Section('Learning', [chart], ' '.join(notes))


def learning_findings(episodes_by_seed: EpisodesBySeed, task: Task) -> list[Finding]:
    runs = [episodes for episodes in episodes_by_seed.values() if episodes]
    endings = Counter(episode.ending for episodes in runs for episode in episodes)
    if not endings:
        return []
    successes = sum(episode.success for episodes in runs for episode in episodes)
    text = f'{successes:,} of {counted(endings.total(), "episode")} succeeded.'
    findings = [Finding(text, 'good' if successes else 'warning')]
    if (tenth := min(map(len, runs)) // 10) > 0:
        first, last = (
            np.median(counted_steps((episode for episodes in runs for episode in episodes[part]), task))
            for part in (slice(tenth), slice(-tenth, None))
        )
        counted_first = task.steps_phrase.format(f'{first:,g}')
        text = f'The median episode {counted_first} in the first tenth of the run, and {last:,g} in the last.'
        findings.append(Finding(text))
    if limited := endings[Ending.LIMIT]:
        keys = Counter(episode.limit for episodes in runs for episode in episodes if episode.limit)
        which = ', '.join(f'{key} in {count:,}' for key, count in keys.most_common())
        text = f'{counted(limited, "episode")} {task.ending_words[Ending.LIMIT]}'
        findings.append(Finding(f'{text}: {which}.' if which else f'{text}.', 'warning'))
    return findings


def settings_section(description: Mapping[str, Any]) -> Section:
    """`description` is the content of run.yaml."""
    run = {key: value for key, value in description.items() if key != 'rig'}
    tables = [
        Table(title, ['key', 'value'], _flatten(part)) for title, part in (('Run', run), ('Rig', description['rig']))
    ]
    return Section('Settings', tables)


def _flatten(content: Mapping[str, Any], prefix: str = '') -> list[tuple[str, Any]]:
    rows = []
    for key, value in content.items():
        if isinstance(value, Mapping):
            rows += _flatten(value, f'{prefix}{key}.')
        elif value is not None:
            rows.append((f'{prefix}{key}', ', '.join(map(str, value)) if isinstance(value, list) else value))
    return rows


def _one_seed(episodes: Sequence[Episode], task: Task) -> list[Series]:
    numbers, lengths, success = np.array([(each.number, each.steps, each.success) for each in episodes]).T
    counts = np.array(counted_steps(episodes, task))
    steps = lengths if task.never else counts  # a failure with no score of its own is drawn where it ended
    series = [
        Series(label, numbers[success == kind], steps[success == kind], 'dots', colour)
        for label, kind, colour in (('succeeded', 1, 0), ('failed', 0, 1))
        if kind in success
    ]
    if (window := len(steps) // 10) > 1:
        sums = np.concatenate([[0], np.cumsum(counts)])
        means = (sums[window:] - sums[:-window]) / window
        spanned = window * round(np.median(np.diff(numbers)))
        series.append(Series(f'mean of the last {spanned}', numbers[window - 1 :], means, colour=3))
    return series


def _many_seeds(runs: Sequence[Sequence[Episode]], task: Task) -> list[Series]:
    """A seed that has stopped no longer counts."""
    longest = max(runs, key=len)
    steps = np.full((len(runs), len(longest)), np.nan)
    for row, episodes in zip(steps, runs, strict=True):
        row[: len(episodes)] = counted_steps(episodes, task)
    # Sorting puts the NaNs last; np.nanquantile would visit the episodes one by one.
    steps.sort(axis=0)
    ranks = np.outer([0.1, 0.9, 0.25, 0.75, 0.5], np.isfinite(steps).sum(axis=0) - 1)
    quantiles = sum(np.take_along_axis(steps, to_whole(ranks).astype(int), 0) for to_whole in (np.floor, np.ceil))
    numbers = [episode.number for episode in longest]
    curves = np.divide(quantiles, 2)
    return [
        Series('10–90 % of seeds', numbers, curves[:2], 'band', 0),
        Series('25–75 %', numbers, curves[2:4], 'band', 0),
        Series(f'median of {len(runs):,} seeds', numbers, curves[4], colour=0),
    ]
