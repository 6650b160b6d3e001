"""What all servo drives share. A servo speaks only when asked, so the host's clock paces the samples."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple

from cvrl_ros.control.plant import PlantFault
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.drive import Drive, Sample
from cvrl_ros.hardware.port import Clock
from cvrl_ros.hardware.servos.bus import Bus, CanFrame
from cvrl_ros.hardware.servos.tracking import JointTracker, Reading
from cvrl_ros.hardware.servos.units import ServoUnits
from cvrl_ros.rigs.schema import Rig

WATCHDOG_SECONDS = 0.1
# The watchdog has cut the torque long before this. Waiting longer keeps the zero through a hiccup.
_SILENCE_SECONDS = 0.5
_REOPEN_SECONDS = 0.5
_ARMING_SECONDS = 1.0
_MOST_STARVED_SECONDS = 0.2
_POLL_SECONDS = 0.001
_EARLY_SECONDS = 1e-5  # Without it, rounding could cost a whole sleep.
# However fine the encoder, the moment of a reading is known only to a millisecond or so.
_FINEST_RESOLUTION = math.tau / 4096


class Request(NamedTuple):
    slot: int
    """Which frame it is for, counted from the start."""
    time: float
    wall_time: float
    """Unlike the monotonic clock, this goes on while the computer is suspended."""
    torque: float
    """What was in force."""


def require_extra(rig: Rig, package: str, oldest: tuple[int, int]) -> None:
    """Owners of servos often have an older release already."""
    assert rig.hardware
    try:
        found = metadata.version(package)
    except metadata.PackageNotFoundError:
        found = 'none'
    if tuple(map(int, re.findall(r'\d+', found))) < oldest:
        drive = rig.hardware.drive
        raise BadInput(
            f'rig `{rig.name}`: hardware.drive: `{drive}` needs {package} {oldest[0]}.{oldest[1]} or later, and found '
            f'{found}. Install the `{drive}` extra, or `pip install --upgrade {package}`.'
        )


def resolutions_of(rig: Rig, steps: Sequence[float]) -> list[float]:
    """`steps` are the finest that each servo can report."""
    return [
        max(joint.resolution, step / joint.encoder.gear_ratio, _FINEST_RESOLUTION)
        for joint, step in zip(rig.joint_list, steps, strict=True)
    ]


class ServoDrive(Drive):
    """A subclass makes and reads the frames. Torques and readings are at the servos' outputs."""

    absence_advice: str

    def __init__(self, rig: Rig, port: str, bus: Bus, clock: Clock, trackers: list[JointTracker]) -> None:
        self._units = ServoUnits(rig)
        self._joint_names = rig.joint_names
        self._port = port
        self._bus = bus
        self._clock = clock
        self._trackers = trackers
        self.frames_per_period = self._units.frames_per_period
        self.resolutions = self.scales(rig).resolutions
        self._frame_seconds = rig.period / self.frames_per_period
        self._started_at = clock.monotonic()
        self._started_ns = clock.time_ns()
        self._request = Request(-1, self._started_at, self._started_ns * 1e-9, 0.0)
        self._next_slot = 0
        self._sampled: Request | None = None
        """That of the latest believable readings, while connected."""
        self._fed = self._request
        """That of the latest sample that was answered with `output`."""
        self._readings: dict[int, Reading] = {}
        self._awaiting = False
        self._paused_until = -math.inf
        self._silent_joint = self._units.driven
        self._unanswered = 0
        self._doubted = False
        self._arm_by: float | None = None  # set from `arm` until it is disarmed
        self._live = False
        self._confirmed_off = False
        self._disarmed_at = -math.inf
        self._torque = 0.0
        self._starved_seconds = 0.0
        self._zeroed = False
        self._zero_lost_by = ''
        self._fault = ''
        self._broken = ''
        self._reopen_at = -math.inf
        self._link_errors = 0
        self._lost_frames = 0
        self._start_afresh()
        bus.open()

    @abstractmethod
    def _start_afresh(self) -> None:
        """Forgets all that is known of the servos, which may now be others."""

    @abstractmethod
    def _questions(self) -> list[CanFrame]:
        """For a sample. While it is not armed they also switch the torque off."""

    @abstractmethod
    def _hear(self, frame: CanFrame) -> None:
        """Puts what the frame says into `_readings`, by joint."""

    @abstractmethod
    def _review(self, steps: list[float], seconds: float) -> None:
        """The readings have been believed. Follows the arming, and trips on what the servos report."""

    @abstractmethod
    def _command(self, torque: float) -> None:
        """Only while live. Sets `_torque` to what is then in force."""

    @abstractmethod
    def _switch_off(self) -> None: ...

    def _doubt(self, seconds: float) -> str:
        """Why the readings cannot follow those of so long ago, or nothing."""
        for joint, tracker in enumerate(self._trackers):
            if doubt := tracker.doubt(self._readings[joint], seconds):
                return f'{self._servo_name(joint)} {doubt}'
        return ''

    @property
    def _ready(self) -> bool:
        return self._sampled is not None

    @property
    def trouble(self) -> str:
        if self._ready:
            return ''
        if self._broken:
            return f'port {self._port}: {self._broken}'
        return f'port {self._port}: {self._servo_name(self._silent_joint)} does not answer. {self.absence_advice}'

    @property
    def absent(self) -> bool:
        return self._unanswered * self._frame_seconds >= _SILENCE_SECONDS

    @property
    def zeroed(self) -> bool:
        return self._zeroed

    @property
    def zero_lost_by(self) -> str:
        return self._zero_lost_by

    @property
    def live(self) -> bool:
        return self._live

    @property
    def off(self) -> bool:
        timed_out = self._clock.monotonic() > self._disarmed_at + WATCHDOG_SECONDS
        return self._arm_by is None and (self._confirmed_off or timed_out)

    def poll(self) -> Sample | None:
        self._receive()
        sample = self._take_sample() if self._awaiting and len(self._readings) == len(self._trackers) else None
        now = self._clock.monotonic()
        self._check_feeding(now)
        if now >= self._time_of(self._next_slot) - 2 * _EARLY_SECONDS:
            self._ask(now)
        if self._fault:
            fault, self._fault = self._fault, ''
            raise PlantFault(fault)
        return sample

    def seconds_until_sample(self) -> float:
        seconds = max(self._time_of(self._next_slot) - _EARLY_SECONDS - self._clock.monotonic(), 0.0)
        return min(seconds, _POLL_SECONDS) if self._awaiting and not self.absent else seconds

    def accept_zero(self) -> None:
        self._zeroed = True

    def arm(self, *, gently: bool = False) -> None:
        """A servo's small torque is small already, so `gently` changes nothing."""
        now = self._clock.monotonic()
        self._arm_by = now + _ARMING_SECONDS
        self._fault = ''
        self._confirmed_off = False
        if not self._zeroed or self.open_switch:
            self._trip(self.open_switch or 'it is not zeroed')

    def disarm(self) -> None:
        if self._arm_by is not None:
            self._disarmed_at = self._clock.monotonic()
        self._arm_by = None
        self._live = False
        self._torque = 0.0
        self._starved_seconds = 0.0
        self._switch_off()

    def output(self, effort: float) -> None:
        self._check_feeding(self._clock.monotonic())
        if self._live and self._sampled:
            self._fed = self._sampled
            most = self._units.max_torque
            self._command(min(max(effort / self._units.effort_per_torque, -most), most))

    def health(self) -> dict[str, int]:
        return {'link_errors': self._link_errors + self._bus.errors, 'lost_frames': self._lost_frames}

    def close(self) -> None:
        self.disarm()
        self._bus.close()
        self._broken = 'closed'
        self._reopen_at = math.inf
        self._sampled = None

    def _go_live(self) -> None:
        self._live = True
        self._fed = self._request

    def _check_torque(self, reported: float, reason: str) -> None:
        """Trips once the driven servo has mostly given under half of its command for a while."""
        starved = abs(reported) < abs(self._request.torque) / 2
        change = self._frame_seconds if starved else -self._frame_seconds
        self._starved_seconds = max(self._starved_seconds + change, 0.0)
        if self._starved_seconds > _MOST_STARVED_SECONDS:
            self._trip(f'{self._servo_name(self._units.driven)} holds most of its torque back: {reason}')

    def _pause(self, seconds: float) -> None:
        """No request for so long after the latest."""
        self._paused_until = self._request.time + seconds
        self._next_slot = math.ceil((self._paused_until - self._started_at) / self._frame_seconds)

    def _servo_name(self, joint: int) -> str:
        servo = self._units.servos[joint]
        kind = f'servo {servo.id}' if servo.id else f'encoder slot {servo.encoder_slot}'
        return f'{kind} ({self._joint_names[joint]})'

    def _time_of(self, slot: int) -> float:
        return self._started_at + slot * self._frame_seconds

    def _seconds_since(self, request: Request, now: float) -> float:
        return max(now - request.time, self._clock.time_ns() * 1e-9 - request.wall_time)

    def _check_feeding(self, now: float) -> None:
        """The servo's own watchdog may not latch, so a torque that it has cut must never be sent again."""
        if self._arm_by is None:
            return
        if not self._live:
            if now > self._arm_by:
                self._trip('the servo did not arm; check the bus, and that the computer is not busy')
        elif min(self._seconds_since(self._fed, now), now - self._paused_until) > WATCHDOG_SECONDS:
            if self._unanswered * self._frame_seconds >= WATCHDOG_SECONDS / 2:
                self._lose_silent_servo()
            else:
                self._trip('the servo timed out: it heard nothing new from the driver for 100 ms')

    def _ask(self, now: float) -> None:
        if self._awaiting:
            self._unanswered += 1
            self._silent_joint = min(set(range(len(self._trackers))) - set(self._readings), key=self._is_passive)
            if self.absent:
                self._lose_silent_servo()
        slot = max(math.floor((now - self._started_at) / self._frame_seconds), self._next_slot)
        self._request = Request(slot, now, self._clock.time_ns() * 1e-9, self._torque)
        self._next_slot = slot + 1
        self._readings.clear()
        self._awaiting = True
        self._send(self._questions())

    def _is_passive(self, joint: int) -> bool:
        return joint != self._units.driven

    def _take_sample(self) -> Sample | None:
        request = self._request
        last = self._sampled or request
        self._awaiting = False
        if doubt := self._doubt(max(request.time - last.time, request.wall_time - last.wall_time, self._frame_seconds)):
            # One odd reading may be noise. Two in a row are news.
            self._link_errors += 1
            if self._doubted:
                self._lose(doubt)
            self._doubted = not self._doubted
            return None
        self._doubted = False
        self._sampled = request
        steps = [tracker.accept(self._readings[joint]) for joint, tracker in enumerate(self._trackers)]
        self._review(steps, request.time - last.time)
        self._unanswered = 0
        if not self._ready:
            return None
        skipped = max(request.slot - last.slot - 1, 0)
        if not last.time < self._paused_until <= request.time:
            self._lost_frames += skipped
        speeds = [self._readings[joint].speed / ratio for joint, ratio in enumerate(self._units.ratios)]
        # Those who use the samples take them to be evenly spaced, and the request may have been late.
        lateness = request.time - self._time_of(request.slot)
        travels = [
            tracker.travel / ratio - speed * lateness
            for tracker, ratio, speed in zip(self._trackers, self._units.ratios, speeds, strict=True)
        ]
        effort = request.torque * self._units.effort_per_torque + 0.0
        time_ns = self._started_ns + round(request.slot * self._frame_seconds * 1e9)
        return Sample(time_ns, travels, speeds, effort, effort, skipped)

    def _receive(self) -> None:
        if self._broken and self._clock.monotonic() >= self._reopen_at:
            self._reopen_at = self._clock.monotonic() + _REOPEN_SECONDS
            with suppress(BadInput):
                self._bus.open()
                self._broken = ''
        try:
            for frame in () if self._broken else self._bus.receive():
                self._hear(frame)
        except OSError:
            self._unplug()

    def _send(self, frames: list[CanFrame]) -> None:
        try:
            if not self._broken:
                self._bus.send(frames)
        except OSError:
            self._unplug()

    def _unplug(self) -> None:
        self._bus.close()  # A handle that stays open makes the port come back under another number.
        self._broken = 'the adapter is unplugged, or its bus is down'
        self._lose(f'the link to the servos was lost: {self._broken}')

    def _lose_silent_servo(self) -> None:
        name = self._servo_name(self._silent_joint)
        self._lose(f'{name} stopped answering: it has lost its bus or its power, or has rebooted')

    def _lose(self, cause: str) -> None:
        if self._zeroed:
            self._zero_lost_by = cause
        self._zeroed = False
        self._sampled = None
        for tracker in self._trackers:
            tracker.restart()
        self._start_afresh()
        if self._arm_by is not None:
            self._trip(f'{cause}. Zero the rig again')

    def _trip(self, fault: str) -> None:
        self._fault = self._fault or fault
        self.disarm()
