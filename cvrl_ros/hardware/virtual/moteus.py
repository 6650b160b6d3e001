"""A virtual moteus: its registers, modes, bounds and watchdog. It plans no trajectory, and its current has no lag."""

import math
from collections.abc import Callable, Collection
from enum import IntEnum
from typing import NamedTuple

from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.servos.tracking import Reading
from cvrl_ros.hardware.virtual import multiplex
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.hardware.virtual.moteus_console import MoteusConsole
from cvrl_ros.hardware.virtual.multiplex import Console, Opcode, Read, Scale, Write
from cvrl_ros.hardware.virtual.servo_chain import VirtualServo


class Mode(IntEnum):
    STOPPED = 0
    FAULT = 1
    CALIBRATING = 3
    CURRENT = 9
    POSITION = 10
    TIMEOUT = 11
    ZERO_VELOCITY = 12
    BRAKE = 15


class Command(NamedTuple):
    """Writing the mode sets all the rest to these."""

    mode: int = Mode.STOPPED
    current: float = 0.0
    position: float = 0.0
    velocity: float = 0.0
    feedforward: float = 0.0
    kp_scale: float = 1.0
    kd_scale: float = 1.0
    max_torque: float = 100.0
    timeout: float = 0.0
    velocity_limit: float = math.nan
    accel_limit: float = math.nan
    ilimit_scale: float = 1.0
    ignore_bounds: float = 0.0


_TURNS = 0.01, 0.0001, 0.00001
_SPEED = 0.1, 0.00025, 0.00001
_TORQUE = 0.5, 0.01, 0.001
_SHARE = 1 / 127, 1 / 32767, 1 / 2147483647
_TENTHS = 1.0, 0.1, 0.001
_COMMAND_REGISTERS: dict[int, tuple[str, Scale | None]] = {
    0x1C: ('current', _TENTHS),
    0x20: ('position', _TURNS),
    0x21: ('velocity', _SPEED),
    0x22: ('feedforward', _TORQUE),
    0x23: ('kp_scale', _SHARE),
    0x24: ('kd_scale', _SHARE),
    0x25: ('max_torque', _TORQUE),
    0x27: ('timeout', (0.01, 0.001, 0.000001)),
    0x28: ('velocity_limit', _SPEED),
    0x29: ('accel_limit', (0.05, 0.001, 0.00001)),
    0x2B: ('ilimit_scale', _SHARE),
    0x2D: ('ignore_bounds', None),
}
_MODE, _D_CURRENT, _VERSION, _SET_POSITION = 0x00, 0x1D, 0x102, 0x131
_ENCODER_REGISTERS = range(0x50, 0x56)
_MODES = range(16)
_MODES_OF_ITS_OWN = range(1, 5)
_READ_ONLY = 2
_BROADCAST = 0x7F
_CONSOLE_BYTES = 41
_CALIBRATING_SECONDS = 0.01
_TORQUE_PER_AMP = 0.15
_BRAKING_TORQUE = 1.0  # for each turn a second
_SLIPPED_TURNS = 0.05
_ENCODER_FAULT, _OVER_TEMPERATURE, _OUTSIDE_BOUNDS, _UNDER_VOLTAGE = 35, 38, 39, 40
_LIMITED_BY_HEAT, _LIMITED_BY_TORQUE, _LIMITED_BY_BOUNDS = 100, 102, 103
_DERATED_TORQUE = 0.2
_STORED_BY_MISHAP: dict[Mishap, dict[str, float]] = {
    Mishap.DEFAULT_BOUNDS: {'servopos.position_min': -0.01, 'servopos.position_max': 0.01},
    Mishap.HOLDING_TIMEOUT: {'servo.timeout_mode': int(Mode.POSITION)},
}


class VirtualMoteus(VirtualServo):
    """`encoder` gives the shaft that an auxiliary slot reads, if any."""

    def __init__(self, servo_id: int, mishaps: Collection[Mishap], encoder: Callable[[int], Reading | None]) -> None:
        super().__init__(servo_id, mishaps)
        self.console = MoteusConsole()
        self._encoder = encoder
        self._unplayed = dict(_STORED_BY_MISHAP)
        self._packet = 0
        self.boot()

    @property
    def armed(self) -> bool:
        return self.mode in (Mode.POSITION, Mode.CURRENT)

    def boot(self) -> None:
        self.console.boot()
        self.mode: int = Mode.STOPPED
        self.code = 0
        self.torque = 0.0
        self._command = Command()
        self._written = Command()
        self._origin: float = round(self.shaft.position / math.tau)
        self._home_state = 1
        self._uptime = 0.0
        self._calibrated_at = 0.0
        self._seconds_left = math.nan
        self._target = math.nan

    def lose_counts(self) -> None:
        self._origin += _SLIPPED_TURNS
        self._fault(_ENCODER_FAULT)

    def hear(self, frame: CanFrame) -> CanFrame | None:
        source, destination = divmod(frame.identifier, 256)
        if destination not in (self.id, _BROADCAST) or source > 0xFF:
            return None
        reply = b''
        commanded = False
        for part in multiplex.subframes(frame.data):
            if isinstance(part, Write):
                error = self._write(part)
                commanded |= part.register == _MODE and not error
                reply += error
            elif isinstance(part, Console):
                self.console.hear(part.said)
                reply += self._console_reply(part) if source & 0x80 else b''
            else:
                reply += (values := self._read(part))
                if values[0] == Opcode.READ_ERROR:
                    break
        if commanded:  # Only now, so a reply shows the state before its own frame.
            self._obey(self._written)
        return CanFrame(self.id << 8 | source & 0x7F, reply[:64]) if source & 0x80 else None

    def run(self, seconds: float) -> None:
        if self.mishaps:
            self._play_mishaps()
        if self.mode == Mode.CALIBRATING and self._uptime >= self._calibrated_at:
            self._enter(self._command.mode)
        if self.mode == Mode.POSITION and self._seconds_left <= 1e-9:
            self.mode = Mode.TIMEOUT
        if self.mode != Mode.FAULT:
            self.code = 0
        self.torque = self._bounded(self._wanted_torque(seconds)) if self.mode > Mode.CALIBRATING else 0.0
        self._seconds_left -= seconds
        self._uptime += seconds

    @property
    def _position(self) -> float:
        return self.shaft.position / math.tau - self._origin

    def _play_mishaps(self) -> None:
        for mishap in self._unplayed.keys() & self.mishaps:
            self.console.store(self._unplayed.pop(mishap))
        if Mishap.OVERHEAT in self.mishaps:
            self._fault(_OVER_TEMPERATURE)
        if Mishap.LOW_VOLTAGE in self.mishaps:
            self._fault(_UNDER_VOLTAGE)

    def _fault(self, code: int) -> None:
        """A servo that is stopped does not look for faults."""
        if self.mode not in (Mode.STOPPED, Mode.FAULT):
            self.mode = Mode.FAULT
            self.code = code

    def _obey(self, command: Command) -> None:
        if command.mode in _MODES_OF_ITS_OWN:
            return
        self._command = command
        self._seconds_left = command.timeout or self.console.settings['servo.default_timeout_s']
        if not math.isnan(command.position):
            self._target = command.position
        if command.mode == Mode.STOPPED:
            self.mode = Mode.STOPPED
        elif self.mode == Mode.STOPPED:
            self.mode = Mode.CALIBRATING
            self._calibrated_at = self._uptime + _CALIBRATING_SECONDS
        elif self.mode not in (Mode.FAULT, Mode.CALIBRATING, Mode.TIMEOUT, command.mode):
            self._enter(command.mode)

    def _enter(self, mode: int) -> None:
        self.mode = mode
        self._target = self._position if math.isnan(self._command.position) else self._command.position
        if mode == Mode.POSITION and self._beyond_bounds():
            self._fault(_OUTSIDE_BOUNDS)

    def _beyond_bounds(self) -> float:
        """In turns, with the sign of the side. A bound of NaN is none."""
        if self._command.ignore_bounds:
            return 0.0
        above = self._position - self.console.settings['servopos.position_max']
        below = self._position - self.console.settings['servopos.position_min']
        return above if above > 0 else below if below < 0 else 0.0

    def _wanted_torque(self, seconds: float) -> float:
        settings = self.console.settings
        command = self._command
        mode = self.mode
        if mode == Mode.TIMEOUT:
            mode = int(settings['servo.timeout_mode'])
            command = Command(kd_scale=command.kd_scale if mode == Mode.ZERO_VELOCITY else 1.0)
        if mode == Mode.ZERO_VELOCITY:
            command = Command(
                kp_scale=0.0, kd_scale=command.kd_scale, max_torque=settings['servo.timeout_max_torque_Nm']
            )
        speed = self.shaft.speed / math.tau
        if mode == Mode.CURRENT:
            return _TORQUE_PER_AMP * command.current
        if mode == Mode.BRAKE:
            return -_BRAKING_TORQUE * speed
        if mode not in (Mode.POSITION, Mode.ZERO_VELOCITY):
            return 0.0
        velocity = 0.0 if math.isnan(command.velocity) else command.velocity
        self._target += velocity * seconds
        torque = (
            command.feedforward
            + settings['servo.pid_position.kp'] * command.kp_scale * (self._target - self._position)
            + settings['servo.pid_position.kd'] * command.kd_scale * (velocity - speed)
        )
        if abs(torque) > command.max_torque:
            self.code = _LIMITED_BY_TORQUE
            return math.copysign(command.max_torque, torque)
        return torque

    def _bounded(self, torque: float) -> float:
        if not math.isfinite(torque):
            return 0.0
        if Mishap.DERATING in self.mishaps and abs(torque) > _DERATED_TORQUE:
            self.code = _LIMITED_BY_HEAT
            torque = math.copysign(_DERATED_TORQUE, torque)
        beyond = self._beyond_bounds()
        if beyond * torque <= 0:
            return torque
        self.code = _LIMITED_BY_BOUNDS
        fading = max(self.console.settings['servo.position_derate'], 1e-9)
        return torque * max(1 - abs(beyond) / fading, 0.0)

    def _write(self, write: Write) -> bytes:
        """Returns the error, if there is one."""
        if write.register == _MODE and write.number in _MODES:
            self._written = Command(int(write.number))
        elif write.register in _COMMAND_REGISTERS:
            name, scale = _COMMAND_REGISTERS[write.register]
            self._written = self._written._replace(**{name: multiplex.value_of(write, scale)})  # type: ignore[arg-type]
        elif write.register == _SET_POSITION and math.isfinite(turns := multiplex.value_of(write, _TURNS)):
            self._origin += self._position - turns
            self._home_state = 2
        elif write.register != _MODE and self._register(write.register):
            return multiplex.error_subframe(Opcode.WRITE_ERROR, write.register, _READ_ONLY)
        elif write.register != _D_CURRENT:
            return multiplex.error_subframe(Opcode.WRITE_ERROR, write.register)
        return b''

    def _read(self, read: Read) -> bytes:
        reply = read.header
        for register in read.registers:
            found = self._register(register)
            if found is None or (register == _VERSION and read.kind != multiplex.INT32):
                return multiplex.error_subframe(Opcode.READ_ERROR, register)
            reply += multiplex.packed(found[0], read.kind, found[1])
        return reply

    def _register(self, register: int) -> tuple[float, Scale | None] | None:
        match register:
            case 0x00:
                return self.mode, None
            case 0x01:
                return math.floor(self._position * 2**16) / 2**16, _TURNS
            case 0x02:
                return self.shaft.speed / math.tau, _SPEED
            case 0x03:
                return self.torque, _TORQUE
            case 0x0C:
                return self._home_state, None
            case 0x0D:
                return 3.5 if Mishap.LOW_VOLTAGE in self.mishaps else 24.0, (0.5, 0.1, 0.001)
            case 0x0E:
                return 80.0 if Mishap.OVERHEAT in self.mishaps else 25.0, _TENTHS
            case 0x0F:
                return self.code, None
            case 0x58:
                return sum(0b11 << 2 * slot for slot in range(3) if self._shaft_in(slot)), None
            case 0x70:
                return math.floor(self._uptime * 1000 + 1e-6), None
            case 0x102:
                return 4 if Mishap.WRONG_VERSION in self.mishaps else 5, None
        if register in _ENCODER_REGISTERS:
            slot, is_speed = divmod(register - _ENCODER_REGISTERS.start, 2)
            position, speed = self._shaft_in(slot) or (0.0, 0.0)
            return (speed / math.tau, _SPEED) if is_speed else (round(position / math.tau * 2**14) / 2**14 % 1, _TURNS)
        if register in _COMMAND_REGISTERS:
            name, scale = _COMMAND_REGISTERS[register]
            return getattr(self._written, name), scale
        return None

    def _shaft_in(self, slot: int) -> Reading | None:
        return self._encoder(slot) or (self.shaft if slot == 0 else None)

    def _console_reply(self, poll: Console) -> bytes:
        text = self.console.speak(min(poll.wanted, _CONSOLE_BYTES))
        if not poll.numbered:
            return bytes([Opcode.FROM_CONSOLE, 1, len(text)]) + text
        self._packet = (self._packet + 1) % 256
        return bytes([Opcode.FROM_CONSOLE_NUMBERED, 1, self._packet, len(text)]) + text
