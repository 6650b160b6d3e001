"""Virtual servos on a CAN bus behind an adapter, which speaks lines of text to the host."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Iterator

from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.servos.tracking import Reading
from cvrl_ros.hardware.servos.units import ServoUnits
from cvrl_ros.hardware.virtual.device import VirtualDevice
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.schema import Rig

_BOOT_US = 300_000
_LONGEST_LINE = 256
_DEAD_ADAPTER = frozenset({Mishap.HANG, Mishap.UNPLUG})
_DEAD_BUS = frozenset({Mishap.LOST_BUS, Mishap.WRONG_BAUD})


class VirtualServo(ABC):
    """One servo's firmware. Its torque and its shaft are at its output."""

    def __init__(self, servo_id: int, mishaps: Collection[Mishap]) -> None:
        self.id = servo_id
        self.mishaps = mishaps
        self.shaft = Reading(0.0, 0.0)
        self.torque = 0.0

    @property
    @abstractmethod
    def armed(self) -> bool: ...

    @abstractmethod
    def boot(self) -> None:
        """Forgets all that is not in flash."""

    @abstractmethod
    def lose_counts(self) -> None: ...

    @abstractmethod
    def hear(self, frame: CanFrame) -> CanFrame | None:
        """Any frame on the bus. Returns the reply."""

    @abstractmethod
    def run(self, seconds: float) -> None:
        """Sets the torque for so long."""


class ServoChain(VirtualDevice):
    """The servos have a supply of their own, so they go on whatever becomes of the host or the adapter.

    Only the driven joint's torque acts on the rig.
    """

    line_end: bytes

    @abstractmethod
    def _make_servo(self, joint: int) -> VirtualServo: ...

    @abstractmethod
    def _obey(self, line: bytes) -> bytes: ...

    def _build(self, rig: Rig, seed: int) -> None:
        self.units = ServoUnits(rig)
        self.servos = {joint: self._make_servo(joint) for joint in self.units.ids.values()}
        """By the joint's index."""
        self._shafts = [Reading(0.0, 0.0)] * len(rig.joint_names)
        self._efforts = deque([0.0] * (1 + self._delay_steps), maxlen=1 + self._delay_steps)
        self._unfinished = b''
        self._boots_at_us = 0
        self._has_booted = False

    @property
    def armed(self) -> bool:
        return self._has_booted and self.servos[self._driven].armed

    def reset(self) -> None:
        """Neither the adapter nor a servo notices."""

    def _run_firmware(self, received: bytes) -> bytes:
        self._sense()
        if self._happens(Mishap.REBOOT) or Mishap.EMERGENCY_STOP in self.mishaps:
            self._boots_at_us = self.time_us + _BOOT_US
            self._has_booted = False
        if not self._has_booted and self.time_us >= self._boots_at_us:
            self._has_booted = True
            for servo in self.servos.values():
                servo.boot()
        if self._happens(Mishap.LOST_COUNTS):
            self.servos[self._driven].lose_counts()
        if not received or self.mishaps & _DEAD_ADAPTER:
            return b''
        *lines, unfinished = (self._unfinished + received).split(self.line_end)
        self._unfinished = unfinished[-_LONGEST_LINE:]
        return b''.join(map(self._obey, lines))

    def _sense(self) -> None:
        motions = zip(self.rig.positions.tolist(), self.rig.velocities.tolist(), self.units.ratios, strict=True)
        for joint, (position, speed, ratio) in enumerate(motions):
            frozen = self.mishaps and self._is_frozen(joint)
            shaft = Reading(self._shafts[joint].position, 0.0) if frozen else Reading(ratio * position, ratio * speed)
            self._shafts[joint] = shaft
            if joint in self.servos:
                self.servos[joint].shaft = shaft

    def _replies_to(self, frame: CanFrame) -> Iterator[CanFrame]:
        if self._has_booted and not self.mishaps & _DEAD_BUS:
            for joint, servo in self.servos.items():
                is_last = joint != self._driven or len(self.servos) == 1
                if not (is_last and Mishap.ABSENT_SERVO in self.mishaps) and (reply := servo.hear(frame)):
                    yield reply

    def _move(self) -> None:
        seconds = self.step_us * 1e-6
        if self._has_booted:
            for servo in self.servos.values():
                servo.run(seconds)
        torque = self.servos[self._driven].torque if self._has_booted else 0.0
        if torque or self.armed:
            self._efforts.append(torque * self.units.effort_per_torque)
        else:
            self._efforts.extend([0.0] * len(self._efforts))
        self.effort = (-1 if Mishap.REVERSED_MOTOR in self.mishaps else 1) * self._efforts[0] + 0.0
        self.rig.advance(self.effort)
