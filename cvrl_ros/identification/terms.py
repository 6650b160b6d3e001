"""What angles and torque can tell about an Acrobot, and the coordinates in which it is fitted."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from cvrl_ros.rigs.schema import FRICTION_SHARPNESS


class Coordinates(NamedTuple):
    """A point of the fit, in the order of `Terms`. The couplings and the friction have no unit of mass."""

    log_upper_inertia: Any
    log_lower_inertia: Any
    straight_coupling: Any
    folded_coupling: Any
    log_upper_gravity: Any
    log_lower_gravity: Any
    shoulder_viscous: Any
    elbow_viscous: Any
    shoulder_coulomb: Any
    elbow_coulomb: Any
    delay: Any
    shoulder_zero: Any
    elbow_zero: Any
    log_torque_limit: Any
    lag: Any
    backlash: Any
    log_full_effort: Any
    dead_band: Any
    back_emf: Any


def _range_of(coordinate: str) -> tuple[float, float]:
    """Any point within these has a positive-definite mass matrix. A log's torque written late has a negative delay."""
    if coordinate.startswith('log_'):
        return -25, 25
    ranges = {
        'coupling': (-0.995, 0.995),
        'viscous': (0, 20),
        'coulomb': (0, 20),
        'delay': (-0.3, 0.3),
        'zero': (-0.35, 0.35),
        'lag': (0, 0.3),
        'backlash': (0, 0.2),
        'band': (0, 0.5),
        'emf': (0, 10),
    }
    return ranges[coordinate.rpartition('_')[2]]


BOUNDS = np.array([_range_of(name) for name in Coordinates._fields]).T
ZEROS = ('shoulder_zero', 'elbow_zero')


class Terms(NamedTuple):
    """Each is a number, or an array with one for each variant of the model.

    In the links' angles from the vertical, the mass matrix has the two inertias on its diagonal, and
    rotor_coupling + coupling·cos(elbow) beside it.
    """

    upper_inertia: Any
    lower_inertia: Any
    coupling: Any
    rotor_coupling: Any
    upper_gravity: Any
    lower_gravity: Any
    shoulder_viscous: Any
    elbow_viscous: Any
    shoulder_coulomb: Any
    elbow_coulomb: Any
    delay: Any = 0.0
    shoulder_zero: Any = 0.0
    """What the encoder reads when the link hangs."""
    elbow_zero: Any = 0.0
    torque_limit: Any = math.inf
    """Where the motors stop following the command."""
    lag: Any = 0.0
    """The part of the delay that is a first-order lag."""
    backlash: Any = 0.0
    full_effort: Any = 1.0
    """At full duty and standstill. It sets the unit of mass, and is not fitted. A log without duties needs none."""
    dead_band: Any = 0.0
    back_emf: Any = 0.0
    """The share of the supply for each rad/s."""

    @classmethod
    def at(cls, point: np.ndarray) -> Self:
        given = Coordinates(*point)
        upper_inertia = np.exp(given.log_upper_inertia)
        lower_inertia = np.exp(given.log_lower_inertia)
        lower_gravity = np.exp(given.log_lower_gravity)
        straight = given.straight_coupling * np.sqrt(upper_inertia * lower_inertia)
        folded = given.folded_coupling * np.sqrt(upper_inertia * lower_inertia)
        viscous_unit = np.sqrt(lower_inertia * lower_gravity)
        return cls(
            upper_inertia=upper_inertia,
            lower_inertia=lower_inertia,
            coupling=(straight - folded) / 2,
            rotor_coupling=(straight + folded) / 2,
            upper_gravity=np.exp(given.log_upper_gravity),
            lower_gravity=lower_gravity,
            shoulder_viscous=given.shoulder_viscous * viscous_unit,
            elbow_viscous=given.elbow_viscous * viscous_unit,
            shoulder_coulomb=given.shoulder_coulomb * lower_gravity,
            elbow_coulomb=given.elbow_coulomb * lower_gravity,
            delay=given.delay,
            shoulder_zero=given.shoulder_zero,
            elbow_zero=given.elbow_zero,
            torque_limit=np.exp(given.log_torque_limit),
            lag=given.lag,
            backlash=given.backlash,
            full_effort=np.exp(given.log_full_effort),
            dead_band=given.dead_band,
            back_emf=given.back_emf,
        )

    def point(self) -> np.ndarray:
        viscous_unit = math.sqrt(self.lower_inertia * self.lower_gravity)
        coordinates = Coordinates(
            log_upper_inertia=np.log(self.upper_inertia),
            log_lower_inertia=np.log(self.lower_inertia),
            straight_coupling=(self.rotor_coupling + self.coupling) / self.mean_inertia,
            folded_coupling=(self.rotor_coupling - self.coupling) / self.mean_inertia,
            log_upper_gravity=np.log(self.upper_gravity),
            log_lower_gravity=np.log(self.lower_gravity),
            shoulder_viscous=self.shoulder_viscous / viscous_unit,
            elbow_viscous=self.elbow_viscous / viscous_unit,
            shoulder_coulomb=self.shoulder_coulomb / self.lower_gravity,
            elbow_coulomb=self.elbow_coulomb / self.lower_gravity,
            delay=self.delay,
            shoulder_zero=self.shoulder_zero,
            elbow_zero=self.elbow_zero,
            log_torque_limit=np.log(self.torque_limit),
            lag=self.lag,
            backlash=self.backlash,
            log_full_effort=np.log(self.full_effort),
            dead_band=self.dead_band,
            back_emf=self.back_emf,
        )
        return np.array(coordinates)

    def scaled(self, factor: float) -> Self:
        """The same motion, from a motor and masses that are all this many times as large."""
        weighed = (unit.startswith(('kg', 'N')) for unit in UNITS)
        return type(self)(*(term * factor if scales else term for term, scales in zip(self, weighed, strict=True)))

    @property
    def drag(self) -> Any:
        """The torque that back-EMF takes for each rad/s."""
        return self.full_effort * self.back_emf

    @property
    def inertias(self) -> np.ndarray:
        return np.array([self.upper_inertia, self.lower_inertia])

    @property
    def gravities(self) -> np.ndarray:
        return np.array([self.upper_gravity, self.lower_gravity])

    @property
    def rigid_body(self) -> np.ndarray:
        """The inertial and gravity terms."""
        return np.array([*self.inertias, self.coupling, self.rotor_coupling, *self.gravities])

    @property
    def viscous(self) -> np.ndarray:
        return np.array([self.shoulder_viscous, self.elbow_viscous])

    @property
    def coulomb(self) -> np.ndarray:
        return np.array([self.shoulder_coulomb, self.elbow_coulomb])

    @property
    def mean_inertia(self) -> Any:
        return np.sqrt(self.upper_inertia * self.lower_inertia)

    @property
    def sizes(self) -> np.ndarray:
        """What an error in each of `rigid_body` is a share of. The couplings may be near zero."""
        return np.array([*self.inertias, self.mean_inertia, self.mean_inertia, *self.gravities])

    @property
    def zeros(self) -> np.ndarray:
        return np.array([self.shoulder_zero, self.elbow_zero])

    @property
    def swing_time(self) -> float:
        """How long the hanging rig's slow swing takes for one radian of phase."""
        inertia = self.upper_inertia + self.lower_inertia + 2 * (self.coupling + self.rotor_coupling)
        return math.sqrt(inertia / (self.upper_gravity + self.lower_gravity))

    def upper_length(self, gravity: float) -> float:
        """The lower link's moment is in both its coupling and its gravity term, so their ratio is a length."""
        return float(gravity * self.coupling / self.lower_gravity)

    def coefficients(self) -> dict[str, Any]:
        """As the simulator's lanes hold them."""
        cross = self.lower_inertia + self.rotor_coupling
        return {
            'own_inertia': [self.upper_inertia + self.rotor_coupling + cross, self.lower_inertia],
            'cross_inertia': cross,
            'coupling': [0 * self.coupling, self.coupling],
            'weight': self.gravities,
            'viscous': self.viscous,
            'coulomb': self.coulomb * 2 / math.pi,
        }

    def longest_step(self) -> float:
        """RK4 is stable up to 2.78 times the quickest decay, which is friction's near rest."""
        damping = np.diag(self.viscous + self.drag + self.coulomb * FRICTION_SHARPNESS * 2 / math.pi)
        to_joints = np.array([[1, 0], [-1, 1]])
        rates = [
            np.linalg.eigvals(
                np.linalg.solve(
                    [[self.upper_inertia, beside], [beside, self.lower_inertia]], to_joints.T @ damping @ to_joints
                )
            ).real.max()
            for beside in (self.rotor_coupling + self.coupling, self.rotor_coupling - self.coupling)
        ]
        return min(2.5 / max(*rates, 1e-9), self.swing_time / 20)


ALWAYS_FITTED = Terms._fields[: Terms._fields.index('torque_limit')]
UNITS = *['kg·m²'] * 4, *['N·m'] * 2, *['N·m·s'] * 2, *['N·m'] * 2, 's', 'rad', 'rad'
UNITS += 'N·m', 's', 'rad', 'N·m', 'of full duty', 'of the supply per rad/s'
