"""Simulated rigs for learning the correction: the rig file's variation, and what no rig file describes."""

import math
from typing import Any

import numpy as np

from cvrl_ros.agents.hold.settings import zero_error_range
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.schema import FRICTION_SHARPNESS
from cvrl_ros.simulation.compiled import any_int, kernel
from cvrl_ros.simulation.dynamics import LANES, new_blocks
from cvrl_ros.simulation.lanes import advance_period
from cvrl_ros.simulation.model import pack_model
from cvrl_ros.simulation.random_streams import uniform, within
from cvrl_ros.simulation.trigonometry import arctangent, sine_cosine

FLAWS = np.dtype(
    [
        *((name, 'f8', (2, LANES)) for name in ('cable', 'sliding_friction', 'stiction', 'grip')),
        *((name, 'f8', (LANES,)) for name in ('gain', 'ripple', 'ripple_waves', 'efforts', 'grip_rate')),
        *((name, 'f8') for name in ('roughness', 'effort_noise', 'pushes')),
    ]
)
_LEAST_VARIATION = {'dynamics': 0.03, 'friction': 0.4, 'delay': 0.006}
_CABLE = 0.006
"""For each radian, as a share of gravity's torque on the level arm."""
_STICTION, _STICKING_SPEED = 0.4, 0.1
_GRIPPING_LANES, _GRIP_RATE, _FIRMEST_GRIP = 0.75, 0.5, 0.7
"""Shares: of the lanes, of the creeping load in each period, and of the friction."""
_GAIN, _RIPPLE, _NOISE, _PUSHES = 0.06, 0.08, 0.02, 0.5
_SECONDS_BETWEEN_PUSHES = 2.0


def rough_models(rig: AcrobotRig, roughness: float) -> Any:
    models = pack_model(rig, varied=True)
    model = models[0]
    for name, least in _LEAST_VARIATION.items():
        model[f'vary_{name}'] = max(model[f'vary_{name}'], min(roughness, 1.0) * least)
    model['vary_delay'] = min(model['vary_delay'], max(rig.variation.delay, rig.period))
    model['vary_zero_error'] = zero_error_range(rig) if roughness else rig.variation.zero_error
    # The flaws take these over, as they need the same efforts of the block.
    model['vary_effort_noise'] = model['vary_pushes'] = 0.0
    return models


def new_flaws(rig: AcrobotRig, roughness: float) -> Any:
    flaws = new_blocks(FLAWS)
    flaws['roughness'] = roughness
    flaws['effort_noise'] = max(rig.variation.effort_noise, roughness * _NOISE) * math.sqrt(3)
    flaws['pushes'] = max(rig.variation.pushes, roughness * _PUSHES)
    return flaws


@kernel
def draw_flaws(flaws: Any, block: Any, lane: int) -> None:
    streams, weight = block.stream, block.weight[0, lane] + block.weight[1, lane]
    for j in range(2):
        flaws.cable[j, lane] = (
            (uniform(streams, lane) - 0.1) * flaws.roughness * _CABLE * weight * (1.0 if j == 0 else 0.3)
        )
        flaws.sliding_friction[j, lane] = block.coulomb[j, lane]
        flaws.grip[j, lane] = 0.0
        flaws.stiction[j, lane] = flaws.roughness * _STICTION * uniform(streams, lane)
    flaws.grip_rate[lane] = _GRIP_RATE if uniform(streams, lane) < _GRIPPING_LANES * flaws.roughness else 0.0
    flaws.gain[lane] = 1 + within(streams, lane, flaws.roughness * _GAIN)
    flaws.ripple[lane] = within(streams, lane, flaws.roughness * _RIPPLE)
    flaws.ripple_waves[lane] = 6 + 60 * uniform(streams, lane)


@kernel
def advance_roughly(models: Any, blocks: Any, flaws: Any, shares: Any) -> None:
    """One period. The flaws are held over it."""
    model, block = models[0], blocks[0]
    driven = model.driven_index
    for i in range(LANES):
        for j in range(2):
            speed = block.velocity[j, i]
            sticking = 1 / (1 + (speed / _STICKING_SPEED) ** 2)
            friction = flaws.sliding_friction[j, i] * (1 + flaws.stiction[j, i] * sticking) * math.pi / 2
            # Smooth friction creeps under any load. The grip takes that load over, so the joint truly sticks.
            grip = flaws.grip[j, i] + flaws.grip_rate[i] * block.coulomb[j, i] * arctangent(FRICTION_SHARPNESS * speed)
            most = _FIRMEST_GRIP * friction * sticking
            flaws.grip[j, i] = grip = min(max(grip, -most), most)
            block.coulomb[j, i] = (friction - abs(grip)) * 2 / math.pi
            block.effort[j, i] = -flaws.cable[j, i] * block.position[j, i] - grip
        if uniform(block.stream, i) * _SECONDS_BETWEEN_PUSHES < model.period:
            block.effort[0, i] += within(block.stream, i, flaws.pushes * model.max_effort)
        block.disturbance[i] = block.effort[driven, i] + within(block.stream, i, flaws.effort_noise * model.max_effort)
        ripple = flaws.ripple[i] * sine_cosine(flaws.ripple_waves[i] * block.position[driven, i])[1]
        flaws.efforts[i] = shares[i] * model.max_effort * (flaws.gain[i] + ripple)
    advance_period(models, blocks, any_int(LANES), flaws.efforts)
