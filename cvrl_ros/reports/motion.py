"""A stretch of a rig's motion, and what follows from it: where the links are, the energy, the motor's work."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.schema import Rig


@dataclass(frozen=True)
class Motion:
    """One row for each sample, and one column for each of the rig's joints."""

    rig: Rig
    time: np.ndarray
    """Seconds, strictly rising."""
    positions: np.ndarray
    velocities: np.ndarray
    effort: np.ndarray
    """On the driven joint, just before each sample. NaN stands for an unknown effort or velocity."""

    @classmethod
    def still(cls, rig: Rig, time: float, positions: np.ndarray) -> Self:
        return cls(rig, np.array([time]), positions[None], np.zeros((1, len(positions))), np.zeros(1))

    def positions_at(self, times: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(times, self.time, column) for column in self.positions.T])

    def work(self) -> np.ndarray:
        """What the motor has put in since the start, in joules."""
        travel = np.diff(self.positions[:, self.rig.driven_index])
        return np.concatenate([[0.0], np.nancumsum(self.effort[1:] * travel)])

    def energy(self) -> np.ndarray:
        """Kinetic and potential, in joules above the rest pose's."""
        speeds = self.velocities
        if np.isnan(speeds).any() and len(self.time) > 1:
            speeds = np.where(np.isnan(speeds), np.gradient(self.positions, self.time, axis=0), speeds)
        return self.rig.mechanics.energy(self.positions, speeds)


def link_ends(rig: Rig, positions: np.ndarray) -> np.ndarray:
    """(samples, 2 links, 2 ends) points as complex numbers, in metres to the right and up. A cart may have one link."""
    if isinstance(rig, AcrobotRig):
        elbow = -1j * rig.goal_lengths[0] * np.exp(1j * positions[:, 0])
        tip = elbow - 1j * rig.goal_lengths[1] * np.exp(1j * positions.sum(axis=1))
        return np.array([[0 * elbow, elbow], [elbow, tip]]).transpose(2, 0, 1)
    assert isinstance(rig, CartPoleRig)
    cart = positions[:, 0] + 0j
    angles = positions.T[1:]
    poles = [
        [cart, cart + 1j * pole.length * np.exp(-1j * angle)] for pole, angle in zip(rig.poles, angles, strict=True)
    ]
    return np.array(poles).transpose(2, 0, 1)


def tip_heights(rig: AcrobotRig, positions: np.ndarray) -> np.ndarray:
    return link_ends(rig, positions)[:, -1, 1].imag
