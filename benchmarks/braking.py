"""Counts trips over swing-and-reset cycles on simulated time.

python -m benchmarks.braking [--policy FILE] [--rigs N] [--cycles N] [--seed S] [--rig FILE --true-rig FILE]
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator

import numpy as np

from cvrl_ros import load_policy
from cvrl_ros.agents.base import Agent
from cvrl_ros.control.loop import State
from cvrl_ros.rigs.loading import read_rig
from cvrl_ros.rigs.schema import Rig
from hardware.bench import Bench, rule_agent
from rig_builders import varied_bench


def cycle(rig: Rig, true_rig: Rig, agent: Agent, cycles: int) -> Iterator[tuple[str, str, float]]:
    """Yields each cycle's ending, fault and seconds of braking. After a trip it starts afresh."""
    bench = None
    for number in range(cycles):
        bench = bench if bench and bench.loop.state is not State.DISARMED else Bench(rig, true_rig=true_rig)
        started = bench.now
        played = bench.play(agent, first=number)
        braking = bench.now - started - sum(episode.steps for episode in played) * rig.period
        yield played[0].ending.name if played else 'TRIPPED', bench.loop.gate.fault, braking


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument('--policy', help='trained on acrobot_bench, or on --rig')
    parser.add_argument('--rig', help='in place of the bench and its variants')
    parser.add_argument('--true-rig', help='what the board has in place of --rig')
    parser.add_argument('--agents', nargs='*', default=['pump', 'random'])
    for name, default in (('--rigs', 50), ('--cycles', 4), ('--seed', 1000)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    bench, seeds = read_rig('acrobot_bench'), range(options.seed, options.seed + options.rigs)
    varied = [varied_bench(random.Random(seed).uniform) for seed in seeds]
    cases = {
        'the bench': [(bench, bench)] * options.rigs,
        'varied, and so described': [(rig, rig) for rig in varied],
        'varied, but described as the bench': [(bench, rig) for rig in varied],
    }
    if options.rig:
        cases = {options.rig: [(read_rig(options.rig), read_rig(options.true_rig or options.rig))] * options.rigs}
    for name in options.agents + ['policy'] * bool(options.policy):
        for case, rigs in cases.items():
            results: list[tuple[str, str, float]] = []
            for seed, (rig, true_rig) in zip(seeds, rigs, strict=True):
                policy = load_policy(options.policy) if name == 'policy' else None
                agent = policy.frozen_agent(seed) if policy else rule_agent(rig, name, seed)
                results += cycle(rig, true_rig, agent, options.cycles)
            endings, faults, seconds = zip(*results, strict=True)
            trips = Counter(fault.split(',')[0] for fault in faults if fault)
            median, longest = np.percentile(seconds, [50, 100])
            print(
                f'{name} on {case}: {trips.total()} trips in {len(results)} cycles {dict(trips)}; '
                f'braking took {median:.1f} s, at most {longest:.1f}; endings {dict(Counter(endings))}',
                flush=True,
            )


if __name__ == '__main__':
    main()
