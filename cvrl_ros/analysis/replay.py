"""Feeds a bag's observations to its agent again, through the runner of a real run, and compares the commands."""

import math
import sys
from collections.abc import Callable

import numpy as np

import cvrl_ros
from cvrl_ros.agents.base import Agent
from cvrl_ros.agents.catalogue import require_known
from cvrl_ros.agents.policy import Policy
from cvrl_ros.analysis.recording import Recording
from cvrl_ros.analysis.rounding import Rounding
from cvrl_ros.analysis.steps import Command, Steps
from cvrl_ros.analysis.verdict import ROUNDING, Difference, Verdict
from cvrl_ros.control.observation import Observation, Place
from cvrl_ros.errors import AgentFailed, BadInput, JobFailed
from cvrl_ros.rigs.endings import Episode
from cvrl_ros.runs.runner import EpisodeRunner

_OBSERVATION_LOST = 'the observation is missing from the bag'
_EFFORT_TOLERANCE = 0.02  # of the largest effort; a board rounds what it applies


def steps_to_replay(recording: Recording, other: Policy | None = None) -> Steps:
    if not (other or recording.describes_run):
        raise BadInput(
            f'{recording.path} has no `run` message, so there is no agent to replay: either the agent was not one of '
            "cvrl_ros's, or that topic was not recorded. `cvrl analyze` shows the bag, and --policy compares its "
            'commands with those of a policy.'
        )
    rig = other.rig if other and not recording.describes_run else recording.rig
    if other:
        other.check_fits(rig)
    elif (version := recording.release) != cvrl_ros.__version__:
        recording.warnings.append(f'The bag is from cvrl_ros {version}, whose agents may act differently.')
    steps = Steps(recording, rig)
    if not steps.count_commands():
        raise BadInput(
            f'{recording.path} holds no command that answers an observation of {", ".join(rig.sensors)}, so there is '
            'nothing to replay. Record the topics observation, command, run, policy and episodes.'
        )
    return steps


class Replay:
    """A command differs only if nothing excuses it: neither a lost message nor another machine's rounding."""

    def __init__(
        self, recording: Recording, steps: Steps, other: Policy | None = None, most_rows: int = sys.maxsize
    ) -> None:
        """With `other`, that policy takes the agent's place, and every difference is listed."""
        self._recording = recording
        self._steps = steps
        self._row_count = min(len(steps), most_rows)
        self.agent: Agent
        if other:
            self.agent = other.frozen_agent()
            self.episodes = range(sys.maxsize)
        else:
            run = recording.run
            require_known(run.agent, str(recording.path))
            if run.kind.code_digest != recording.description.get('agent_code'):
                recording.warnings.append(f'The code of {run.agent} has changed since the bag was recorded.')
            played = len(run.policy.arrays.get('episodes', ())) if run.policy else 0
            self.agent = run.new_agent(run.seeds[0])
            self.episodes = range(played, run.settings.episodes)
        commands = steps.count_commands(self._row_count) + len(steps.orphans)
        self._verdict = Verdict(commands, other.source if other else None)
        self._rounding = Rounding(self.agent)
        self._doubt = ''
        """Why the agent may no longer be in the recorded one's state."""
        self._row = 0
        self._number = self.episodes.start
        self._place: Place | None = None
        self._choice: float | None = None
        self._runner = self._new_runner()

    def run(
        self,
        on_choice: Callable[[int], object] = lambda row: None,
        on_episode: Callable[[Episode], object] = lambda episode: None,
    ) -> Verdict:
        """`on_choice` is told each row that the agent has answered, while it still holds the reasons."""
        self._on_choice = on_choice
        self._on_episode = on_episode
        verdict = self._verdict
        if self._steps.orphans:
            verdict.unverified[_OBSERVATION_LOST] = len(self._steps.orphans)
        try:
            self._feed()
        except AgentFailed:
            raise
        except JobFailed as failure:
            left = verdict.commands - verdict.confirmed - verdict.differing - verdict.unverified.total()
            verdict.unverified[f'the replayed agent failed ({failure})'] += left
            verdict.unverified = +verdict.unverified
        return verdict

    def command(self, observation: Observation, effort: float | None) -> None:
        """The runner's link to the plant, as is `reset`."""
        self._choice = effort
        if effort is not None:
            self._on_choice(self._row)
            self._compare(effort)

    def reset(self) -> None:
        """The bag already holds what came of it."""

    def _feed(self) -> None:
        steps = self._steps
        # Lost frames can stretch a period, but only lost observations make the step numbers jump.
        lost = steps.follows_gap & ~np.roll(steps.continued & (steps.numbers > 0), 1)
        # The agent joined while step 0 was on offer, and has heard everything since.
        heard = steps.answered | np.append(steps.numbers[1:] > 0, False)
        rows = range(int(heard.argmax()), self._row_count)
        for self._row in rows:
            if lost[self._row] and self._choice is not None and self._place:
                self._lose_track('observations are missing after', self._place)
            self._choice = None
            place = steps.places[self._row]
            if place is None or self._enter(place):
                self._runner.consume(
                    Observation(int(steps.stamps[self._row]), place, steps.readings[self._row].tolist())
                )
            if self._choice is None:
                self._compare(None)
            if self._verdict.differing and not self._verdict.other_policy:
                return

    def _enter(self, place: Place) -> bool:
        """Returns whether the place belongs to this run."""
        last = self._place
        if last and place < last:
            self._lose_track('the plant started again after', last)
            return False
        self._place = place
        if last and place.episode == last.episode:
            return True
        # The recorded outcomes tell the agent's number for the episode, which seeds its random choices.
        known = self._recording.outcomes.get(place.episode) or self._recording.outcomes.get(place.episode - 1)
        number = known.episode.number + place.episode - known.plant_episode if known else self._number
        follows = place.episode == last.episode + 1 if last else place.episode in (0, self.episodes.start)
        if place.step or not follows or number != self._number:
            self._lose_track('observations are missing before', place)
        if known and self._doubt:
            self._number = number
            self._runner = self._new_runner()
            if not self.agent.learning and not place.step:
                self._doubt = ''
        return True

    def _new_runner(self) -> EpisodeRunner:
        remaining = range(self._number, self.episodes.stop)
        return EpisodeRunner(self._steps.rig, self.agent, remaining, self, self._count_episode)

    def _count_episode(self, episode: Episode) -> None:
        self._number = episode.number + 1
        self._on_episode(episode)

    def _lose_track(self, reason: str, place: Place) -> None:
        self._doubt = self._doubt or f'{reason} episode {place.episode}, step {place.step}'

    def _compare(self, replayed: float | None) -> None:
        verdict = self._verdict
        commands = self._steps.commands_for(self._row)
        for command in commands:
            if command.effort == replayed and self._steps.rebuilt[self._row]:
                verdict.unverified[_OBSERVATION_LOST] += 1
            elif command.effort == replayed:
                verdict.confirmed += 1
                self._rounding.note_agreement()
            elif reason := self._excuse(command, replayed):
                verdict.unverified[reason] += 1
            else:
                recorded = command.effort if math.isfinite(command.effort) else None
                verdict.add(Difference(command.place.episode, command.place.step, recorded, replayed))
        # The agent carries on from the effort that the rig really got.
        if commands and replayed not in (None, commands[0].effort) and self._could_choose(commands[0].effort):
            self.agent.impose(commands[0].effort)

    def _could_choose(self, effort: float) -> bool:
        return effort in self.agent.rig.efforts if self.agent.kind.discrete else math.isfinite(effort)

    def _excuse(self, command: Command, replayed: float | None) -> str:
        if not self._verdict.other_policy and not self._could_choose(command.effort):
            return ''
        if replayed is None:
            return self._doubt or ('the replayed agent had finished' if self._runner.finished else '')
        if self._verdict.other_policy or self._plant_applied(replayed, command.effort):
            return ''
        if not self._doubt and self._rounding.explains(command.effort, replayed):
            return ROUNDING
        return self._doubt

    def _plant_applied(self, replayed: float, recorded: float) -> bool:
        """Whether joint_states shows that this observation was answered with the replayed effort after all."""
        steps = self._steps
        row = self._row
        rig = self._steps.rig
        lockstep = self._recording.run.mode == 'lockstep'
        if not steps.continued[row] or steps.limited[row + 1]:
            return False
        # A late command leaves the motor off, and a real motor may fall short of what it is asked for.
        if not lockstep and 0 <= replayed * recorded < recorded * recorded:
            return False
        landed = rig.delay + rig.variation.delay + (rig.timing.integration_step if lockstep else 2 * rig.period)
        still_acting = steps.efforts[max(row + 1 - math.ceil(round(landed / rig.period, 6)), 0) : row]
        if np.isnan(still_acting).any() or replayed in still_acting:
            return False
        return bool(abs(steps.applied[row + 1] - replayed) < _EFFORT_TOLERANCE * rig.max_effort)
