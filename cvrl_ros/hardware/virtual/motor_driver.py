"""What a motor driver and its motor make of the levels on a board's pins."""

import math

from cvrl_ros.hardware.arduino.protocol import FULL_DUTY
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.hardware.virtual.board_logic import Pins
from cvrl_ros.rigs.hardware import Bridge
from cvrl_ros.rigs.schema import Rig

# A PWM period of 62.5 µs over a winding's L/R. Rig files give no inductance; small brushed motors have about 0.5 ms.
_PERIOD_OVER_TIME_CONSTANT = 0.125


class MotorDriver:
    """Knows only the true rig, and nothing of what the host has told the board."""

    def __init__(self, rig: Rig) -> None:
        units = BoardUnits(rig)
        motor = units.motor
        self._full_effort = motor.sign * units.full_effort
        self._back_emf = units.drag / self._full_effort  # share of the supply for each unit of speed
        self._dead_band = motor.dead_band
        self._two_inputs = motor.bridge is Bridge.TWO_INPUTS
        self._always_enabled = motor.bridge is Bridge.NO_ENABLE
        self._coasts_between_pulses = motor.bridge is Bridge.PWM_ON_ENABLE

    def effort(self, pins: Pins, speed: float) -> float:
        """The mean over a PWM period, at the driven joint."""
        if not (pins.enable or self._always_enabled):
            return 0.0
        sign = -1 if pins.direction else 1
        # Two inputs each set one of the motor's terminals, so it has a voltage only while they differ.
        duty = FULL_DUTY - pins.pwm if self._two_inputs and pins.direction else pins.pwm
        share = max(duty / FULL_DUTY - self._dead_band, 0) / (1 - self._dead_band)
        back_emf = sign * self._back_emf * speed
        current = _coasting_current(share, back_emf) if self._coasts_between_pulses else share - back_emf
        return sign * current * self._full_effort + 0.0


def _coasting_current(share: float, back_emf: float) -> float:
    """As a share of the stall current. Between pulses it flows back into the supply, through diodes, until it ends."""
    if back_emf >= 1:
        return 1 - back_emf
    falling = 1 - share
    if back_emf > -1:
        peak = (1 - back_emf) * -math.expm1(-share * _PERIOD_OVER_TIME_CONSTANT)
        falling = min(falling, math.log1p(peak / (1 + back_emf)) / _PERIOD_OVER_TIME_CONSTANT)
    return (1 - back_emf) * share - (1 + back_emf) * falling
