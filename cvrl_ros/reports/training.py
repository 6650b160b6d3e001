"""The report that ends every run."""

from collections.abc import Mapping
from typing import Any

from cvrl_ros.control.episodes import Episode
from cvrl_ros.reports.learning import (
    ENDING_WORDS,
    EpisodesBySeed,
    learning_findings,
    learning_section,
    settings_section,
)
from cvrl_ros.reports.motion import Motion
from cvrl_ros.reports.motion_charts import motion_blocks
from cvrl_ros.reports.page import Page, Section, Table, counted


def training_page(
    summary: Mapping[str, Any],
    description: Mapping[str, Any],
    episodes_by_seed: EpisodesBySeed,
    shown_seed: int,
    attempt: Episode,
    motion: Motion,
) -> Page:
    """`attempt` and `motion` are one episode of the shown seed's policy."""
    several = len(episodes_by_seed) > 1
    whose = f'Seed {shown_seed} has the median score. Its policy' if several else 'The saved policy'
    story = (
        f'{whose}, in simulation and without exploration, {ENDING_WORDS[attempt.ending]} '
        f'after {counted(attempt.steps, "step")} ({attempt.steps * motion.rig.period:.1f} s).'
    )
    seeds = [
        (
            seed,
            len(episodes),
            sum(each.success for each in episodes),
            sum(each.steps for each in episodes),
            f'{score:g}',
        )
        for (seed, episodes), score in zip(episodes_by_seed.items(), summary['scores'], strict=True)
    ]
    table = Table('', ['seed', 'episodes', 'successes', 'steps', 'score'], seeds, 'full')
    preset = f'preset {summary["preset"]}' if summary['preset'] else 'from a saved policy'
    return Page(
        title=f'{summary["agent"]} on {summary["rig"]}',
        subtitle=f'{preset} · {counted(len(seeds), "seed") if several else f"seed {shown_seed}"}',
        headlines={
            f'{"median " * several}score in simulation': f'{summary["score"]:g} steps',
            'of scored attempts succeed': f'{summary["success_rate"]:.0%}',
            'episodes played': f'{summary["episodes"]:,}',
            'steps played': f'{summary["steps"]:,}',
        },
        findings=learning_findings(episodes_by_seed),
        sections=[
            learning_section(episodes_by_seed),
            Section('The policy', motion_blocks(motion), story),
            Section('Seeds', [table] * several),
            settings_section(description),
        ],
    )
