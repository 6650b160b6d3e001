"""The quickest swing-ups that a search finds on the paper's Acrobot and on its neighbours.

The search knows each rig's physics and its exact start, so it shows what a learned policy could hope for.
"""

import argparse
import statistics
from typing import Any

import numpy as np

from cvrl_ros import load_policy, load_rig
from cvrl_ros.experiments.robustness import NEIGHBOURS, neighbour, on_neighbours
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.simulation.lanes import Simulation, start_episode
from cvrl_ros.simulation.purposes import Purpose

_CELL = 0.02
"""In radians, and in radians a second. The search keeps one motion of those that are this alike."""


def start_of(rig: AcrobotRig, seed: int) -> Any:
    """The start that `evaluate` gives a policy."""
    simulation = Simulation(rig, Purpose.EVALUATION)
    start_episode(simulation.models, simulation.blocks, 0, seed, simulation.purpose, 0)
    block = simulation.blocks[0]
    return np.concatenate([block['position'][:2, 0], block['velocity'][:2, 0]])


def fewest_steps(rig: AcrobotRig, start: Any, width: int) -> int:
    """A beam search over the rig's efforts, which keeps the `width` motions with the most energy."""
    substeps = round(rig.period / rig.timing.integration_step)
    efforts = np.zeros((len(rig.efforts), 1, substeps, 2))
    efforts[..., rig.driven_index] = np.reshape(rig.efforts, (-1, 1, 1))
    upper, lower = rig.goal_lengths
    states = start[None]
    for steps in range(1, rig.goal.max_steps + 1):
        states = rig.rollout(states, efforts, rig.period / substeps)[:, :, -1].reshape(-1, 4)
        if (-upper * np.cos(states[:, 0]) - lower * np.cos(states[:, 0] + states[:, 1])).max() > rig.goal.height:
            return steps
        states = states[np.argsort(-rig.mechanics.energy(states[:, :2], states[:, 2:]))]
        # Early motions all lie close together, so the cells start small.
        cell = min(_CELL, states[:, 0].std() / 20)
        cells = np.rint(states / cell).astype(np.int64) @ (30_011 ** np.arange(4))
        states = states[np.sort(np.unique(cells, return_index=True)[1])[:width]]
    return rig.goal.max_steps


def report_policies(files: list[str], rig: AcrobotRig) -> None:
    results = on_neighbours([load_policy(file) for file in files], rig)
    scores = sorted(result.score for result in results)
    success = statistics.fmean(result.success_rate for result in results)
    print(f'policies on the neighbours: a median of {statistics.median(scores)} of {scores}; {success:.1%} succeed')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--width', type=int, default=30_000, help='the motions that the search keeps at each step')
    parser.add_argument('policies', nargs='*', help='policy files to score on the same rigs')
    given = parser.parse_args()
    width = given.width
    exact = load_rig('acrobot')
    assert isinstance(exact, AcrobotRig)
    if given.policies:
        report_policies(given.policies, exact)
    print(f'{exact.name}: {fewest_steps(exact, start_of(exact, 0), width)} steps', flush=True)
    found = []
    for draw in NEIGHBOURS:
        rig = neighbour(exact, draw)
        assert isinstance(rig, AcrobotRig)
        found.append(fewest_steps(rig, start_of(rig, draw), width))
    print(f'its {len(found)} neighbours: a median of {statistics.median(found)} steps, {min(found)} to {max(found)}')


if __name__ == '__main__':
    main()
