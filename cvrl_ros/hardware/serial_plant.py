"""A real rig behind a serial port, as a Plant."""

import gc
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from cvrl_ros.control.homing import HANGING_WITHIN, homing_for, start_range
from cvrl_ros.control.motion_check import MotionCheck
from cvrl_ros.control.motor_heat import MotorHeat
from cvrl_ros.control.plant import Frame, Plant, PlantFault, Refused
from cvrl_ros.control.plant_telemetry import PlantTelemetry
from cvrl_ros.control.stillness import Stillness
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.drivable import require_drivable
from cvrl_ros.hardware.drive import drive_for
from cvrl_ros.hardware.heat_memory import HeatMemory
from cvrl_ros.hardware.port import Clock, Line, SerialLine
from cvrl_ros.hardware.proof_record import ProofRecord
from cvrl_ros.rigs.joints import Pole
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.system.stop_switch import Holder, StopSwitch

LIFT_SECONDS = 60.0
_ZERO_BAND = 0.01


def _tell_operator(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(f'{text}\n')


class SerialPlant(Plant):
    """Opens the port at once, or raises `BadInput`. Frames come once the board has booted and answered.

    The first arming after each zero begins with the motion check's probe, while the loop is settling. `cvrl stop`
    reaches the plant for as long as it is open, and names it with `namespace`. `tell` gets lines for the operator.
    """

    def __init__(
        self,
        rig: Rig,
        port: str | os.PathLike[str] | Line,
        clock: Clock = time,
        *,
        namespace: str = '',
        tell: Callable[[str], object] = _tell_operator,
    ) -> None:
        require_drivable(rig)
        self.rig, self.clock, self.tell = rig, clock, tell
        self.heat: MotorHeat = MotorHeat(rig)
        self._stop_switch: StopSwitch | None = None
        self._heat_memory: HeatMemory | None = None
        self._proof_record: ProofRecord | None = None
        self._checking = False
        is_named = isinstance(port, str | os.PathLike)
        with ExitStack() as opened:
            if isinstance(port, str | os.PathLike):
                port = SerialLine(os.fspath(port), drive_for(rig).baud_rate)
                self._stop_switch = StopSwitch(Holder(rig.name, os.getpid(), port.name, namespace))
                opened.callback(self._stop_switch.close)
                self._heat_memory = HeatMemory(port.name, self.heat)
                opened.callback(self._heat_memory.close)
                path = os.path.abspath(os.path.expanduser(port.name))
                self.telemetry = PlantTelemetry(rig, port=path, namespace=namespace, heat=self.heat)
                opened.callback(self.telemetry.close)
            self.drive = drive = drive_for(rig)(rig, port, clock)
            opened.callback(drive.close)
            if is_named and not drive.watchdog_proven:
                self._proof_record = ProofRecord(port.name, rig)
            self.frames_per_period = drive.frames_per_period
            frame_seconds = rig.period / drive.frames_per_period
            self.motion = MotionCheck(rig, frame_seconds, drive.resolutions, drive.dead_effort, drive.drag)
            # Last, so that it compiles while the board boots, and a wrong port is reported first.
            self.homing = homing_for(rig, frame_seconds, drive.resolutions)
            self._opened = opened.pop_all()
        self._rest_pose = rig.mechanics.rest_pose
        bands = [max(_ZERO_BAND, 2.5 * size) for size in drive.resolutions]
        self._stillness = Stillness(bands, rig.mechanics.swing_seconds / 2)
        self._offsets = self._rest_pose
        self._travels = [0.0] * len(self._offsets)
        self._driven = rig.driven_index
        self._speed = 0.0
        self._enabled = False
        self._powered = False
        self._announced = False
        self._lift_by: float | None = None
        """Set from the end of a cart's probe until its poles are up."""

    @property
    def obstacle(self) -> str:
        """Why it cannot be armed now, or nothing."""
        if self._drive_obstacle:
            return self._drive_obstacle
        if self._proof_record and not (self._proof_record.found or self._checking):
            return self._proof_record.advice
        if not self.motion.passed:
            raised = self._raised_joint()
            return raised and f'{raised} is not hanging, and the motion is checked first: {self.homing.zero_advice}'
        return self._lift_advice if self.homing.by_hand and not self.homing.at_start else ''

    def begin_check(self) -> None:
        """For `cvrl check --arm`: a motor may then be armed for the first proof of its watchdog."""
        self._checking = True

    def stop_requested(self) -> bool:
        switch = self._stop_switch
        if switch is None:
            return False
        if switch.newly_pressed():
            self.tell(f'`cvrl stop` has stopped {self.rig.name}.')
            return True
        if switch.pressed and self.drive.off:
            switch.confirm()
        return False

    def read(self) -> Frame | None:
        sample = self.drive.poll()
        if self._enabled and not self._powered and self._drive_obstacle:
            raise PlantFault(self._drive_obstacle)
        if sample is None:
            if self.drive.trouble:
                self._stillness.reset()
            return None
        self._travels, self._speed = sample.travels, sample.velocities[self._driven]
        frame = Frame(
            sample.time_ns,
            self._positions(),
            sample.velocities,
            sample.effort,
            sample.skipped,
            sample.gross_effort,
            self.motion.probing,
            self.motion.sticking_effort,
        )
        self._stillness.update(frame.time_ns, sample.travels)
        self.homing.watch(frame)
        self.drive.watch(frame)
        self.heat.watch(frame)
        if self._heat_memory:
            self._heat_memory.save()
        if self._powered and (self.motion.probing or self.motion.passed):
            self._watch_motion(frame)
        return frame

    def seconds_until_frame(self) -> float:
        return self.drive.seconds_until_sample()

    def zero(self) -> None:
        if trouble := self.drive.trouble:
            raise Refused(trouble)
        if not self._stillness.still:
            raise Refused(f'the rig is not still: {self.homing.zero_advice}')
        if self.drive.zeroed and (raised := self._raised_joint()):  # A link that sticks upright is still, too.
            raise Refused(
                f'by the last zero, {raised} is not hanging: {self.homing.zero_advice}. '
                'If that zero was wrong, restart the driver'
            )
        self._offsets = [pose - travel for pose, travel in zip(self._rest_pose, self._travels, strict=True)]
        self.homing.at_start = False  # That was by the old zero.
        self.motion.distrust()  # Whoever had to zero again may have rewired it.
        self.drive.accept_zero()
        if self.clock is time:
            gc.freeze()  # A full collection of all that was imported could outlast the device's watchdog.

    def enable(self) -> None:
        if obstacle := self.obstacle:
            raise Refused(obstacle)
        self._enabled = True
        self._announced = False
        if self.motion.passed and not self.homing.by_hand:
            self.release()

    def release(self) -> None:
        """Arms the drive. A cart gets power only now, so it has none while the operator waits, poles in hand."""
        if not self._powered:
            self._powered = True
            if not self._announced:
                self._announced = True
                first = '' if self.motion.passed else ' It first pushes gently, to check the rig against its file.'
                self.tell(f'The motor of {self.rig.name} is live: stand clear.{first}')
            self.drive.arm(gently=not self.motion.passed)

    def disable(self) -> None:
        self._enabled = False
        self._lift_by = None
        self._cut_power()
        self._record_proof()

    def apply(self, effort: float) -> None:
        if self.drive.watchdog_proven and not self.motion.probing:
            effort = self.motion.limit(effort, self._speed)
        self.drive.output(effort)

    def brake(self, frame: Frame) -> float:
        if self.motion.passed:
            if not self._powered:
                return 0.0
            effort = self.homing.brake(frame)
            if self.homing.progress:
                self.tell(self.homing.progress)
            return effort
        if not self.motion.probing and self._stillness.still and not self._raised_joint():
            self.release()
            if self.drive.watchdog_proven:
                self.motion.start_probe(frame)
        if not self.drive.watchdog_proven:
            return self.drive.proof_effort()
        return self.motion.probe_effort() if self.motion.probing and self.drive.live else 0.0

    def prepare(self, episode: int) -> None:
        """Braking is the way back."""
        self.homing.restart()

    def ready(self, frame: Frame) -> bool:
        has_right_power = not self._powered if self.homing.by_hand else self.drive.live
        if not (self.motion.passed and self.homing.at_start and has_right_power):
            return False
        self._lift_by = None
        turns = self.homing.spare_turns(frame)
        self._offsets = [offset - math.tau * turn for offset, turn in zip(self._offsets, turns, strict=True)]
        return not any(turns)

    def parked(self) -> bool:
        """Poles that leave the start range void the arm, so that no episode starts by surprise later."""
        if not (self.homing.by_hand and self.motion.passed):
            return False
        if self._lift_by is None:
            return self.homing.stopped if self._powered else not self.homing.at_start
        if self._powered and self.drive.live and self.homing.stopped:
            self._cut_power()
            self._announced = False
            self.tell(f'The motor is off. To start, {self._lift_advice}.')
        if self.clock.monotonic() > self._lift_by:
            raise PlantFault(
                f'no episode was set up within {LIFT_SECONDS:g} s: {self._lift_advice}. '
                "If you did, look at each encoder's counts_per_turn and gear_ratio"
            )
        return False

    def health(self) -> dict[str, int]:
        return self.drive.health()

    def close(self) -> None:
        self._opened.close()
        self._stop_switch = self._heat_memory = None

    def _watch_motion(self, frame: Frame) -> None:
        self.motion.watch(frame)
        if frame.probing and self.motion.passed:
            self._cut_power()
            self.release()
            if self.homing.by_hand:
                self._lift_by = self.clock.monotonic() + LIFT_SECONDS
            if (share := self.motion.limit(self.rig.max_effort, 0.0) / self.rig.max_effort) < 1:
                self.tell(f'The motor is stronger than the rig file says, so it gets at most {share:.0%} of efforts.')
        elif frame.probing and not self.motion.probing and self.drive.live:  # A drive that never arms must time out.
            self._cut_power()

    def _record_proof(self) -> None:
        """Only with the motor off, as it waits for the disk."""
        record = self._proof_record
        if record and record.found and self.drive.watchdog_disproven:
            record.erase()
        elif record and not record.found and self.drive.watchdog_proven:
            try:
                record.write()
            except JobFailed as failure:
                self.tell(f'The proof of the watchdog could not be kept: {failure}')

    def _cut_power(self) -> None:
        self._powered = False
        self.drive.disarm()
        self.motion.interrupt()

    @property
    def _lift_advice(self) -> str:
        reach = start_range(self.rig)
        return (
            f'hold the cart within {100 * reach:g} cm of centre '
            f'and the poles within {math.degrees(reach):.1f}° of upright'
        )

    @property
    def _drive_obstacle(self) -> str:
        drive = self.drive
        if not (drive.trouble or drive.zeroed):
            cause = f'{drive.zero_lost_by}, which voids the zero' if drive.zero_lost_by else 'not zeroed yet'
            return f'{cause}: {self.homing.zero_advice}, then call zero'
        return drive.trouble or drive.open_switch

    def _raised_joint(self) -> str:
        """The name of one that is not hanging, or nothing."""
        joints = zip(self.rig.joint_names, self.rig.joint_list, self._positions(), self._rest_pose, strict=True)
        for name, joint, position, rest in joints:
            if isinstance(joint, Pole) and abs(math.remainder(position - rest, math.tau)) > HANGING_WITHIN:
                return name
        return ''

    def _positions(self) -> list[float]:
        return [travel + offset for travel, offset in zip(self._travels, self._offsets, strict=True)]
