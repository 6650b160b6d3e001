"""Counts trips over swing-and-reset cycles on simulated time.

PYTHONPATH=test python -m hardware.measure_braking [--policy FILE] [--rigs N] [--cycles N] [--seed S]
"""

import argparse
import random
from collections import Counter

import numpy as np

from cvrl_ros import load_policy
from cvrl_ros.control.loop import State
from cvrl_ros.rigs.loading import read_rig
from hardware.bench import Bench, rule_agent
from rig_builders import changed_rig


def varied_bench(seed):
    """Masses, centres of mass, inertias and frictions within ±30 %, and a delay of up to 30 ms."""
    draw = random.Random(seed).uniform
    changes = {
        f'joints.{name}.{key}': getattr(joint, key) * draw(0.7, 1.3)
        for name, joint in read_rig('acrobot_bench').joints
        for key in ('mass', 'centre_of_mass', 'inertia', 'viscous_friction', 'coulomb_friction')
    }
    return changed_rig('acrobot_bench', {'timing.delay': draw(0, 0.03), 'timing.integration_step': 0.001, **changes})


def cycle(rig, true_rig, agent, cycles):
    """Yields each cycle's ending, fault and seconds of braking. After a trip it starts afresh."""
    bench = None
    for number in range(cycles):
        bench = bench if bench and bench.loop.state is not State.DISARMED else Bench(rig, true_rig=true_rig)
        started = bench.now
        played = bench.play(agent, first=number)
        braking = bench.now - started - sum(episode.steps for episode in played) * rig.period
        yield played[0].ending.name if played else 'TRIPPED', bench.loop.gate.fault, braking


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument('--policy', help='trained on acrobot_bench')
    parser.add_argument('--agents', nargs='*', default=['pump', 'random'])
    for name, default in (('--rigs', 50), ('--cycles', 4), ('--seed', 1000)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    bench, seeds = read_rig('acrobot_bench'), range(options.seed, options.seed + options.rigs)
    cases = {
        'the bench': [(bench, bench)] * options.rigs,
        'varied, and so described': [(rig, rig) for rig in map(varied_bench, seeds)],
        'varied, but described as the bench': [(bench, rig) for rig in map(varied_bench, seeds)],
    }
    for name in options.agents + ['policy'] * bool(options.policy):
        for case, rigs in cases.items():
            results = []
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
