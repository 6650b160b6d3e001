"""Trains every seed of a run in this process."""

import time
from collections.abc import Sequence
from typing import Any

from cvrl_ros.errors import BadInput
from cvrl_ros.experiments.conclusion import conclude
from cvrl_ros.experiments.playing import play
from cvrl_ros.experiments.training_show import SECONDS_BETWEEN_FILMS, TrainingShow, training_show
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.plan import Run
from cvrl_ros.runs.progress import EpisodeProgress
from cvrl_ros.simulation.lanes import Simulation
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.system.interruption import Interruption

SECONDS_BETWEEN_SAVES = 30.0
_MOST_POLICY_BYTES = 2**30


def train(run: Run) -> dict[str, Any]:
    """Returns the summary. An interrupted run is saved, and the same call carries it on."""
    _check_memory(run)
    with RunFolder(run) as folder, Interruption() as interruption:
        if summary := folder.summary():
            return summary
        learners = folder.learners()
        total = len(learners) * run.settings.episodes
        done = sum(len(each.episodes) for each in learners)
        try:
            with EpisodeProgress(total, done) as progress, training_show(learners[0]) as show:
                while _train_a_while(run, learners, progress, interruption, show):
                    folder.save(learners)
        except Exception:
            folder.save(learners, resumable=False)
            raise
        return conclude(folder, learners)


def _check_memory(run: Run) -> None:
    """Every seed's policy is held until the run ends."""
    if len(run.seeds) > 1:
        size = sum(array.nbytes for array in run.new_agent(0).policy_arrays().values())
        if size * len(run.seeds) > _MOST_POLICY_BYTES:
            raise BadInput(f'seeds: at most {_MOST_POLICY_BYTES // size} of these policies fit in one run. Split it.')


def _train_a_while(
    run: Run,
    learners: Sequence[Learner],
    progress: EpisodeProgress,
    interruption: Interruption,
    show: TrainingShow | None,
) -> bool:
    """Returns whether to go on."""
    pause_at = time.monotonic() + (SECONDS_BETWEEN_FILMS if show else SECONDS_BETWEEN_SAVES)
    jobs = [(learner.agent, learner.remaining) for learner in learners]
    simulation = Simulation(run.rig, Purpose.TRAINING)
    for batch in play(simulation, jobs, lambda: interruption.requested or time.monotonic() > pause_at):
        for job, episode in batch:
            learners[job].episodes.append(episode)
            if show and job == 0:
                show.episodes.show(episode)
        if batch:
            progress.advance(batch[-1][1], len(batch))
    if show:
        show.film()
    return not interruption.requested and any(learner.remaining for learner in learners)
