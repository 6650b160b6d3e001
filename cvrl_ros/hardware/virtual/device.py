"""What every virtual device has: a rig, a clock and mishaps. It does no I/O."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name

from cvrl_ros.hardware.virtual.mishaps import Mishap, check_mishaps
from cvrl_ros.hardware.virtual.rig import VirtualRig
from cvrl_ros.hardware.virtual.rough_rig import RoughRig
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.rigs.schema import Rig

_DEVICES = {
    'arduino': 'cvrl_ros.hardware.virtual.board:VirtualBoard',
    'moteus': 'cvrl_ros.hardware.virtual.fdcanusb:VirtualFdcanusb',
    'cubemars': 'cvrl_ros.hardware.virtual.slcan:VirtualSlcan',
}
_DAMAGED_SHARE = 0.05
_PUSH_SHARE = 0.25  # of the torque that holds the links level
_PUSH_SECONDS = 0.3


class VirtualDevice(ABC):
    def __init__(
        self,
        rig: Rig,
        mishaps: Sequence[tuple[Mishap, float | None]] = (),
        seed: int = 0,
        step_us: int = 1000,
        roughness: Roughness | None = None,
    ) -> None:
        check_mishaps([mishap for mishap, _ in mishaps], _drive_of(rig))
        self._driven = rig.driven_index
        self._random = random.Random(seed)
        self.step_us = step_us
        self._delay_steps = round((roughness.delay if roughness else rig.delay) * 1e6 / step_us)
        self.time_us = 0
        self.effort = 0.0
        self.mishaps = {mishap for mishap, when in mishaps if when is None}
        """Those in force. The ones that happen once are removed."""
        self._timed = [(mishap, when) for mishap, when in mishaps if when is not None]
        self._push = _PUSH_SHARE * sum(rig.mechanics.weights)
        self._first_armed_us: int | None = None
        self._build(rig, seed)
        self.rig = RoughRig(rig, roughness, step_us * 1e-6, seed) if roughness else VirtualRig(rig, step_us * 1e-6)

    @abstractmethod
    def _build(self, rig: Rig, seed: int) -> None:
        """Makes the electronics, or raises `BadInput`."""

    @property
    @abstractmethod
    def armed(self) -> bool:
        """Whether it would obey a torque."""

    @property
    def enabled(self) -> bool:
        return self.armed

    @abstractmethod
    def reset(self) -> None:
        """A host has opened the port."""

    @abstractmethod
    def _run_firmware(self, received: bytes) -> bytes: ...

    @abstractmethod
    def _move(self) -> None: ...

    def step(self, received: bytes) -> bytes:
        """Takes the host's bytes, lets `step_us` pass, and returns the device's bytes."""
        if self._timed or self.mishaps:
            self._start_mishaps()
        sent = self._run_firmware(received)
        self._move()
        self.time_us += self.step_us
        return self._damage(sent) if sent and self.mishaps else sent

    def _start_mishaps(self) -> None:
        if self._first_armed_us is None and self.armed:
            self._first_armed_us = self.time_us
        if self._timed and self._first_armed_us is not None:
            seconds = (self.time_us - self._first_armed_us) * 1e-6
            self.mishaps.update(mishap for mishap, when in self._timed if when <= seconds)
            self._timed = [(mishap, when) for mishap, when in self._timed if when > seconds]
        if self._happens(Mishap.PUSH):
            self.rig.push(self._push, _PUSH_SECONDS)
        if Mishap.JAM in self.mishaps:
            self.rig.jam(self._driven)

    def _happens(self, mishap: Mishap) -> bool:
        happens = mishap in self.mishaps
        self.mishaps.discard(mishap)
        return happens

    def _is_frozen(self, joint: int) -> bool:
        return (Mishap.FROZEN_ENCODER if joint == self._driven else Mishap.FROZEN_PASSIVE_ENCODER) in self.mishaps

    def _damage(self, sent: bytes) -> bytes:
        if Mishap.NOISE in self.mishaps and self._random.random() < _DAMAGED_SHARE:
            cut = self._random.randrange(len(sent))
            return sent[:cut] + self._random.randbytes(3) + sent[cut + 1 :]
        return sent


def device_for(rig: Rig) -> type[VirtualDevice]:
    kind: type[VirtualDevice] = resolve_name(_DEVICES[_drive_of(rig)])
    return kind


def _drive_of(rig: Rig) -> str:
    """The board says what a rig without that section lacks."""
    return rig.hardware.drive if rig.hardware else 'arduino'
