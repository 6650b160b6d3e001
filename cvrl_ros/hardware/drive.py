"""What a real plant asks of the device that reads its encoders and powers its motor."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name
from typing import NamedTuple

from cvrl_ros.control.plant import Frame
from cvrl_ros.hardware.port import Clock, Line
from cvrl_ros.rigs.hardware import DRIVES
from cvrl_ros.rigs.schema import Rig


class Sample(NamedTuple):
    time_ns: int
    """Unix time, advanced by the device's own clock."""
    travels: list[float]
    """Of each joint, from any origin."""
    velocities: list[float]
    effort: float
    """What the rig file says that the motor gave just before this time."""
    gross_effort: float
    """The same, before the dead band and the back-EMF take their shares."""
    skipped: int


class Scales(NamedTuple):
    resolutions: list[float]
    """Each joint's motion for one count."""
    full_effort: float
    """What the device's largest output gives at rest."""
    drag: float = 0.0
    """What back-EMF takes from that for each unit of speed."""


class Drive(ABC):
    """In SI units, and no call blocks. It opens its line as it is made, or raises `BadInput`.

    The device must cut the torque by itself within 100 ms of the last sample that was answered with `output`, and
    stay off until the next `arm`. It may be armed only after `accept_zero`, and whatever loses track of a position
    voids that. A drive that cannot read that watchdog from its device must prove it.
    """

    baud_rate = 115_200
    protocol_version: int | None = None
    greeting: str
    """What `cvrl check` says once it is connected."""
    frames_per_period: int
    resolutions: list[float]
    """Each joint's motion for one count."""
    dead_effort: float = 0.0
    """What the drive adds to each effort, as the rig file says that so much gives nothing."""
    drag: float = 0.0
    """What it adds for each unit of speed, against back-EMF."""

    @abstractmethod
    def __init__(self, rig: Rig, line: Line, clock: Clock) -> None: ...

    @staticmethod
    @abstractmethod
    def check_rig(rig: Rig) -> None:
        """Raises `BadInput` if this kind of drive cannot serve the rig. It opens nothing."""

    @staticmethod
    @abstractmethod
    def scales(rig: Rig) -> Scales: ...

    @property
    @abstractmethod
    def trouble(self) -> str:
        """Why there is no connection, or nothing."""

    @property
    def absent(self) -> bool:
        """Whether it is of no use to wait for a connection."""
        return False

    @property
    @abstractmethod
    def open_switch(self) -> str:
        """The switch or setting that forbids arming, or nothing."""

    @property
    def watchdog_proven(self) -> bool:
        """Until it is, `output` gives no more than `proof_effort`. Whatever loses the connection voids the proof."""
        return True

    def proof_effort(self) -> float:
        """What to `output` on this frame to go on with the proof. If that fails, `poll` raises it."""
        return 0.0

    @property
    def watchdog_disproven(self) -> bool:
        """Whether the device has kept its torque through a silence."""
        return False

    @property
    @abstractmethod
    def zeroed(self) -> bool: ...

    @property
    @abstractmethod
    def zero_lost_by(self) -> str:
        """What voided the last zero, or nothing."""

    @property
    @abstractmethod
    def live(self) -> bool:
        """Whether the device has confirmed the latest `arm`."""

    @property
    @abstractmethod
    def off(self) -> bool:
        """Whether the device says that its output is off, or has been out of reach for longer than its watchdog."""

    @abstractmethod
    def poll(self) -> Sample | None:
        """The next sample, if it has come. Raises `PlantFault` if the device was meant to be armed, and is not."""

    def watch(self, frame: Frame) -> None:  # noqa: B027
        """The latest sample with its zero, for a drive that needs the pose to give a true effort."""

    @abstractmethod
    def seconds_until_sample(self) -> float: ...

    @abstractmethod
    def accept_zero(self) -> None: ...

    @abstractmethod
    def arm(self, *, gently: bool = False) -> None:
        """`gently` is for a rig file that is not trusted yet: a small effort then gives a small output, whatever the
        file says. The dead band is added only in proportion to the effort, and nothing is added for back-EMF.
        """

    @abstractmethod
    def disarm(self) -> None:
        """Never raises."""

    @abstractmethod
    def output(self, effort: float) -> None: ...

    @abstractmethod
    def health(self) -> dict[str, int]:
        """Counters for the diagnostics: `link_errors`, `lost_frames` and any others."""

    @abstractmethod
    def close(self) -> None: ...


def drive_for(rig: Rig) -> type[Drive]:
    assert rig.hardware
    kind: type[Drive] = resolve_name(DRIVES[rig.hardware.drive])
    return kind
