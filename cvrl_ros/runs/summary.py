"""A run's summary in words, and its final length."""

import shlex
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from cvrl_ros.rigs.tasks.base import Task, tasks_like


def final_steps(lengths: Sequence[int]) -> float:
    """The mean length of the last tenth of a run's episodes."""
    return statistics.fmean(lengths[-max(1, len(lengths) // 10) :])


def has_ended(summary: dict[str, Any]) -> bool:
    """Whether the run came to its proper end, which for an endless one is a stop after any episode."""
    return bool(summary['finished'] or (summary.get('endless') and summary['episodes']))


def summary_text(summary: dict[str, Any]) -> str:
    # A summary that an earlier release stored names no task. A cart's had the words of `reach`.
    task = tasks_like(Task)[summary.get('task', 'excite' if summary['agent'] == 'excite' else 'reach')]
    if not task.scored:
        played = f'Played {summary["steps"]} periods of torque' if summary['finished'] else 'Stopped early'
        remark = f' {summary["remark"]}' if summary.get('remark') else ''
        return f'{played}.{remark} Next: {task.next_command.format(shlex.quote(summary["out"]))}'
    preset = f' ({summary["preset"]})' if summary['preset'] else ''
    seeds = f' over {summary["seeds"]} seeds' if summary['seeds'] > 1 else ''
    median = 'Median score' if seeds else 'Score'
    lines = [
        f'{summary["agent"]}{preset} on {summary["rig"]}: {summary["successes"]:,} of {summary["episodes"]:,} '
        f'episodes succeeded{seeds}, in {summary["steps"]:,} steps.',
        *push_notes(summary),
    ]
    if summary['finished']:
        lines.append(f'{_final_text(summary, task)} {median} in simulation: {_score_text(summary, task)}.')
        if summary.get('cause'):
            lines.append(summary['cause'])
        lines.append(f'Report: {summary["report"]}')
    elif not summary.get('endless'):
        lines.append(carry_on_text(summary['out']))
    return '\n'.join([*lines, f'Policy: {summary["policy"]}'])


def push_notes(summary: Mapping[str, Any]) -> list[str]:
    pushes = summary.get('pushes')
    return [f"Pushes from the live view: {pushes:,}. The episodes that they hit are not the seed's."] if pushes else []


def _final_text(summary: dict[str, Any], task: type[Task]) -> str:
    if not summary['successes']:
        return 'No episode succeeded.'
    failures = ', counting any that failed at full length' if summary.get('never') else ''
    return f'The last episodes {task.steps_phrase.format(round(summary["final_steps"]))}{failures}.'


def _score_text(summary: dict[str, Any], task: type[Task]) -> str:
    """A summary that an earlier release stored has no `never`, but its share of successes still shows."""
    score = task.score_format.format(summary['score'])
    share = summary['success_rate']
    if summary.get('never'):
        return f'never, as {1 - share:.0%} of attempts {task.never}'
    return score if share == 1 else f'{score} ({share:.0%} of attempts succeed)'


def carry_on_text(folder: object) -> str:
    return f'Stopped early. To carry on, repeat the command with the folder {folder} as its out.'
