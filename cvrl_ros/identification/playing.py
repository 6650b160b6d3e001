"""Plays variants of a model open loop, side by side, on the simulator's RK4."""

from typing import Any, NamedTuple

import numpy as np

from cvrl_ros.simulation.compiled import kernel
from cvrl_ros.simulation.dynamics import BODIES, new_blocks, rk4_step
from cvrl_ros.simulation.model import MODEL


class Steps(NamedTuple):
    """The integration steps of a whole log. Sample n is reached after step `bounds[n]` - 1."""

    bounds: np.ndarray
    seconds: np.ndarray


class Loads(NamedTuple):
    """What acts on the joints besides the simulator's own terms. Variants share the rows that they have alike."""

    rows: np.ndarray
    """For each variant, its row of `efforts` and `drags`."""
    efforts: np.ndarray
    """(row, step, joint)"""
    drags: np.ndarray
    """(row, step, joint): viscous friction that comes and goes."""


@kernel
def _play(
    models: Any, blocks: Any, starts: Any, firsts: Any, steps: Any, loads: Any, viscous: Any, angles: Any
) -> None:
    model = models[0]
    bodies = blocks[0]
    lanes = len(loads.rows)
    for stretch, first in enumerate(firsts):
        for j in range(2):
            for i in range(lanes):
                bodies.position[j, i] = starts[stretch, j, i]
                bodies.velocity[j, i] = starts[stretch, 2 + j, i]
        step = steps.bounds[first]
        for sample in range(angles.shape[1]):
            while step < steps.bounds[first + sample]:
                for j in range(2):
                    for i in range(lanes):
                        row = loads.rows[i]
                        bodies.effort[j, i] = loads.efforts[row, step, j]
                        bodies.viscous[j, i] = viscous[j, i] + loads.drags[row, step, j]
                rk4_step(model, bodies, lanes, steps.seconds[step])
                step += 1
            for j in range(2):
                for i in range(lanes):
                    angles[stretch, sample, j, i] = bodies.position[j, i]


def play(
    coefficients: dict[str, Any], starts: np.ndarray, firsts: np.ndarray, samples: int, steps: Steps, loads: Loads
) -> np.ndarray:
    """Returns the angles as (stretch, sample, joint, variant).

    `coefficients` fills rows of `BODIES`, and `starts` is (stretch, state, variant). Each stretch begins at one of the
    samples `firsts`.
    """
    models = np.zeros(1, MODEL)
    blocks = new_blocks(BODIES)
    models['joints'] = 2
    models['is_acrobot'] = True
    models['has_friction'] = True
    for name, values in coefficients.items():
        blocks[name][0][tuple(map(slice, np.shape(values)))] = values
    angles = np.empty((len(firsts), samples, 2, len(loads.rows)))
    viscous = blocks['viscous'][0].copy()
    _play(models, blocks, np.ascontiguousarray(starts), firsts.copy(), steps, loads, viscous, angles)
    return angles
