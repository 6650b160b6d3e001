"""What went on inside the agent during some episodes, worked out again from the bag."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cvrl_ros.analysis.recording import Recording
from cvrl_ros.analysis.replay import Replay
from cvrl_ros.analysis.steps import Steps
from cvrl_ros.reports.charts import Chart, Series
from cvrl_ros.reports.heatmaps import Heatmap
from cvrl_ros.reports.motion_charts import TIME
from cvrl_ros.reports.page import Block, Finding
from cvrl_ros.rigs.endings import Ending

_MOST_STEPS = 20_000

Insight = tuple[dict[int, list[Block]], list[Finding]]


def look_inside(recording: Recording, steps: Steps, plant_episodes: list[int]) -> Insight:
    """Returns blocks for each of the episodes, and findings."""
    rows = {episode: steps.rows_of(episode)[:_MOST_STEPS] for episode in plant_episodes}
    if not steps.count_commands():
        return {}, []
    if recording.run.kind.shows != 'activity':
        return _replay_table(recording, steps, rows)
    agent = replace(recording.run, learning=False).new_agent(recording.run.seeds[0])
    return {episode: _activity(agent, steps, rows[episode]) for episode in rows}, []


def _replay_table(recording: Recording, steps: Steps, rows: Mapping[int, np.ndarray]) -> Insight:
    # An agent with nothing to show is replayed only for the verdict, which must not take most of the analysis.
    first_command = int((steps.answered & (steps.numbers >= 0)).argmax())
    most_rows = len(steps) if recording.run.kind.shows else first_command + _MOST_STEPS
    replay = Replay(recording, steps, most_rows=most_rows)
    wanted = {row for each in rows.values() for row in each.tolist()}
    agent: Any = replay.agent
    seen = {}

    def note(row: int) -> None:
        if row in wanted and agent.kind.shows:
            seen[row] = [agent.reference, *agent.action_values()]

    verdict = replay.run(on_choice=note)
    blocks = {}
    for episode, episode_rows in rows.items():
        if known := [row for row in episode_rows.tolist() if row in seen]:
            time = (steps.stamps[known] - steps.stamps[episode_rows[0]]) / 1e9
            blocks[episode] = _value_charts(recording, time, np.array([seen[row] for row in known]))
    good = verdict.confirmed == verdict.commands
    sentences = verdict.sentences()
    if most_rows < len(steps):
        sentences[0] += f' Those are of the first {_MOST_STEPS:,} steps; `cvrl replay` checks them all.'
    return blocks, [Finding(sentence, 'good' if good else 'warning') for sentence in sentences]


def _value_charts(recording: Recording, time: np.ndarray, numbers: np.ndarray) -> list[Block]:
    references = numbers[:, 0]
    values = numbers[:, 1:].T
    efforts = (recording.run.policy or recording).rig.efforts
    labels = [f'effort {effort:g}'.replace('-', '−') for effort in efforts]
    colours = [index + (index >= 3) for index in range(len(labels))]  # the fourth is the reference's
    rated = [
        Series(label, time, (row * references.conj()).real, colour=colour)
        for label, row, colour in zip(labels, values, colours, strict=True)
    ]
    if recording.run.kind.shows == 'values':
        return [Chart('Values of the efforts on offer', TIME, 'Q', rated)]
    plane = [
        Series(label, row.real, row.imag, 'dots', colour)
        for label, row, colour in zip(labels, values, colours, strict=True)
    ]
    path = references.real, references.imag
    plane = [Series('', *path, 'trail'), *plane, Series('reference I', *path, 'dots', 3)]
    return [
        Chart(
            'Complex values',
            'real part',
            'imaginary part',
            plane,
            size='square',
            from_zero=True,
        ),
        Chart('Values in context', TIME, 'Re(Q·conj I); the largest is preferred', rated, size='tall'),
    ]


def _activity(agent: Any, steps: Steps, rows: np.ndarray) -> list[Block]:
    """Reservoirs never learn, so the episode alone decides their activity. It ends where a step is missing."""
    if steps.numbers[rows[0]] != 0:
        return []
    rows = rows[: 1 + np.append(steps.continued[rows[:-1]], False).argmin()]
    agent.begin(steps.readings[rows[0]].tolist(), 0)
    outputs = [agent.activity()]
    for row in rows[1:]:
        agent.act()
        if (effort := steps.efforts[row - 1]) in agent.rig.efforts:
            agent.impose(effort)
        agent.observe(steps.readings[row].tolist(), 0.0, Ending.NONE)
        outputs.append(agent.activity())
    time = (steps.stamps[rows] - steps.stamps[rows[0]]) / 1e9
    return [
        Heatmap(
            f'Reservoir {index + 1}, τ = {constant:g}',
            TIME,
            'neuron',
            time,
            np.array([each[index] for each in outputs]),
        )
        for index, constant in enumerate(agent.settings.time_constants)
    ]
