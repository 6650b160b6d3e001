"""The moving parts behind the virtual board: the RK4 rig, and for a cart the operator's hand."""

import math

import numpy as np
from numpy.typing import NDArray

from cvrl_ros.control.homing import start_range
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.simulation import lanes
from cvrl_ros.simulation.purposes import Purpose

_PAUSE_SECONDS = 0.3
_LIFT_SECONDS = 1.0


class VirtualRig:
    """Starts in its rest pose."""

    def __init__(self, rig: Rig, step_seconds: float) -> None:
        rig = rig.behind_the_board()
        simulated, joints = lanes.Simulation(rig, Purpose.EVALUATION), len(rig.joint_names)
        self._arrays = models, blocks = simulated.models, simulated.blocks
        lanes.start_episode(models, blocks, 0, 0, simulated.purpose, 0)
        substeps = math.ceil(round(step_seconds / rig.timing.integration_step, 6))
        models['steps_per_frame'], models['dt'], blocks['delay_steps'] = substeps, step_seconds / substeps, 0
        self.positions, self.velocities = blocks['position'][0, :joints, 0], blocks['velocity'][0, :joints, 0]
        self._effort, self._inertias = blocks['incoming'][0], blocks['own_inertia'][0, :, 0]
        self._mechanics = rig.mechanics
        self._step_seconds = step_seconds
        self._impulse = 0.0
        self._push_steps = 0
        self.advance(0.0)  # compiles before the clock runs
        self.positions[:], self.velocities[:] = rig.mechanics.rest_pose, 0.0

    def advance(self, effort: float) -> None:
        self._effort[0] = effort
        if self._push_steps:
            self._push_steps -= 1
            self.velocities += self._mechanics.speeds_from_impulse(self.positions, self._impulse)
        lanes.advance_frames(*self._arrays, 1, 0, 1)

    def push(self, effort: float, seconds: float) -> None:
        """A hand on the first joint, from now on."""
        self._impulse = effort * self._step_seconds
        self._push_steps = round(seconds / self._step_seconds)

    def jam(self, joint: int) -> None:
        self._inertias[joint], self.velocities[joint] = 1e9, 0.0


class Hand:
    """Once the driver has checked the motion, it centres the cart and lifts the poles. It lets go when armed."""

    def __init__(self, rig: CartPoleRig, seed: int) -> None:
        self._rest, self._spread = np.array(rig.mechanics.rest_pose), min(rig.start_spread, 0.9 * start_range(rig))
        self._random = np.random.default_rng(seed)
        self._task: str | None = None
        self._seconds = 0.0
        self._was_armed = False
        self._checked = False
        self._start: NDArray[np.float64] | None = None
        self._goal = self._rest

    def move(self, rig: VirtualRig, seconds: float, *, zeroed: bool, armed: bool) -> bool:
        """Returns whether it holds the rig."""
        # A person reads the driver's word. The board sees only that a check which is passed ends with a new arming.
        armed_again = armed and self._was_armed and self._task is not None and self._seconds < _PAUSE_SECONDS
        self._checked = zeroed and (self._checked or armed_again)
        self._was_armed = zeroed and (self._was_armed or armed)
        task = None if armed else 'lift' if self._checked else 'lower'
        self._task, self._seconds = task, self._seconds + seconds if task == self._task else 0.0
        if task is None:
            return False
        if self._seconds < _PAUSE_SECONDS:
            self._start = None
            return False
        if self._start is None:
            self._start = rig.positions.copy()
            pose = self._random.uniform(-self._spread, self._spread, len(self._rest)) if self._checked else self._rest
            # The nearest way, and from hanging either way round.
            turns = np.round((self._start - pose) / math.tau + self._random.uniform(-0.01, 0.01, len(pose)))
            self._goal = pose + math.tau * turns * (self._rest != 0)
        share = min((self._seconds - _PAUSE_SECONDS) / _LIFT_SECONDS, 1.0)
        rig.positions[:] = self._start + (self._goal - self._start) * (1 - math.cos(math.pi * share)) / 2
        rig.velocities[:] = 0.0
        return True
