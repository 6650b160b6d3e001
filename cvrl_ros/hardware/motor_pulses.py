"""The torque of `cvrl check --arm`: the driver's own probe, and only once that is passed, pulses to measure by."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import Frame, PlantFault
from cvrl_ros.hardware.serial_plant import SerialPlant

_PULSING_SECONDS = 8.0
_BRAKING_SECONDS = 5.0
_TRAVEL = 0.4  # in rad or m
_LIMIT_SHARE = 0.25
_PULSE_SECONDS = 0.22
_LEAST_LEVEL = 0.25
_COASTING_SHARE = 0.4
_PUMPING_SHARE = 0.6


class MotorPulses:
    """For a zeroed rig at rest. All of it passes the gate and the motion check, as an agent's torque does.

    `check_stop` is called between frames, and raises to end it.
    """

    def __init__(self, loop: ControlLoop, plant: SerialPlant, check_stop: Callable[[], object]) -> None:
        self._loop = loop
        self._plant = plant
        self._check_stop = check_stop
        self._rig = plant.rig
        self._limited = False
        self.frame_seconds = plant.rig.period / plant.frames_per_period
        self.tests_watchdog = not plant.drive.watchdog_proven
        self.frames: list[Frame] = []
        """Up to a fault, if there is one."""

    def play(self) -> None:
        """Raises `Refused` or `PlantFault`. The motor is off afterwards, whatever happens."""
        plant = self._plant
        try:
            plant.begin_check()
            self._loop.arm()
            frames = self._checked_frames()
            while not plant.motion.passed:
                self._apply(plant.brake(next(frames)))
            for effort in islice(self._efforts(), self._count(_PULSING_SECONDS)):
                self._apply(effort)
                next(frames)
                if self._limited:
                    break
            self._brake(frames)
        finally:
            self._loop.stop()

    def _checked_frames(self) -> Iterator[Frame]:
        while True:
            self._check_stop()
            if (frame := self._plant.read()) is None:
                self._plant.clock.sleep(self._plant.seconds_until_frame())
                continue
            self.frames.append(frame)
            self._loop.show(frame)
            self._limited = self._loop.gate.check_frame(frame)
            self._loop.gate.keep_alive()
            yield frame

    def _apply(self, effort: float) -> None:
        self._plant.apply(self._loop.gate.allow(effort))

    def _efforts(self) -> Iterator[float]:
        """Friction follows the speed, and a dead band the torque, so the pulses must not keep step with the motion.

        Every other one is strong, so that a weak one never holds a joint still for long enough to be a stall.
        """
        rig = self._rig
        driven = rig.driven_index
        limit = rig.joint_list[driven].soft_limit
        inertia = rig.mechanics.lightest_inertias[driven]
        travel = min(_TRAVEL, _LIMIT_SHARE * (limit.position or math.inf))
        top_speed = _LIMIT_SHARE * (limit.speed or math.inf)
        # A strong motor would only bounce between those bounds, at one frequency.
        enough = inertia * min(4 * travel / _PULSE_SECONDS**2, 2 * top_speed / _PULSE_SECONDS)
        strong = min(rig.max_effort, 2 * self._plant.motion.sticking_effort + enough)
        draws = random.Random(0)

        def heading() -> float:
            """Where the driven joint will be, from its rest."""
            frame = self.frames[-1]
            return frame.positions[driven] + frame.velocities[driven] * _PULSE_SECONDS / 2

        while True:
            for level in (1.0, draws.uniform(_LEAST_LEVEL, 0.8)):
                direction = -math.copysign(1, heading())
                recent = self.frames[-self._count(2 * _PULSE_SECONDS) :]
                # A weak motor must rock the rig to move it by enough counts.
                sluggish = max(abs(frame.velocities[driven]) for frame in recent) < travel / _PULSE_SECONDS
                pumping = sluggish and draws.random() < _PUMPING_SHARE
                for _ in range(self._count(_PULSE_SECONDS * draws.uniform(0.5, 1.5))):
                    speed = self.frames[-1].velocities[driven]
                    if pumping and speed and abs(heading()) < travel:
                        direction = math.copysign(1, speed)
                    if direction * heading() > travel:
                        break
                    yield direction * level * strong if direction * speed < top_speed else 0.0
                for _ in range(self._count(_PULSE_SECONDS / 2) if draws.random() < _COASTING_SHARE else 0):
                    if abs(heading()) < travel:
                        yield 0.0

    def _brake(self, frames: Iterator[Frame]) -> None:
        """So that a cart does not roll on, and the next command finds the links at rest."""
        homing = self._plant.homing
        measured = len(self.frames)
        homing.restart()
        # The file is not mended yet, so braking may fail. That says nothing against the measurement.
        with suppress(PlantFault):
            for frame in islice(frames, self._count(_BRAKING_SECONDS)):
                if homing.stopped or homing.at_start:
                    break
                self._apply(self._plant.brake(frame))
        del self.frames[measured:]

    def _count(self, seconds: float) -> int:
        return max(1, round(seconds / self.frame_seconds))
