"""A rig's equations of motion: `mass_matrix(q) @ accelerations + velocity_torques(q, v) + gravity_torques(q)` is the
effort on each joint, less its friction. simulation/dynamics.py compiles the same equations for the lanes.

Positions and velocities are arrays whose last axis is the joint. NumPy is imported only when they are given, as a rig
file is checked before that slow import.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cvrl_ros.rigs.joints import Cart, Link, Pole

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# A balanced link has no period of its own.
_SLOWEST_SWING_SECONDS = 6.0


def _about_joint(link: Pole) -> float:
    return link.inertia + link.mass * link.centre_of_mass**2


class Mechanics(ABC):
    constant_inertias: list[list[float]]
    """The part of the mass matrix that is the same in every pose."""
    moments: list[float]
    """For each joint, the first moment of its link's mass and of what that carries. 0 for a cart."""
    weights: list[float]
    """The torques of those masses when level."""
    lightest_inertias: list[float]
    """For each joint, a lower bound on the inertia that an effort on it meets, in any pose."""
    rest_pose: list[float]
    """Where a rig is zeroed: everything hangs, and a cart is centred."""
    swing_seconds: float
    """The period of the slowest link, swinging alone."""

    @abstractmethod
    def mass_matrix(self, positions: ArrayLike) -> NDArray[Any]: ...

    @abstractmethod
    def velocity_torques(self, positions: ArrayLike, velocities: ArrayLike) -> NDArray[Any]:
        """Centrifugal and Coriolis."""

    @abstractmethod
    def gravity_torques(self, positions: ArrayLike) -> NDArray[Any]:
        """The efforts that would hold this pose."""

    @abstractmethod
    def potential_energy(self, positions: ArrayLike) -> NDArray[Any]:
        """Above the rest pose."""

    def steady_reactions(self, positions: Sequence[float], effort: float) -> list[float]:
        """What a steady effort puts on the passive joints. Nothing, unless it can accelerate the rig for ever."""
        return [0.0] * len(positions)

    def energy(self, positions: ArrayLike, velocities: ArrayLike) -> NDArray[Any]:
        import numpy as np

        speeds = np.asarray(velocities)
        kinetic = np.einsum('...i,...ij,...j', speeds, self.mass_matrix(positions), speeds) / 2
        return kinetic + self.potential_energy(positions)

    def speeds_from_impulse(self, positions: ArrayLike, impulse: float) -> NDArray[Any]:
        """What a blow on the first joint adds to each joint's speed, in one pose."""
        import numpy as np

        return impulse * np.linalg.inv(self.mass_matrix(positions))[:, 0]

    def _constant_matrices(self, positions: NDArray[Any]) -> NDArray[Any]:
        import numpy as np

        matrices = np.empty((*positions.shape, positions.shape[-1]))
        matrices[...] = self.constant_inertias
        return matrices


def _slowest_swing(weights: Sequence[float], links: Sequence[Pole]) -> float:
    squared_rate = min(weight / _about_joint(link) for weight, link in zip(weights, links, strict=True))
    return math.tau / math.sqrt(max(squared_rate, (math.tau / _SLOWEST_SWING_SECONDS) ** 2))


class DoublePendulum(Mechanics):
    """Zero is hanging, and the elbow's angle is measured from the upper link."""

    def __init__(self, upper: Link, lower: Link, gravity: float, added_inertias: Sequence[float]) -> None:
        self.moments = [
            upper.mass * upper.centre_of_mass + lower.mass * upper.length,
            lower.mass * lower.centre_of_mass,
        ]
        self.weights = [gravity * moment for moment in self.moments]
        self.coupling = lower.mass * upper.length * lower.centre_of_mass
        """Times the elbow's cosine, this is what the lower link's pose adds to the mass matrix."""
        # The elbow's rotor rides on the upper link, so it turns with the shoulder and geared with the elbow.
        rotors = upper.rotor_inertia * upper.rotor_gear_ratio**2 + lower.rotor_inertia
        shoulder = _about_joint(upper) + lower.mass * upper.length**2 + _about_joint(lower) + rotors
        cross = _about_joint(lower) + lower.rotor_inertia * lower.rotor_gear_ratio
        elbow = _about_joint(lower) + lower.rotor_inertia * lower.rotor_gear_ratio**2
        shoulder += added_inertias[0]
        elbow += added_inertias[1]
        self.constant_inertias = [[shoulder, cross], [cross, elbow]]
        folded_and_straight = [(shoulder + 2 * aligned, cross + aligned) for aligned in (-self.coupling, self.coupling)]
        self.lightest_inertias = [
            min(whole - shared**2 / elbow for whole, shared in folded_and_straight),
            min(elbow - shared**2 / whole for whole, shared in folded_and_straight),
        ]
        self.rest_pose = [0.0, 0.0]
        self.swing_seconds = _slowest_swing(self.weights, (upper, lower))

    def mass_matrix(self, positions: ArrayLike) -> NDArray[Any]:
        import numpy as np

        angles = np.asarray(positions)
        aligned = self.coupling * np.cos(angles[..., 1])
        matrices = self._constant_matrices(angles)
        matrices[..., 0, 0] += 2 * aligned
        matrices[..., 0, 1] += aligned
        matrices[..., 1, 0] += aligned
        return matrices

    def velocity_torques(self, positions: ArrayLike, velocities: ArrayLike) -> NDArray[Any]:
        import numpy as np

        bent = self.coupling * np.sin(np.asarray(positions)[..., 1])
        speeds = np.asarray(velocities)
        shoulder = speeds[..., 0]
        elbow = speeds[..., 1]
        return np.stack([-bent * elbow * (2 * shoulder + elbow), bent * shoulder**2], axis=-1)

    def gravity_torques(self, positions: ArrayLike) -> NDArray[Any]:
        import numpy as np

        torques = np.multiply(self.weights, np.sin(np.cumsum(positions, axis=-1)))
        torques[..., 0] += torques[..., 1]
        return torques

    def potential_energy(self, positions: ArrayLike) -> NDArray[Any]:
        import numpy as np

        return (1 - np.cos(np.cumsum(positions, axis=-1))) @ self.weights


class CartWithPoles(Mechanics):
    """A pole's zero is upright."""

    def __init__(self, cart: Cart, poles: Sequence[Pole], gravity: float) -> None:
        self.moments = [0.0, *(pole.mass * pole.centre_of_mass for pole in poles)]
        self.weights = [gravity * moment for moment in self.moments]
        self.total_mass = cart.mass + sum(pole.mass for pole in poles)
        diagonal = [self.total_mass, *map(_about_joint, poles)]
        joints = range(len(diagonal))
        self.constant_inertias = [[diagonal[row] if row == column else 0.0 for column in joints] for row in joints]
        self.lightest_inertias = [
            cart.mass,
            *(
                pole.inertia + pole.centre_of_mass**2 * pole.mass * cart.mass / (pole.mass + cart.mass)
                for pole in poles
            ),
        ]
        self.rest_pose = [0.0, *(math.pi for _ in poles)]
        self.swing_seconds = _slowest_swing(self.weights[1:], poles)

    def mass_matrix(self, positions: ArrayLike) -> NDArray[Any]:
        import numpy as np

        levers = np.cos(positions) * self.moments
        matrices = self._constant_matrices(levers)
        matrices[..., 0, :] += levers
        matrices[..., :, 0] += levers
        return matrices

    def velocity_torques(self, positions: ArrayLike, velocities: ArrayLike) -> NDArray[Any]:
        import numpy as np

        pulls = np.sin(positions) * np.square(velocities)
        torques = np.zeros_like(pulls)
        torques[..., 0] = -pulls @ self.moments
        return torques

    def gravity_torques(self, positions: ArrayLike) -> NDArray[Any]:
        import numpy as np

        return -np.sin(positions) * self.weights

    def potential_energy(self, positions: ArrayLike) -> NDArray[Any]:
        import numpy as np

        return (1 + np.cos(positions)) @ self.weights

    def steady_reactions(self, positions: Sequence[float], effort: float) -> list[float]:
        acceleration = effort / self.total_mass
        return [-moment * acceleration * math.cos(at) for moment, at in zip(self.moments, positions, strict=True)]
