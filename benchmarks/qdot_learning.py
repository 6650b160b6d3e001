"""How well the table agents learn: the figures of docs/qdot.md.

python -m benchmarks.qdot_learning [PART ...] [--seed S] [--seeds N] [--set KEY=VALUE]
"""

import argparse
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml

from cvrl_ros import load_rig
from cvrl_ros.agents.catalogue import choose_settings, make_agent
from cvrl_ros.agents.policy import Policy
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.experiments.playing import play
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.rigs.purposes import Purpose
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.simulation import Simulation

Changes = dict[str, Any]
FIVE_SECONDS = 25
ATTEMPTS = 200
SEVEN_DEGREES = math.radians(7)


@dataclass(frozen=True)
class Trained:
    policies: list[Policy]
    steps: Any
    """Of each seed's each episode."""


def train(rig: Rig, agent: str, preset: str, seeds: Sequence[int], changes: Changes) -> Trained:
    settings = choose_settings(agent, rig, preset, changes)
    agents = [make_agent(agent, rig, settings, seed, learning=True) for seed in seeds]
    steps, simulation = np.zeros((len(seeds), settings.episodes), int), Simulation(rig, Purpose.TRAINING)
    for batch in play(simulation, [(each, range(settings.episodes)) for each in agents]):
        for job, episode in batch:
            steps[job, episode.number] = episode.steps
    return Trained([Policy(agent, rig, settings, each.policy_arrays()) for each in agents], steps)


def scores(policies: Sequence[Policy], rig: Rig, seed: int = 0) -> list[float]:
    return [evaluation.score for evaluation in evaluate(policies, rig, 1, seed=seed)]


def success_rates(policies: Sequence[Policy], rig: Rig) -> list[float]:
    return [each.success_rate for each in evaluate(policies, rig, ATTEMPTS, max_steps=FIVE_SECONDS, varied=True)]


def scattered(rig: Rig, draw: random.Random, spreads: dict[str, float]) -> dict[str, Any]:
    """The rig's description, with those numbers of each link drawn within ± a share."""
    described = describe_rig(rig)
    for link in described['joints'].values():
        for key, spread in spreads.items():
            link[key] *= 1 + draw.uniform(-spread, spread)
    return described


def neighbour(rig: Rig, seed: int) -> Rig:
    """Masses within 10 %, light friction, real encoders, and not quite at rest."""
    described = scattered(rig, random.Random(seed), {'mass': 0.1})
    for link in described['joints'].values():
        link |= {'viscous_friction': 0.01, 'coulomb_friction': 0.01, 'encoder': {'counts_per_turn': 2400}}
    return parse_rig(described | {'start_spread': 0.05}, 'neighbour')


def paper(seeds: range, changes: Changes) -> None:
    rig = load_rig('acrobot')
    cases: list[tuple[str, Changes]] = [
        ('qdot', {}), ('qdot', {'beta_degrees': 0}), ('qdot', {'turn_starts': 'inverted'}),
        ('q', {}), ('q', {'turn_starts': 'inverted'}), ('random', {}),
    ]  # fmt: skip
    for agent, case in cases:
        trained = train(rig, agent, 'paper', seeds, case | changes)
        final = trained.steps[:, -50:].mean(axis=1)
        print(
            f'{agent} {case}: median final length {np.median(final):.0f}, {sum(final <= 400)} of {len(seeds)} within '
            f'400 steps, {trained.steps.sum(axis=1).mean():,.0f} steps a run'
        )


def _report_scores(agent: str, preset: str, case: Changes, seeds: range) -> None:
    rig = load_rig('acrobot')
    trained = train(rig, agent, preset, seeds, case)
    own, used = scores(trained.policies, rig), trained.steps.sum(axis=1)
    others = np.median([scores(trained.policies, neighbour(rig, seeds[0] + n), n) for n in range(21)], axis=0)
    print(
        f'{agent} {case}: score {np.median(own):g} (worst {max(own):g}), on neighbours {np.median(others):g} '
        f'(worst {max(others):g}), last ten episodes {np.median(trained.steps[:, -10:].mean(axis=1)):.0f}, '
        f'training steps {np.median(used):,.0f} (most {max(used):,})'
    )


def tuned(seeds: range, changes: Changes) -> None:
    rig = load_rig('acrobot')
    settings = choose_settings('qdot', rig, 'tuned', changes)
    untrained = Policy('qdot', rig, settings, make_agent('qdot', rig, settings, 0, learning=True).policy_arrays())
    print(f'untrained: score {evaluate([untrained], rig, len(seeds))[0].score:g}')
    for case in ({}, {'beta_degrees': 0}, {'beta_degrees': 30}, {'trial_steps': 0}):
        _report_scores('qdot', 'tuned', changes | case, seeds)
    _report_scores('q', 'tuned', {}, seeds)


def memoryless(seeds: range, changes: Changes) -> None:
    for case in ({}, {'beta_degrees': 0}):
        _report_scores('qdot', 'memoryless', changes | case, seeds)


def bench(seeds: range, changes: Changes) -> None:
    rig = load_rig('acrobot_bench')
    trained, described = train(rig, 'qdot', 'tuned', seeds, changes), describe_rig(rig)
    own = scores(trained.policies, rig)
    print(f'{trained.steps.sum(axis=1).mean():,.0f} steps a seed; own start: {min(own):g} to {max(own):g} steps')
    cases: dict[str, Changes] = {
        'its variation': {},
        'zero within 7°': {'variation': {'zero_error': SEVEN_DEGREES, 'start': SEVEN_DEGREES}},
        'zero within 14°': {'variation': {'zero_error': 2 * SEVEN_DEGREES, 'start': SEVEN_DEGREES}},
        '15 ms late': {
            'timing': described['timing'] | {'delay': 0.015},
            'variation': described['variation'] | {'delay': 0},
        },
        'dynamics within 10 %': {'variation': described['variation'] | {'dynamics': 0.1}},
    }
    for name, case in cases.items():
        rates = success_rates(trained.policies, parse_rig(described | case, name))
        print(f'{name}: {np.mean(rates):.1%} within 5 s (worst seed {min(rates):.1%})')


PARTS: dict[str, tuple[Callable[[range, Changes], None], int]] = {
    part.__name__: (part, seeds) for part, seeds in ((paper, 50), (memoryless, 50), (tuned, 50), (bench, 20))
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('parts', nargs='*', default=['paper', 'tuned'], help=f'any of: {", ".join(PARTS)}')
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--seeds', type=int)
    parser.add_argument('--set', action='append', default=[], metavar='KEY=VALUE')
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f'there is no part {unknown.pop()}; choose from {", ".join(PARTS)}')
    changes = {key: yaml.safe_load(text) for key, _, text in (change.partition('=') for change in options.set)}
    for name in options.parts:
        part, seeds = PARTS[name]
        print(f'== {name}')
        part(range(options.seed, options.seed + (options.seeds or seeds)), changes)


if __name__ == '__main__':
    main()
