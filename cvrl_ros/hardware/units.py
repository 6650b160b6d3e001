"""Between a rig's SI units and a board's counts and duties, for the driver and the virtual board alike."""

import math

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.protocol import FULL_DUTY, MAX_PERIOD_US, MIN_PERIOD_US, Settings
from cvrl_ros.rigs.schema import Rig


class BoardUnits:
    """Raises `BadInput` if a board cannot serve the rig."""

    def __init__(self, rig: Rig) -> None:
        if rig.hardware is None:
            raise BadInput(
                f'rig `{rig.name}`: hardware: is missing, and a port needs the motor that it describes. '
                'Copy that section from config/acrobot_template.yaml.'
            )
        self.hardware, self._motor = rig.hardware, rig.hardware.motor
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

        motor, driven = self._motor, rig.joint_list[rig.driven_joint]
        per_amp = motor.effort_per_amp(driven)
        if motor.supply_voltage and motor.resistance:
            self._full_effort = per_amp * motor.supply_voltage / motor.resistance
            self._back_emf = per_amp / motor.supply_voltage  # share of the supply for each unit of speed
        else:
            self._full_effort, self._back_emf = per_amp * (motor.full_scale_current or 0), 0.0
        if rig.max_effort > self._full_effort * (1 + 1e-9):
            raise BadInput(
                f'rig `{rig.name}`: efforts: hardware.motor gives at most {self._full_effort:.3g}, '
                f'not {rig.max_effort:g}. Lower the efforts, or check its torque_constant and gear_ratio.'
            )
        top_speed = driven.hard_limit.speed or 1e9
        limit = abs(self.duty(rig.max_effort, top_speed))
        self.settings = Settings(period_us, len(self.count_sizes), rig.hardware.end_switches, limit)

    def duty(self, effort: float, speed: float) -> int:
        """Rounds towards zero, so that it never asks for more than `effort` at rest."""
        share = effort / self._full_effort + self._back_emf * speed
        size = min(self._motor.dead_band + (1 - self._motor.dead_band) * abs(share), 1) if share else 0
        return self._motor.sign * int(math.copysign(size * FULL_DUTY + 1e-6, share))

    def effort(self, duty: int, speed: float) -> float:
        """What an enabled driver gives."""
        size = max(abs(duty) / FULL_DUTY - self._motor.dead_band, 0) / (1 - self._motor.dead_band)
        return (math.copysign(size, self._motor.sign * duty) - self._back_emf * speed) * self._full_effort + 0.0
