"""CubeMars AK motors in MIT mode as a Drive."""

import math

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.drive import Scales
from cvrl_ros.hardware.port import Clock, Line
from cvrl_ros.hardware.servos import mit_frames
from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.servos.drive import ServoDrive, require_extra, resolutions_of
from cvrl_ros.hardware.servos.mit_frames import DISABLE, ENABLE, Reply, describe_error, torque_command
from cvrl_ros.hardware.servos.speed_check import SpeedCheck
from cvrl_ros.hardware.servos.tracking import JointTracker, Reading
from cvrl_ros.hardware.servos.units import ServoUnits
from cvrl_ros.hardware.servos.watchdog_proof import LEAST_STEPS, SILENCE_SECONDS, Verdict, WatchdogProof
from cvrl_ros.rigs.schema import Rig

_PROOF_SHARE_OF_RANGE = 0.05
_SHORTEST_REPLY = 6
_SILENT_SHUTDOWN = 'it may have switched itself off, for heat, low voltage or a time-out. Look at its supply too'
_PROOF_FAILURES = {
    Verdict.NO_WATCHDOG: (
        'has no watchdog, or too slow a one: it kept its torque through 100 ms of silence, and would do so if this '
        'computer died. Set its CAN time-out to about 50 ms over its serial port'
    ),
    Verdict.NO_TORQUE: (
        'does not report the torque that it is given, so its watchdog cannot be proven. '
        'Look at its power, and that it is in MIT mode'
    ),
    Verdict.TOO_NOISY: (
        'reports torque while it is given none, and so much that its watchdog cannot be proven. '
        'Raise the efforts if they are small, and look at its torque_range'
    ),
    Verdict.NO_ANSWER: 'could not be timed, so its watchdog is not proven. Check that the computer is not busy',
}


class CubeMarsDrive(ServoDrive):
    """Every question is a command too, and no reply says whether a motor is enabled. The passive one never is."""

    greeting = 'Found the CubeMars motors.'
    absence_advice = (
        "Check its id and power, the bus's wiring and termination, and that it is in MIT mode at 1 Mbit/s. "
        'V3 motors speak another protocol.'
    )

    def __init__(self, rig: Rig, line: Line, clock: Clock) -> None:
        from cvrl_ros.hardware.servos.can_buses import bus_on

        units = ServoUnits(rig)
        self._ranges = [servo.ranges for servo in units.servos]
        self._no_torque = torque_command(0.0, self._ranges[units.driven])
        self._speed_checks = [SpeedCheck(ranges) for ranges in self._ranges]
        self._replies: dict[int, Reply] = {}
        self._enabled_in_slot: int | None = None
        self._disproven = False
        trackers = [
            JointTracker(ratio, 2 * ranges.position_range, shows_reboots=False)
            for ratio, ranges in zip(units.ratios, self._ranges, strict=True)
        ]
        super().__init__(rig, line.name, bus_on(line), clock, trackers)

    @staticmethod
    def check_rig(rig: Rig) -> None:
        units = ServoUnits(rig)
        ranges = units.servos[units.driven].ranges
        key = f'hardware.servos.{rig.joint_names[units.driven]}'
        if units.max_torque > ranges.torque_range:
            most = ranges.torque_range * abs(units.effort_per_torque)
            raise BadInput(
                f'rig `{rig.name}`: efforts: {key} gives at most {most:.3g}, not {rig.max_effort:g}. '
                'Lower the efforts, which are in N·m, or check its model and torque_range.'
            )
        if units.max_torque < LEAST_STEPS * mit_frames.torque_step(ranges):
            raise BadInput(
                f'rig `{rig.name}`: efforts: {key} cannot set such small torques finely enough. '
                'Raise the efforts, or check its model and torque_range.'
            )
        require_extra(rig, 'python-can', (4, 7))

    @staticmethod
    def scales(rig: Rig) -> Scales:
        steps = [mit_frames.position_step(servo.ranges) for servo in ServoUnits(rig).servos]
        return Scales(resolutions_of(rig, steps), rig.max_effort)

    @property
    def open_switch(self) -> str:
        for joint, reply in self._replies.items():
            if reply.error:
                return f'{self._servo_name(joint)} reports {describe_error(reply.error)}'
        for joint, check in enumerate(self._speed_checks):
            if check.wrong_ratio is not None:
                return (
                    f'{self._servo_name(joint)} reports {check.wrong_ratio:.2g} times the speed that its position '
                    f'shows. Look at the model, speed_range and position_range of '
                    f'hardware.servos.{self._joint_names[joint]}'
                )
        return ''

    @property
    def watchdog_proven(self) -> bool:
        return self._proof.passed

    @property
    def watchdog_disproven(self) -> bool:
        return self._disproven

    def proof_effort(self) -> float:
        return self._proof.torque * self._units.effort_per_torque

    def _start_afresh(self) -> None:
        self._proof = self._new_proof()
        self._replies.clear()
        self._confirmed_off = False

    def _questions(self) -> list[CanFrame]:
        if self._arm_by is None and not self._confirmed_off:
            return self._disabling_frames()
        driven = self._units.driven_id
        passive = [CanFrame(servo, self._no_torque) for servo in self._units.ids if servo != driven]
        if self._arm_by is not None and not self._live:
            self._enabled_in_slot = self._request.slot
            return [*self._enabling_frames(), *passive]
        return [self._torque_frame(), *passive]

    def _enabling_frames(self) -> list[CanFrame]:
        """A motor may remember its last command. Some firmware takes a new one only once it is enabled."""
        return [CanFrame(self._units.driven_id, data) for data in (self._no_torque, ENABLE, self._no_torque)]

    def _disabling_frames(self) -> list[CanFrame]:
        motors = sorted(self._units.ids, key=lambda servo: servo != self._units.driven_id)
        return [CanFrame(servo, data) for servo in motors for data in (self._no_torque, DISABLE)]

    def _torque_frame(self) -> CanFrame:
        return CanFrame(self._units.driven_id, torque_command(self._torque, self._ranges[self._units.driven]))

    def _hear(self, frame: CanFrame) -> None:
        if len(frame.data) < _SHORTEST_REPLY:
            self._link_errors += 1
        elif frame.identifier in (0, frame.data[0]) and (joint := self._units.ids.get(frame.data[0])) is not None:
            reply = self._replies[joint] = mit_frames.read_reply(frame.data, self._ranges[joint])
            self._readings[joint] = Reading(reply.position, reply.speed)

    def _review(self, steps: list[float], seconds: float) -> None:
        for joint, (check, step) in enumerate(zip(self._speed_checks, steps, strict=True)):
            reading = self._readings[joint]
            self._readings[joint] = reading._replace(speed=check.checked_speed(reading.speed, step, seconds))
        if self._zeroed and any(reply.error == mit_frames.ENCODER_ERROR for reply in self._replies.values()):
            self._lose(self.open_switch)
        elif self._arm_by is None:
            self._confirmed_off |= self._request.time >= self._disarmed_at
        elif obstacle := self.open_switch:
            self._trip(obstacle)
        elif not self._live:
            if self._enabled_in_slot == self._request.slot:
                self._go_live()
        elif not self._proof.passed:
            self._go_on_with_proof()
        elif abs(self._request.torque) >= abs(self._proof.torque):  # A smaller one is lost in the noise.
            self._check_torque(self._replies[self._units.driven].torque, _SILENT_SHUTDOWN)

    def _go_on_with_proof(self) -> None:
        request = self._request
        driven = self._units.driven
        pushing = math.isclose(request.torque, self._proof.torque) and self._torque == request.torque
        reported = self._replies[driven].torque
        verdict = self._proof.hear(request.time, reported, pushing=pushing, first_try=not self._unanswered)
        self._disproven = verdict is Verdict.NO_WATCHDOG
        if verdict in _PROOF_FAILURES:
            self._trip(f'{self._servo_name(driven)} {_PROOF_FAILURES[verdict]}')
        elif verdict is Verdict.FALL_SILENT:
            self._pause(SILENCE_SECONDS)
        elif verdict is Verdict.START_AGAIN:
            self._torque = 0.0
            self._send(self._enabling_frames())

    def _command(self, torque: float) -> None:
        if not self._proof.passed:
            most = abs(self._proof.torque)
            torque = min(max(torque, -most), most)
        if torque != self._torque:
            self._torque = torque
            self._send([self._torque_frame()])

    def _switch_off(self) -> None:
        self._enabled_in_slot = None
        if not self._proof.passed:
            self._proof = self._new_proof()
        self._send(self._disabling_frames())

    def _new_proof(self) -> WatchdogProof:
        ranges = self._ranges[self._units.driven]
        most = min(_PROOF_SHARE_OF_RANGE * ranges.torque_range, self._units.max_torque)
        return WatchdogProof(mit_frames.torque_step(ranges), most)
