"""The report that ends every run."""

from collections.abc import Mapping, Sequence
from typing import Any

from cvrl_ros.reports.learning import (
    EpisodesBySeed,
    ending_words,
    learning_findings,
    learning_section,
    settings_section,
)
from cvrl_ros.reports.motion import Motion
from cvrl_ros.reports.motion_charts import motion_blocks
from cvrl_ros.reports.page import Finding, Page, Section, Table, counted
from cvrl_ros.rigs.endings import Ending, Episode
from cvrl_ros.rigs.tasks.base import Task
from cvrl_ros.runs.plan import Run
from cvrl_ros.runs.summary import push_notes

_WHERE = {
    'process': 'simulated',
    'lockstep': 'simulated',
    'realtime': 'simulated in real time',
    'hardware': 'on a board or a bridged plant',
}


def training_page(
    summary: Mapping[str, Any],
    run: Run,
    episodes_by_seed: EpisodesBySeed,
    shown_seed: int,
    attempt: Episode,
    motion: Motion,
) -> Page:
    """`attempt` and `motion` are one episode of the shown seed's policy."""
    task = run.rig.goal
    several = len(episodes_by_seed) > 1
    whose = f'Seed {shown_seed} has the median score. Its policy' if several else 'The saved policy'
    story = (
        f'{whose}, in simulation{" and without exploration" * run.kind.learns}, '
        f'{ending_words(attempt, task)} '
        f'after {counted(attempt.steps, "step")} ({attempt.steps * motion.rig.period:.1f} s).'
    )
    seeds = [
        (
            seed,
            len(episodes),
            sum(each.success for each in episodes),
            sum(each.steps for each in episodes),
            'never' if never else f'{score:g}',
        )
        for (seed, episodes), score, never in zip(
            episodes_by_seed.items(), summary['scores'], summary['nevers'], strict=True
        )
    ]
    table = Table('', ['seed', 'episodes', 'successes', 'steps', 'score'], seeds, 'full')
    preset = f'preset {summary["preset"]}' if summary['preset'] else 'from a saved policy'
    score = 'never' if summary['never'] else task.score_format.format(summary['score'])
    return Page(
        title=f'{summary["agent"]} on {summary["rig"]}',
        subtitle=f'{preset} · {counted(len(seeds), "seed") if several else f"seed {shown_seed}"} · {_WHERE[run.mode]}',
        headlines={
            f'{"median " * several}score in simulation': score,
            'of scored attempts succeed': f'{summary["success_rate"]:.0%}',
            'episodes played': f'{summary["episodes"]:,}',
            'steps played': f'{summary["steps"]:,}',
        },
        findings=[
            *map(Finding, push_notes(summary)),
            *_failure_findings(summary, task),
            *learning_findings(episodes_by_seed, task),
        ],
        sections=[
            learning_section(episodes_by_seed, task, learned=run.learns),
            Section('The policy', motion_blocks(motion), story),
            Section('Seeds', [table] * several),
            settings_section(run.describe()),
        ],
    )


def _failure_findings(summary: Mapping[str, Any], task: Task) -> list[Finding]:
    never = f'Half or more of the scored attempts {task.never}. ' if summary['never'] else ''
    return [Finding(never + summary['cause'], 'warning')] if summary['cause'] else []


def unscored_page(run: Run, episodes: Sequence[Episode]) -> Page:
    """No score and no film: they would be of the template's physics, which nobody has checked yet."""
    findings = [
        Finding(f'Played torque for {each.steps * run.rig.period:.1f} s.', 'good')
        if each.ending is Ending.OUT_OF_TIME
        else Finding(f'It {ending_words(each, run.rig.goal)} after {each.steps * run.rig.period:.1f} s.', 'warning')
        for each in episodes
    ]
    command = run.rig.goal.next_command.format('FOLDER')
    findings.append(Finding(f'`cvrl analyze` shows the motion in the bag. Next: `{command}`.'))
    return Page(f'{run.agent} on {run.rig.name}', _WHERE[run.mode], findings, [settings_section(run.describe())])
