"""The report on a bag: findings in words first, then the evidence."""

from collections import defaultdict
from typing import Any

import numpy as np

from cvrl_ros.analysis.joint_table import JointTable
from cvrl_ros.analysis.recording import Outcome, Recording
from cvrl_ros.analysis.steps import Steps
from cvrl_ros.analysis.timing import Timing
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.reports.charts import Chart, Series
from cvrl_ros.reports.learning import learning_findings, learning_section, settings_section
from cvrl_ros.reports.motion import Motion
from cvrl_ros.reports.motion_charts import TIME, motion_blocks
from cvrl_ros.reports.page import Block, Finding, Page, Section, Table, counted
from cvrl_ros.rigs.endings import Ending, Episode
from cvrl_ros.rigs.tasks.base import Task
from cvrl_ros.runs.episodes import counted_steps
from cvrl_ros.runs.plan import Run

MOST_JOINTS_DRAWN = 16
_JOINTS_A_CHART = 8
_UNITS = {'position': 'rad or m', 'velocity': 'rad/s or m/s', 'effort': 'N·m or N'}


class BagReport:
    def __init__(self, recording: Recording, table: JointTable, run: Run | None) -> None:
        self._recording = recording
        self._table = table
        self._run = run
        rig = run.rig if run else table.rig
        self._steps = (Steps(recording, rig) or None) if rig else None
        self.episodes: dict[int, list[Episode]] = defaultdict(list)
        for outcome in recording.outcomes.values():
            self.episodes[outcome.seed].append(outcome.episode)
        self.best_motion: Motion | None = None
        """Of the best episode, or of all of a bag that has none."""
        lockstep = run is not None and run.mode == 'lockstep'
        self._timing = Timing(table, self._steps, recording.statuses('diagnostics'), lockstep=lockstep)
        self._task = rig.goal if rig else Task(max_steps=1)  # with no rig, episodes count as they are
        self._attempts = self.episodes if self._task.scored else {}
        self._findings = learning_findings(self._attempts, self._task)
        self._motion_sections = self._episode_sections() or self._whole_motion()

    def summary(self) -> dict[str, Any]:
        table = self._table
        episodes = [each.episode for each in self._recording.outcomes.values()]
        return {
            'topic': self._recording.topic,
            'joints': table.joints,
            'samples': len(table.time),
            'start_time': int(table.stamps[0]) / 1e9,
            'seconds': float(table.time[-1]),
            'episodes': len(episodes),
            'successes': sum(episode.success for episode in episodes),
            **self._timing.figures,
            'findings': [finding.text for finding in self._all_findings()],
            'warnings': self._recording.warnings,
        }

    def page(self) -> Page:
        recording = self._recording
        table = self._table
        run = self._run
        headlines = {'of motion': f'{table.time[-1]:,.1f} s', 'joint states': f'{len(table.time):,}'}
        if self._steps:
            headlines['commands'] = f'{self._steps.count_commands() + len(self._steps.orphans):,}'
        if recording.outcomes:
            headlines['episodes'] = f'{len(recording.outcomes):,}'
        topics = Table('', ['topic', 'type', 'messages'], recording.bag.topics, 'full')
        return Page(
            title=f'{run.agent} on {run.rig.name}' if run else recording.path.resolve().name,
            subtitle=' · '.join([str(recording.path), recording.topic, *([run.mode] if run else [])]),
            headlines=headlines,
            findings=[*(Finding(warning, 'warning') for warning in recording.warnings), *self._all_findings()],
            sections=[
                learning_section(self._attempts, self._task, learned=not run or run.learns),
                *self._motion_sections,
                self._joint_section(),
                self._timing.section(),
                *([settings_section(recording.description)] if run else []),
                Section('Contents of the bag', [topics]),
            ],
        )

    def _all_findings(self) -> list[Finding]:
        findings = [*self._timing.findings, *self._findings]
        return sorted(findings, key=lambda finding: ('warning', 'good', 'note').index(finding.level))

    def _episode_sections(self) -> list[Section]:
        steps = self._steps
        outcomes = self._recording.outcomes
        if not steps or not (present := steps.played):
            return []
        roles = defaultdict[int, list[str]](list)
        if finished := [outcome for number, outcome in outcomes.items() if number in present]:
            roles[max(reversed(finished), key=self._merit).plant_episode].append('best')
            roles[min(finished, key=self._merit).plant_episode].append('worst')
        roles[max(present)].append('last')
        # Someone else's agent need not report outcomes.
        if (outcomes or self._run) and (unfinished := len(present - outcomes.keys())):
            text = f'The bag has no outcome for {counted(unfinished, "episode")}: broken off, or not recorded.'
            self._findings.append(Finding(text, 'warning'))
        powers = (steps.efforts[:-1] * np.diff(steps.readings[:, steps.rig.driven_index]))[steps.continued[:-1]]
        self._note_power(powers, 'steps')
        inner = self._look_inside(steps, list(roles))
        return [self._episode_section(steps, number, names, inner.get(number, [])) for number, names in roles.items()]

    def _episode_section(self, steps: Steps, plant_episode: int, roles: list[str], inner: list[Block]) -> Section:
        rows = steps.rows_of(plant_episode)
        outcome = self._recording.outcomes.get(plant_episode)
        # What broke an episode off happened after its last observation.
        end = outcome.stamp if outcome else steps.stamps[rows[-1]] + round(steps.rig.period * 1e9)
        part = self._table.between(steps.stamps[rows[0]], end)
        motion = self._table.motion(part)
        self.best_motion = self.best_motion or motion
        episode = outcome.episode if outcome else Episode(plant_episode, int(steps.numbers[rows[-1]]), 0.0, Ending.NONE)
        start = (steps.stamps[rows[0]] - self._table.stamps[0]) / 1e9
        ending = f'{self._task.ending_words[episode.ending]} after {counted(episode.steps, "step")}'
        text = f'Episode {episode.number} began at {start:,.1f} s and {ending}.'
        if episode.number != plant_episode:
            text += f' Message headers call it episode {plant_episode}.'
        title = f'{" and ".join(roles).capitalize()} episode' if len(roles) < 3 else 'The episode'
        return Section(title, [*(motion_blocks(motion) if motion else []), *inner], text)

    def _look_inside(self, steps: Steps, plant_episodes: list[int]) -> dict[int, list[Block]]:
        if not self._run:
            return {}
        from cvrl_ros.analysis.insight import look_inside

        try:
            blocks, findings = look_inside(self._recording, steps, plant_episodes)
        except (BadInput, JobFailed) as error:
            self._recording.warnings.append(f'The agent cannot be shown: {error}')
            return {}
        self._findings += findings
        return blocks

    def _whole_motion(self) -> list[Section]:
        motion = self.best_motion = self._table.motion()
        if not self._table.rig:
            self._findings.append(Finding('Give --rig to see the rig itself, its tip height and its energy.'))
        if not motion:
            return []
        self._note_power(motion.effort[1:] * np.diff(motion.positions[:, motion.rig.driven_index]), 'samples')
        return [Section('Motion', motion_blocks(motion), f'Drawn as the rig {motion.rig.name}.')]

    def _note_power(self, works: np.ndarray, what: str) -> None:
        if len(known := works[np.isfinite(works)]):
            self._findings.append(Finding(f'The motor took energy out in {100 * np.mean(known < 0):.0f} % of {what}.'))

    def _joint_section(self) -> Section:
        table = self._table
        drawn = self._table.joints[:MOST_JOINTS_DRAWN]
        charts = []
        for quantity, unit in _UNITS.items():
            for start in range(0, len(drawn), _JOINTS_A_CHART):
                series = []
                for colour, joint in enumerate(drawn[start : start + _JOINTS_A_CHART]):
                    column = table.column(quantity, joint)
                    if (known := np.isfinite(column)).any():
                        series.append(Series(joint, table.time[known], column[known], colour=colour).thinned())
                if series:
                    charts.append(Chart(quantity.capitalize(), TIME, unit, series, size='full'))
        text = f'The first {len(drawn)} of {len(table.joints)} joints; joints.csv has all.'
        return Section('Whole recording', charts, '' if drawn == table.joints else text)

    def _merit(self, outcome: Outcome) -> tuple[bool, int, int]:
        episode = outcome.episode
        (steps,) = counted_steps([episode], self._task)
        return episode.success, self._task.direction * steps, episode.steps
