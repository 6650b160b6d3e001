"""Equations of motion and RK4, over a block of lanes.

A block is one record of fixed-size arrays. With every offset known, the compiler sees that rows do not
overlap and turns each loop over lanes into vector code.
"""

import math
from typing import Any

import numpy as np

from cvrl_ros.rigs.schema import FRICTION_SHARPNESS
from cvrl_ros.simulation.compiled import fma, inlined, kernel
from cvrl_ros.simulation.model import MOST_JOINTS
from cvrl_ros.simulation.random_streams import within
from cvrl_ros.simulation.trigonometry import arctangent, as_turns, sine_cosine_of_turns

LANES = 32
_ROWS = (
    'position', 'velocity', 'effort',
    'own_inertia', 'coupling', 'weight', 'viscous', 'coulomb',
    'trial_turns', 'trial_velocity', 'velocity_sum', 'acceleration_sum',
    'force', 'sine', 'cosine', 'acceleration',
)  # fmt: skip
BODIES = np.dtype(
    [
        *((name, 'f8', (MOST_JOINTS, LANES)) for name in _ROWS),
        ('cross_inertia', 'f8', (LANES,)),
        ('stream', 'u8', (LANES,)),
    ]
)


@kernel
def draw_physics(model: Any, bodies: Any, lane: int) -> None:
    """Give one lane its inertial, gravity and friction terms, varied as far as the model asks."""
    carried_mass = 0.0
    bodies.own_inertia[2, lane], bodies.coupling[2, lane], bodies.weight[2, lane] = 1.0, 0.0, 0.0
    for joint in range(model.joints - 1, -1, -1):
        mass = model.mass[joint] * (1 + within(bodies.stream, lane, model.vary_dynamics))
        centre = model.centre_of_mass[joint] * (1 + within(bodies.stream, lane, model.vary_dynamics))
        inertia = model.inertia[joint] * (1 + within(bodies.stream, lane, model.vary_dynamics))
        friction = 1 + within(bodies.stream, lane, model.vary_friction)
        bodies.viscous[joint, lane] = model.viscous_friction[joint] * friction
        bodies.coulomb[joint, lane] = model.coulomb_friction[joint] * friction * 2 / math.pi

        inertia += mass * centre**2
        moment = mass * centre
        rotor, gear = model.rotor_inertia[joint], model.rotor_gear_ratio[joint]
        if joint > 0:
            bodies.coupling[joint, lane] = moment * (model.elbow_distance if model.is_acrobot else 1.0)
            bodies.cross_inertia[lane] = inertia + rotor * gear
            carried_mass += mass
        elif model.is_acrobot:
            elbow_rotor = model.rotor_inertia[1] * (1 - model.rotor_gear_ratio[1])
            inertia += carried_mass * model.elbow_distance**2 + bodies.cross_inertia[lane] + elbow_rotor
            moment += carried_mass * model.elbow_distance
        else:
            inertia = mass + carried_mass
        bodies.own_inertia[joint, lane] = inertia + rotor * gear**2 + model.added_inertia[joint]
        bodies.weight[joint, lane] = moment * model.gravity


@inlined
def _accelerate_acrobot(b: Any, lanes: int) -> None:
    for i in range(lanes):
        sin1, cos1, sin2, cos2 = b.sine[0, i], b.cosine[0, i], b.sine[1, i], b.cosine[1, i]
        speed1, speed2 = b.trial_velocity[0, i], b.trial_velocity[1, i]
        aligned, bent = b.coupling[1, i] * cos2, b.coupling[1, i] * sin2
        m11, m12, m22 = (
            fma(2.0, aligned, b.own_inertia[0, i]),
            b.cross_inertia[i] + aligned,
            b.own_inertia[1, i],
        )
        gravity2 = b.weight[1, i] * fma(sin1, cos2, cos1 * sin2)
        gravity1 = fma(b.weight[0, i], sin1, gravity2)
        net1 = fma(bent * speed2, fma(2.0, speed1, speed2), b.force[0, i] - gravity1)
        net2 = fma(-bent * speed1, speed1, b.force[1, i] - gravity2)
        inverse = 1.0 / fma(m11, m22, -m12 * m12)
        b.acceleration[0, i] = fma(m22, net1, -m12 * net2) * inverse
        b.acceleration[1, i] = fma(m11, net2, -m12 * net1) * inverse


@inlined
def _accelerate_cart(b: Any, lanes: int) -> None:
    """Each pole is eliminated from the cart's equation. A missing pole has no coupling and drops out."""
    for i in range(lanes):
        mass, force = b.own_inertia[0, i], b.force[0, i]
        for pole in (1, 2):
            lever = b.coupling[pole, i] * b.cosine[pole, i]
            unforced = fma(b.weight[pole, i], b.sine[pole, i], b.force[pole, i]) / b.own_inertia[pole, i]
            force += b.coupling[pole, i] * b.sine[pole, i] * b.trial_velocity[pole, i] ** 2 - lever * unforced
            mass -= lever * lever / b.own_inertia[pole, i]
            b.acceleration[pole, i] = unforced
        b.acceleration[0, i] = force / mass
        for pole in (1, 2):
            lever = b.coupling[pole, i] * b.cosine[pole, i]
            b.acceleration[pole, i] -= lever * b.acceleration[0, i] / b.own_inertia[pole, i]


@inlined
def _rk4_step(b: Any, lanes: int, dt: float, joints: int, has_friction: bool) -> None:
    """In many short loops: the processor overlaps more lanes when each has few steps that wait for one another."""
    for i in range(lanes):
        for j in range(joints):
            b.trial_turns[j, i], b.trial_velocity[j, i] = as_turns(b.position[j, i]), b.velocity[j, i]
            b.velocity_sum[j, i], b.acceleration_sum[j, i], b.force[j, i] = 0.0, 0.0, b.effort[j, i]
    for stage in range(4):
        for j in range(joints if has_friction else 0):
            for i in range(lanes):
                speed = b.trial_velocity[j, i]
                dry = b.coulomb[j, i] * arctangent(FRICTION_SHARPNESS * speed)
                b.force[j, i] = b.effort[j, i] - fma(b.viscous[j, i], speed, dry)
        for i in range(lanes):
            b.sine[joints - 2, i], b.cosine[joints - 2, i] = sine_cosine_of_turns(b.trial_turns[joints - 2, i])
            b.sine[joints - 1, i], b.cosine[joints - 1, i] = sine_cosine_of_turns(b.trial_turns[joints - 1, i])
        if joints == 2:
            _accelerate_acrobot(b, lanes)
        else:
            _accelerate_cart(b, lanes)
        if stage == 3:
            break
        weight, reach = (1.0 if stage == 0 else 2.0), (dt if stage == 2 else 0.5 * dt)
        for i in range(lanes):
            for j in range(joints):
                speed, acceleration = b.trial_velocity[j, i], b.acceleration[j, i]
                b.velocity_sum[j, i] = fma(weight, speed, b.velocity_sum[j, i])
                b.acceleration_sum[j, i] = fma(weight, acceleration, b.acceleration_sum[j, i])
                b.trial_turns[j, i] = as_turns(fma(reach, speed, b.position[j, i]))
                b.trial_velocity[j, i] = fma(reach, acceleration, b.velocity[j, i])
    sixth = dt / 6
    for i in range(lanes):
        for j in range(joints):
            b.position[j, i] = fma(sixth, b.velocity_sum[j, i] + b.trial_velocity[j, i], b.position[j, i])
            b.velocity[j, i] = fma(sixth, b.acceleration_sum[j, i] + b.acceleration[j, i], b.velocity[j, i])


@kernel
def rk4_step(model: Any, bodies: Any, lanes: int, dt: float) -> None:
    """Advance the first `lanes` lanes under their efforts."""
    # Each kind gets its own copy, in which the loops over joints are unrolled.
    if model.is_acrobot:
        _rk4_step(bodies, lanes, dt, 2, model.has_friction)
    else:
        _rk4_step(bodies, lanes, dt, MOST_JOINTS, model.has_friction)


def new_blocks(layout: np.dtype[Any], count: int = 1) -> Any:
    """Zeroed blocks that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(count * layout.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + count * layout.itemsize].view(layout)
