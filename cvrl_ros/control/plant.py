"""The interface that a simulator and a real rig share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cvrl_ros.control.motor_heat import MotorHeat
    from cvrl_ros.control.plant_telemetry import PlantTelemetry


class Frame(NamedTuple):
    """One reading of the encoders."""

    time_ns: int
    """Unix time, advanced by the plant's own clock."""
    positions: list[float]
    velocities: list[float]
    effort: float
    """What was really applied just before this time."""
    skipped: int = 0
    """How many frames before this one were lost."""
    gross_effort: float = 0.0
    """A real motor's, before the dead band and the back-EMF take their shares."""
    probing: bool = False
    """Whether the effort is the motion check's, which judges a standstill itself."""
    sticking_effort: float = 0.0
    """What friction has been seen to hold on the driven joint, whatever the rig file says."""


class PlantFault(Exception):
    """Trips the gate. The message says what happened and what to do."""


class Refused(Exception):
    """A request that the present state does not allow. Nothing has changed."""


class Plant(ABC):
    """Encoders in, effort out. Only the control loop calls it, and no call blocks."""

    frames_per_period: int
    heat: MotorHeat | None = None
    """Only a real motor has one. The gate then guards it against stalls and overheating."""
    telemetry: PlantTelemetry | None = None
    """Where the loop shows the frames and its state to the live view."""
    pushes = 0
    """How many a simulation has had from the live view."""

    def stop_requested(self) -> bool:
        """True once for each stop that has come from outside the loop."""
        return False

    @abstractmethod
    def read(self) -> Frame | None:
        """The next frame, if it is due. May raise `PlantFault`."""

    @abstractmethod
    def seconds_until_frame(self) -> float:
        """How long the caller may do other things."""

    def mark_sample(self) -> None:  # noqa: B027
        """The latest frame has become an observation, so a control period starts."""

    @abstractmethod
    def zero(self) -> None:
        """Take the present pose as the rest pose. May raise `Refused`."""

    @abstractmethod
    def enable(self) -> None:
        """May raise `Refused`."""

    @abstractmethod
    def disable(self) -> None:
        """Switch the motor off at once. Never raises."""

    @abstractmethod
    def apply(self, effort: float) -> None:
        """Called when a command arrives, and after each frame while armed."""

    @abstractmethod
    def brake(self, frame: Frame) -> float:
        """The effort that brings the rig to rest."""

    @abstractmethod
    def prepare(self, episode: int) -> None:
        """Begin the way back to the start. The loop brakes until `ready`."""

    @abstractmethod
    def ready(self, frame: Frame) -> bool:
        """Whether an episode may start from this frame. May raise `PlantFault`."""

    def parked(self) -> bool:
        """Whether the rig has been stopped but needs a person to start again. The loop then disarms."""
        return False

    def release(self) -> None:  # noqa: B027
        """The episode's first command has arrived."""

    def health(self) -> dict[str, int]:
        """Counters for the diagnostics."""
        return {'link_errors': 0}

    def close(self) -> None:
        self.disable()
