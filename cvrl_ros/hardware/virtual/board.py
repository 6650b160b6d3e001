"""A board, its motor and its rig, with no I/O and no clock of their own."""

from collections import deque

from cvrl_ros.hardware.arduino import protocol
from cvrl_ros.hardware.arduino.protocol import Switch
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.hardware.virtual.board_logic import ALL_LOW, BoardLogic
from cvrl_ros.hardware.virtual.device import VirtualDevice
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.hardware.virtual.motor_driver import MotorDriver
from cvrl_ros.hardware.virtual.rig import Hand, VirtualRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.schema import Rig

_BOOTLOADER_US = 200_000


class VirtualBoard(VirtualDevice):
    def _build(self, rig: Rig, seed: int) -> None:
        self.units = BoardUnits(rig)
        self._hand = Hand(rig, seed) if isinstance(rig, CartPoleRig) else None
        # Just beyond the hard limit, where a builder should put them.
        self._track_end = 1.05 * (rig.joint_list[0].hard_limit.position or float('inf')) if self._hand else float('inf')
        self._motor_driver = MotorDriver(rig)
        self._all_low = [ALL_LOW] * (1 + self._delay_steps)
        self._delayed_pins = deque(self._all_low, maxlen=len(self._all_low))
        self._counts, self._logic = [0] * len(rig.joint_names), BoardLogic(self._random.getrandbits(16))
        self._boots_at_us = 0

    @property
    def armed(self) -> bool:
        return self._logic.armed

    @property
    def enabled(self) -> bool:
        return self._logic.enabled

    def reset(self) -> None:
        """The rig moves on meanwhile."""
        self._logic, self._boots_at_us = BoardLogic(self._logic.boot_id + 1), self.time_us + _BOOTLOADER_US

    def _start_mishaps(self) -> None:
        super()._start_mishaps()
        # A hang ends in the watchdog's reset, and then in a bootloader that loops.
        if self._happens(Mishap.REBOOT) or self.mishaps & {Mishap.HANG, Mishap.UNPLUG}:
            self.reset()

    def _run_firmware(self, received: bytes) -> bytes:
        positions = self.rig.positions.tolist()
        for joint, (position, size) in enumerate(zip(positions, self.units.count_sizes, strict=True)):
            if not self._is_frozen(joint):
                self._counts[joint] = round(position / size)
        if self.time_us < self._boots_at_us:
            return b'\xf8\x80\x00\xfe' if self.time_us + self.step_us >= self._boots_at_us else b''
        switches = Switch.EMERGENCY_STOP if Mishap.EMERGENCY_STOP in self.mishaps else Switch.NONE
        if Mishap.END_SWITCH in self.mishaps or abs(positions[0]) > self._track_end:
            switches |= Switch.END_A if positions[0] > 0 else Switch.END_B
        uptime_us = self.time_us - self._boots_at_us
        lost_counts = bool(self.mishaps) and self._happens(Mishap.LOST_COUNTS)
        return self._logic.step(received, uptime_us, self._counts, switches, lost_counts)

    def _move(self) -> None:
        armed = self._logic.armed
        if armed:
            self._delayed_pins.append(self._logic.pins)
        else:
            self._delayed_pins.extend(self._all_low)
        wiring = -1 if Mishap.REVERSED_MOTOR in self.mishaps else 1
        speed = wiring * self.rig.velocities.item(self._driven)
        self.effort = wiring * self._motor_driver.effort(self._delayed_pins[0], speed) + 0.0
        zeroed = self._logic.settings.limit > 0
        if self._hand and isinstance(self.rig, VirtualRig):
            held = self._hand.move(self.rig, self.step_us * 1e-6, zeroed=zeroed, armed=armed)
            if held:
                return
        self.rig.advance(self.effort)

    def _damage(self, sent: bytes) -> bytes:
        if Mishap.WRONG_BAUD in self.mishaps:
            return self._random.randbytes(len(sent))
        if Mishap.WRONG_VERSION in self.mishaps:
            return protocol.frame(bytes([protocol.VERSION + 1, 0x82]))
        return super()._damage(sent)
