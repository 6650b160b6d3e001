"""The end of every run, in process or through the graph: save, score, report."""

import statistics
from collections.abc import Sequence
from itertools import chain
from typing import Any

from cvrl_ros.experiments.diagnosis import likely_cause
from cvrl_ros.experiments.evaluation import attempts_to_score, evaluate
from cvrl_ros.experiments.filming import film
from cvrl_ros.reports.learning import EpisodesBySeed
from cvrl_ros.reports.page import Page
from cvrl_ros.reports.training import training_page, unscored_page
from cvrl_ros.runs.episodes import counted_steps
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.plan import Run
from cvrl_ros.runs.summary import final_steps

_CONTROLLER_ATTEMPTS = 10  # A controller may be slow, and the run has not changed it.


def conclude(folder: RunFolder, learners: Sequence[Learner], pushes: int = 0) -> dict[str, Any]:
    """Returns the summary. A run that was cut short is only saved, so that it ends quickly."""
    run = folder.run
    finished = not any(learner.remaining for learner in learners)
    # If scoring or the report then fails, a real rig must not play its episodes again.
    folder.save(learners, resumable=not (finished and run.repeatable))
    played = {learner.seed: list(learner.episodes) for learner in learners}
    episodes = list(chain(*played.values()))
    summary: dict[str, Any] = {
        'rig': run.rig.name,
        'task': run.rig.goal.task,
        'agent': run.agent,
        'preset': run.preset,
        'seed': run.seeds[0],
        'seeds': len(run.seeds),
        'finished': finished,
        **({'endless': True} if run.endless else {}),
        **({'pushes': pushes} if pushes else {}),
        'episodes': len(episodes),
        'successes': sum(episode.success for episode in episodes),
        'steps': sum(episode.steps for episode in episodes),
        **folder.locations(),
    }
    if not finished:
        return summary
    summary['report'] = str(folder.report)
    if not run.rig.goal.scored:
        summary['remark'] = learners[0].agent.remark
    page = _score(run, learners, played, summary) if run.rig.goal.scored else unscored_page(run, episodes)
    page.write(folder.report)
    folder.finish(summary)
    return summary


def _score(run: Run, learners: Sequence[Learner], played: EpisodesBySeed, summary: dict[str, Any]) -> Page:
    """Adds the scores to the summary, and returns the report on them."""
    rig = run.rig
    policies = [learner.policy() for learner in learners]
    attempts = attempts_to_score(rig, run.agent)
    if not (run.kind.learns or run.kind.compiled_play):
        attempts = min(attempts, _CONTROLLER_ATTEMPTS)
    evaluations = evaluate(policies, rig, attempts)
    summary |= {
        'final_steps': statistics.median(final_steps(counted_steps(one, rig.goal)) for one in played.values()),
        'score': statistics.median(evaluation.score for evaluation in evaluations),
        'scores': [evaluation.score for evaluation in evaluations],
        'success_rate': statistics.fmean(evaluation.success_rate for evaluation in evaluations),
    }
    shown = summary['scores'].index(statistics.median_low(summary['scores']))
    # With an even number of seeds the median lies between two, and the worse one decides whether it is a score.
    worse_median = statistics.median_low if rig.goal.higher_is_better else statistics.median_high
    typical = summary['scores'].index(worse_median(summary['scores']))
    summary['never'] = evaluations[typical].never
    summary['nevers'] = [evaluation.never for evaluation in evaluations]
    summary['cause'] = likely_cause(policies[typical], evaluations[typical])
    return training_page(summary, run, played, learners[shown].seed, *film(policies[shown], rig))
