"""How well the reservoir DQN learns, and what its policies tolerate: the figures of docs/reservoir-dqn.md.

python -m benchmarks.dqn_learning [RIG ...] [--seed S] [--seeds N] [--set KEY=VALUE]
"""

import argparse
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvrl_ros import load_rig
from cvrl_ros.agents.catalogue import choose_settings, make_agent
from cvrl_ros.agents.policy import Policy
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.experiments.playing import play_alone
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.rigs.purposes import Purpose
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.simulation import Simulation
from cvrl_ros.runs.options import RunOptions

AGENT, FIRST_SEED, GOOD_SCORE = 'reservoir_dqn', 1000, 180
RIGS = ('cartpole', 'cartpole_encoders', 'cartpole_5hz', 'acrobot')
DELAYS_MS, COUNTS = (5, 10, 20, 40), (65536, 16384, 4096, 1024)


class Stage(NamedTuple):
    steps: int
    seconds: float
    """CPU time of training, its own validation included."""
    policy: Policy


def train_in_stages(rig: Rig, seed: int, changes: dict[str, Any]) -> Iterator[Stage]:
    """Yields the policy whenever it has changed, at most once in 1,000 steps, and at the end."""
    settings = choose_settings(AGENT, rig, 'tuned', changes)
    agent = make_agent(AGENT, rig, settings, seed, learning=True)
    steps, due, seconds, last, started = 0, 1000, 0.0, None, time.process_time()
    for episode in play_alone(Simulation(rig, Purpose.TRAINING), agent, range(settings.episodes)):
        steps += episode.steps
        if steps >= due or agent.satisfied:
            seconds += time.process_time() - started
            due, arrays = steps + 1000, agent.policy_arrays()
            if agent.satisfied or last is None or not np.array_equal(arrays['output_weights'], last):
                yield Stage(steps, seconds, Policy(AGENT, rig, settings, arrays))
            last, started = arrays['output_weights'], time.process_time()


def score(policy: Policy, rig: Rig, episodes: int = 100) -> float:
    return evaluate([policy], rig, episodes)[0].score


def first_good(stages: Sequence[Stage] | Iterator[Stage], rig: Rig) -> Stage | None:
    return next((stage for stage in stages if score(stage.policy, rig) >= GOOD_SCORE), None)


def degraded(rig: Rig, delay_ms: float = 0, counts: int | None = None) -> Rig:
    described = describe_rig(rig)
    described['timing']['delay'] = delay_ms / 1000
    for name in rig.joint_names if counts else ():
        described['joints'][name]['encoder'] = {'counts_per_turn': counts}
    return parse_rig(described, rig.name)


def report_tolerance(rig: Rig, policies: Sequence[Policy]) -> None:
    cases = {f'{delay} ms of delay': degraded(rig, delay) for delay in DELAYS_MS}
    cases |= {f'{counts} counts a turn': degraded(rig, counts=counts) for counts in COUNTS}
    for name, changed in cases.items():
        print(f'  {name}: median score {statistics.median(score(p, changed) for p in policies):.0f}', flush=True)


def report(rig: Rig, seeds: range, changes: dict[str, Any]) -> None:
    ends, scores, firsts = [], [], []
    for seed in seeds:
        stages = list(train_in_stages(rig, seed, changes))
        ends.append(stages[-1])
        scores.append(score(stages[-1].policy, rig, 100 if rig.start_spread else 1))
        text = f'{rig.name}, seed {seed}: score {scores[-1]:.1f} after {ends[-1].steps} steps, {ends[-1].seconds:.1f} s'
        if rig.kind == 'cartpole':
            first = first_good(stages, rig)
            firsts.append(first.steps if first else math.inf)
            text += f'; {GOOD_SCORE} first after {firsts[-1]}' + (f', {first.seconds:.1f} s' if first else '')
        print(text, flush=True)
    print(
        f'{rig.name}: mean {statistics.fmean(scores):.1f}, median {statistics.median(scores):.1f}, '
        f'{min(scores):.1f} to {max(scores):.1f}; training takes a median of '
        f'{statistics.median(end.seconds for end in ends):.0f} s, at most {max(end.seconds for end in ends):.0f} s'
    )
    if firsts:
        good = sum(each >= GOOD_SCORE for each in scores)
        print(f'  {good} of {len(seeds)} end at {GOOD_SCORE}; first there after {statistics.median(firsts):.0f} steps')
        report_tolerance(rig, [end.policy for end in ends[:5]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('rigs', nargs='*', default=RIGS)
    parser.add_argument('--seed', type=int, default=FIRST_SEED)
    parser.add_argument('--seeds', type=int, default=20)
    parser.add_argument('--set', action='append', default=[])
    options = parser.parse_args()
    for name in options.rigs:
        seeds = range(options.seed, options.seed + options.seeds)
        report(load_rig(name), seeds, RunOptions(set=options.set).changes())


if __name__ == '__main__':
    main()
