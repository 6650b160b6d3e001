"""mjbots' moteus servos as a Drive. Their library makes and reads the frames."""

import math
import struct
from typing import Any

from cvrl_ros.hardware.drive import Scales
from cvrl_ros.hardware.port import Clock, Line
from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.servos.drive import WATCHDOG_SECONDS, ServoDrive, require_extra, resolutions_of
from cvrl_ros.hardware.servos.fdcanusb import Fdcanusb
from cvrl_ros.hardware.servos.moteus_faults import ENCODER_FAULTS, FIRST_LIMITING_CODE, HEAT_LIMITS, describe_fault
from cvrl_ros.hardware.servos.moteus_settings import SettingsReader, objection
from cvrl_ros.hardware.servos.tracking import JointTracker, Reading
from cvrl_ros.hardware.servos.units import ServoUnits
from cvrl_ros.rigs.schema import Rig

_REGISTER_MAP = 5
_REPLY_WANTED = 0x8000
_FLOAT = struct.Struct('<f')
_PLACEHOLDER = -12345.678
_POSITION_STEP = math.tau / 2**16


class MoteusDrive(ServoDrive):
    """A question does not feed the servo's watchdog. Only `output` does."""

    protocol_version = _REGISTER_MAP
    greeting = f'Found the moteus servos. They have register map {_REGISTER_MAP}.'
    absence_advice = "Check its id and power, the bus's wiring and termination, and that the port is an fdcanusb."

    def __init__(self, rig: Rig, line: Line, clock: Clock) -> None:
        import moteus

        self._library = moteus
        units = ServoUnits(rig)
        self._slots = {joint: servo.encoder_slot or 0 for joint, servo in enumerate(units.servos) if not servo.id}
        register = moteus.Register
        self._response = moteus.SubframeType.RESPONSE
        self._own_registers = register.POSITION, register.VELOCITY
        self._passive_registers = {
            joint: (register.ENCODER_0_POSITION + 2 * slot, register.ENCODER_0_VELOCITY + 2 * slot)
            for joint, slot in self._slots.items()
        }
        status = {
            **dict.fromkeys((register.MODE, register.FAULT), moteus.INT8),
            **dict.fromkeys((*self._own_registers, register.TORQUE), moteus.F32),
            register.MILLISECOND_COUNTER: moteus.INT32,
        }
        auxiliary = {register.ENCODER_VALIDITY: moteus.INT8} if self._slots else {}
        for pair in self._passive_registers.values():
            auxiliary |= dict.fromkeys(pair, moteus.F32)
        self._wanted = set(status | auxiliary)
        self._controller = controller = moteus.Controller()
        self._query = controller.make_custom_query(status | auxiliary).data
        self._stop = controller.make_stop().data
        self._before_torque, self._after_torque = _command_around_torque(controller, units.max_torque)
        self._identity_queries = [
            controller.make_custom_query({register.REGISTER_MAP_VERSION: moteus.INT32}).data,
            controller.make_custom_query({register.COMMAND_ILIMIT_SCALE: moteus.F32}).data,
        ]
        self._console_poll = controller.make_diagnostic_read()
        limit = rig.joint_list[units.driven].hard_limit.position or math.inf
        self._turns_between_limits = 2 * limit * abs(units.ratios[units.driven]) / math.tau
        self._starting = False
        self._limited_frames = 0
        self._registers: dict[int, dict[int, Any]] = {}
        trackers = [
            JointTracker(ratio, math.tau if joint in self._slots else None) for joint, ratio in enumerate(units.ratios)
        ]
        super().__init__(rig, line.name, Fdcanusb(line), clock, trackers)

    @staticmethod
    def check_rig(rig: Rig) -> None:
        ServoUnits(rig)
        require_extra(rig, 'moteus', (1, 1))

    @staticmethod
    def scales(rig: Rig) -> Scales:
        return Scales(resolutions_of(rig, [_POSITION_STEP] * len(rig.joint_names)), rig.max_effort)

    @property
    def trouble(self) -> str:
        if self._sampled and not self._ready:
            return f'port {self._port}: {self._servo_name(self._units.driven)} has not told its settings yet.'
        return super().trouble

    @property
    def open_switch(self) -> str:
        return self._objection

    def health(self) -> dict[str, int]:
        return super().health() | {'limited_frames': self._limited_frames}

    @property
    def _ready(self) -> bool:
        return self._sampled is not None and self._is_known

    def _start_afresh(self) -> None:
        self._reader = SettingsReader()
        self._register_maps: dict[int, int] = {}
        self._scales_integrator: bool | None = None
        self._is_known = False
        self._objection = ''
        self._uptimes: dict[int, float] = {}

    def _questions(self) -> list[CanFrame]:
        if self._live:
            command = b''
        elif self._starting:
            command = self._torque_command(0.0)
        else:
            command = self._stop
        frames = [
            CanFrame(_REPLY_WANTED | servo, (self._stop if self._is_passive(joint) else command) + self._query)
            for servo, joint in self._units.ids.items()
        ]
        return frames + self._enquiries() if self._sampled and not self._is_known else frames

    def _enquiries(self) -> list[CanFrame]:
        driven = self._units.driven_id
        if unknown := [servo for servo in self._units.ids if servo not in self._register_maps]:
            return [CanFrame(_REPLY_WANTED | servo, self._identity_queries[0]) for servo in unknown]
        if self._scales_integrator is None:
            return [CanFrame(_REPLY_WANTED | driven, self._identity_queries[1])]
        if self._reader.finished:
            self._objection = self._judge_servos()
            self._is_known = True
            return []
        said = self._reader.speak()
        words = [CanFrame(driven, self._controller.make_diagnostic_write(said).data)] if said else []
        return [*words, CanFrame(_REPLY_WANTED | driven, self._console_poll.data)]

    def _judge_servos(self) -> str:
        update = 'Update it with `moteus_tool --flash`'
        for servo, version in self._register_maps.items():
            if version != _REGISTER_MAP:
                name = self._servo_name(self._units.ids[servo])
                return f'{name} has register map {version}, not {_REGISTER_MAP}. {update}'
        name = self._servo_name(self._units.driven)
        if not self._scales_integrator:
            return f'{name} has firmware from before May 2024, whose integrator cannot be switched off. {update}'
        # It is not zeroed yet, so the joint may be anywhere between its limits.
        turns = self._registers[self._units.driven][self._library.Register.POSITION]
        reach = abs(turns) + self._turns_between_limits
        found = objection(self._reader.settings, reach, self._port, self._units.driven_id)
        return found and f'on {name}, {found}'

    def _hear(self, frame: CanFrame) -> None:
        servo, destination = divmod(frame.identifier, 256)
        if destination or servo not in self._units.ids:
            return
        try:
            parts = list(self._library.parse_frame(frame.data))
        except (struct.error, RuntimeError, ValueError):
            self._link_errors += 1
            return
        if not self._is_known:
            self._hear_enquiry(servo, parts)
        # Floats and counts need no scaling.
        registers = {part.register: part.value for part in parts if part.type is self._response}
        if not self._wanted <= registers.keys():
            return
        joint = self._units.ids[servo]
        self._registers[joint] = registers
        for each, (position, speed) in (self._passive_registers | {joint: self._own_registers}).items():
            self._readings[each] = Reading(math.tau * registers[position], math.tau * registers[speed])

    def _hear_enquiry(self, servo: int, parts: list[Any]) -> None:
        library = self._library
        for part in parts:
            if part.type is library.SubframeType.STREAM_SERVER_TO_CLIENT:
                if servo == self._units.driven_id and not self._reader.finished:
                    self._reader.hear(part.data)
            elif getattr(part, 'register', None) == library.Register.COMMAND_ILIMIT_SCALE:
                self._scales_integrator = part.type is self._response
            elif part.type is self._response and part.register == library.Register.REGISTER_MAP_VERSION:
                self._register_maps[servo] = part.value

    def _doubt(self, seconds: float) -> str:
        for joint, before in self._uptimes.items():
            if self._uptime(joint) < max(before, seconds - self._frame_seconds):
                return f'{self._servo_name(joint)} rebooted'
        return super()._doubt(seconds)

    def _review(self, steps: list[float], seconds: float) -> None:
        self._uptimes = {joint: self._uptime(joint) for joint in self._units.ids.values()}
        register, modes = self._library.Register, self._library.Mode
        driven = self._registers[self._units.driven]
        mode, code = driven[register.MODE], driven[register.FAULT]
        name = self._servo_name(self._units.driven)
        self._limited_frames += mode == modes.POSITION and code >= FIRST_LIMITING_CODE
        if self._is_known:
            self._check_auxiliary_encoders(driven)
        if self._arm_by is None:
            self._confirmed_off = mode == modes.STOPPED
        elif not (self._live or self._starting):
            self._starting = mode == modes.STOPPED  # Only a stop clears an old fault or time-out.
        elif mode == modes.FAULT:
            (self._lose if code in ENCODER_FAULTS else self._trip)(f'{name} reports {describe_fault(code)}')
        elif mode == modes.TIMEOUT:
            self._trip(f'{name} timed out: it heard nothing from the driver for 100 ms')
        elif self._live and mode != modes.POSITION:
            self._trip(f'{name} has gone to mode {mode} by itself; is another program on the bus?')
        elif mode == modes.POSITION and not self._live:
            self._go_live()
        elif code in HEAT_LIMITS:
            # A hot servo gives less and less torque, and so may never reach the temperature of its fault.
            self._check_torque(driven[register.TORQUE], f'it is close to {HEAT_LIMITS[code]}; let it cool')

    def _check_auxiliary_encoders(self, registers: dict[int, Any]) -> None:
        for joint, slot in self._slots.items():
            if not registers[self._library.Register.ENCODER_VALIDITY] >> (2 * slot + 1) & 1:
                self._objection = (
                    f"{self._servo_name(joint)} is not active. Check its wires, and the servo's "
                    f'motor_position.sources.{slot}, then start again'
                )
                if self._zeroed:
                    self._lose(f'{self._servo_name(joint)} has stopped working')

    def _command(self, torque: float) -> None:
        self._torque = torque
        self._send([CanFrame(self._units.driven_id, self._torque_command(torque))])

    def _switch_off(self) -> None:
        self._starting = False
        self._send([CanFrame(self._units.driven_id, self._stop)])

    def _torque_command(self, torque: float) -> bytes:
        return self._before_torque + _FLOAT.pack(torque) + self._after_torque

    def _uptime(self, joint: int) -> float:
        return float(self._registers[joint][self._library.Register.MILLISECOND_COUNTER] % 2**32 / 1000)


def _command_around_torque(controller: Any, max_torque: float) -> tuple[bytes, bytes]:
    """Made once, as only the torque changes. Current mode has no watchdog, and a gain that is left out would be 1."""
    command = controller.make_position(
        position=math.nan,
        velocity=0.0,
        feedforward_torque=_PLACEHOLDER,
        kp_scale=0.0,
        kd_scale=0.0,
        ilimit_scale=0.0,
        maximum_torque=max_torque,
        watchdog_timeout=WATCHDOG_SECONDS,
    )
    before, after = command.data.split(_FLOAT.pack(_PLACEHOLDER))
    return before, after
