"""The text of a sweep's results.csv and episodes.csv. Neither holds a time, so equal sweeps give equal files."""

import csv
import io
from collections.abc import Iterable, Sequence

from cvrl_ros.experiments.sweeps.folder import SweepFolder
from cvrl_ros.experiments.sweeps.outcome import Results

_COLUMNS = (
    'seed', 'score', 'success_rate', 'untrained_score', 'neighbour_score', 'neighbour_success_rate',
    'final_steps', 'steps', 'validation_steps', 'steps_to_good', 'validation_steps_to_good', 'failure',
)  # fmt: skip


def results_csv(folder: SweepFolder, results: Results) -> bytes:
    rows = (
        [
            name,
            *(getattr(outcome, column) for column in _COLUMNS),
            folder.policy_path(folder.sweep.cells[name], outcome.seed).relative_to(folder.path),
        ]
        for name, outcomes in results.items()
        for outcome in outcomes
    )
    return _csv(['cell', *_COLUMNS, 'policy'], rows)


def episodes_csv(results: Results) -> bytes:
    rows = (
        (name, outcome.seed, number, steps, f'{reward:.15g}', int(success))
        for name, outcomes in results.items()
        for outcome in outcomes
        for number, (steps, reward, success) in enumerate(outcome.episodes)
    )
    return _csv(['cell', 'seed', 'episode', 'steps', 'return', 'success'], rows)


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator='\n')
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue().encode(errors='replace')
