"""The efforts that bring a real rig to rest between episodes."""

import math
from typing import Any

import numpy as np

from cvrl_ros.control.plant import Frame
from cvrl_ros.control.swing_absorber import SwingAbsorber
from cvrl_ros.control.swing_planner import SwingPlanner
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig

# A damper that acts late rings, unless it takes at most this share of the speed away within its lag.
_SHARE_WITHIN_LAG = 0.5


class SwingBrake:
    """A planner leads while the rig could tumble or end a turn off. An absorber follows, and a damper does the rest."""

    def __init__(self, rig: AcrobotRig, frame_seconds: float) -> None:
        self._driven = rig.driven_index
        mechanics = rig.mechanics
        lag = rig.delay + 2 * frame_seconds
        rate = min(4 * math.pi / mechanics.swing_seconds, _SHARE_WITHIN_LAG / lag)
        self._gain = mechanics.lightest_inertias[self._driven] * rate
        self._planner = SwingPlanner(rig, frame_seconds, self._gain)
        self._absorber = SwingAbsorber(rig, frame_seconds, lag)
        self.absorbing = False

    def effort(self, frame: Frame) -> float:
        effort = self._planner.effort(frame)
        self.absorbing = False
        if effort is None:
            effort = self._absorber.effort(frame)
            self.absorbing = effort is not None
        return -self._gain * frame.velocities[self._driven] if effort is None else effort


class CartBrake:
    """Stops the common centre of mass: falling poles shake a cart harder than its motor can hold it."""

    absorbing = False

    def __init__(self, rig: CartPoleRig, frame_seconds: float) -> None:
        mechanics = rig.mechanics
        self._mass = mechanics.total_mass
        self._levers = np.divide(mechanics.moments, self._mass)
        self._gain = self._mass * _SHARE_WITHIN_LAG / (rig.delay + 2 * frame_seconds)

    def centre(self, frame: Frame) -> float:
        """Where the centre of mass is on the track."""
        return frame.positions[0] + float(np.sin(frame.positions) @ self._levers)

    def drift_energy(self, positions: Any, velocities: Any) -> Any:
        """All that the motor can take out. The poles swing on."""
        return self._mass * self._drift(positions, velocities) ** 2 / 2

    def effort(self, frame: Frame) -> float:
        return -self._gain * float(self._drift(frame.positions, np.array(frame.velocities)))

    def _drift(self, positions: Any, velocities: Any) -> Any:
        return velocities[..., 0] + (np.cos(positions) * velocities) @ self._levers
