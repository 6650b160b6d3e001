"""Between a rig's SI units and a board's counts and duties, for the driver and the virtual board alike."""

import math

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.arduino.protocol import BACK_EMF_BITS, FULL_DUTY, MAX_PERIOD_US, MIN_PERIOD_US, Settings
from cvrl_ros.rigs.hardware import Bridge, Motor
from cvrl_ros.rigs.schema import Rig


class BoardUnits:
    """Raises `BadInput` if a board cannot serve the rig."""

    def __init__(self, rig: Rig) -> None:
        if rig.hardware is None:
            raise BadInput(
                f'rig `{rig.name}`: hardware: is missing, and a port needs the motor that it describes. '
                f'Copy that section from config/{rig.kind}_template.yaml.'
            )
        assert isinstance(rig.hardware.motor, Motor)
        self.motor = rig.hardware.motor
        self.count_sizes = []
        """Each joint's signed motion for one count."""
        for name, joint in zip(rig.joint_names, rig.joint_list, strict=True):
            if not (counts := joint.encoder.counts_per_turn or rig.hardware.counts_per_turn):
                raise BadInput(f'rig `{rig.name}`: joints.{name}.encoder.counts_per_turn: a board needs it; add it')
            self.count_sizes.append(joint.encoder.sign * joint.travel_per_turn / (counts * joint.encoder.gear_ratio))

        self.frames_per_period = max(rig.timing.frames_per_period, math.ceil(round(rig.period * 1e6) / MAX_PERIOD_US))
        period_us = round(rig.period * 1e6 / self.frames_per_period)
        if period_us < MIN_PERIOD_US:
            raise BadInput(f'rig `{rig.name}`: timing.encoder_rate: a board sends at most {1e6 / MIN_PERIOD_US:g} Hz')

        motor, driven = self.motor, rig.joint_list[rig.driven_index]
        per_amp = motor.effort_per_amp(driven)
        if motor.supply_voltage and motor.resistance:
            self.full_effort = per_amp * motor.supply_voltage / motor.resistance
            self._back_emf = per_amp / motor.supply_voltage  # share of the supply for each unit of speed
        else:
            self.full_effort, self._back_emf = per_amp * (motor.full_scale_current or 0), 0.0
        if rig.max_effort > self.full_effort * (1 + 1e-9):
            raise BadInput(
                f'rig `{rig.name}`: efforts: hardware.motor gives at most {self.full_effort:.3g}, '
                f'not {rig.max_effort:g}. Lower the efforts, which are in N·m or N and not mN·m or mN, '
                'or check its torque_constant and gear_ratio.'
            )
        self._duty_per_share = motor.sign * (1 - motor.dead_band) * FULL_DUTY
        count_speed = self.count_sizes[rig.driven_index] / (period_us * 1e-6)
        self.settings = Settings(
            period_us,
            len(self.count_sizes),
            rig.hardware.end_switches,
            limit=abs(self.duty(rig.max_effort)),
            dead_band=_whole(motor.dead_band * FULL_DUTY),
            driven_encoder=rig.driven_index,
            back_emf=round(self._back_emf * count_speed * self._duty_per_share * 2**BACK_EMF_BITS),
            two_inputs=motor.bridge is Bridge.TWO_INPUTS,
        )

    @property
    def drag(self) -> float:
        """The effort that back-EMF takes away for each unit of speed, while a plain bridge is on."""
        return self._back_emf * self.full_effort

    def duty(self, effort: float) -> int:
        """What to ask of the board, which adds the dead band and the back-EMF."""
        return _whole(effort / self.full_effort * self._duty_per_share)

    def effort(self, duty: int, speed: float) -> float:
        """What a State's duty gives, if the rig file is true. At 0 the motor coasts, if its bridge has an enable."""
        if not duty and self.motor.bridge is not Bridge.NO_ENABLE:
            return 0.0
        size = max(abs(duty) / FULL_DUTY - self.motor.dead_band, 0) / (1 - self.motor.dead_band)
        return (math.copysign(size, self.motor.sign * duty) - self._back_emf * speed) * self.full_effort + 0.0


def _whole(duty: float) -> int:
    """Towards zero, so that the motor never gets more than was meant."""
    return int(duty + math.copysign(1e-6, duty))
