"""What a rig file says about the board and the motor's driver. Simulated plants ignore it."""

import math
from enum import StrEnum, auto
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cvrl_ros.rigs.joints import Joint, Positive, Sign, at_most
from cvrl_ros.rigs.servos import Servo, ServoMotor
from cvrl_ros.storage.validation import Schema

DRIVES = {
    'arduino': 'cvrl_ros.hardware.arduino.drive:ArduinoDrive',
    'moteus': 'cvrl_ros.hardware.servos.moteus_drive:MoteusDrive',
    'cubemars': 'cvrl_ros.hardware.servos.cubemars_drive:CubeMarsDrive',
}
"""By the name that `hardware.drive` gives them."""
_KEYS_OF_MODE = {'current': ('full_scale_current',), 'pwm': ('supply_voltage', 'resistance')}


class Bridge(StrEnum):
    """How a driver reads the board's three motor pins. docs/firmware.md has the wiring."""

    DIRECTION_PWM = auto()
    """Direction, PWM and enable. It shorts the motor between pulses."""
    TWO_INPUTS = auto()
    """An input for each of the motor's terminals, and an enable."""
    NO_ENABLE = auto()
    """Direction and PWM only, so it brakes at zero effort and while it is off."""
    PWM_ON_ENABLE = auto()
    """It coasts between pulses. The virtual board plays it, but no driver can set its torque."""


class Motor(Schema):
    """A brushed one, behind our board."""

    has_dead_band: ClassVar[bool] = True

    mode: Literal['current', 'pwm']
    """Whether the duty is a driver's current setpoint, or a plain bridge's share of the supply voltage."""
    bridge: Bridge = Bridge.DIRECTION_PWM
    sign: Sign = 1
    torque_constant: Positive
    """N·m/A, which is also the back-EMF in V·s/rad."""
    gear_ratio: Positive = 1.0
    """Motor turns for each turn of the joint, or of the cart's pulley."""
    full_scale_current: Positive | None = None
    supply_voltage: Positive | None = None
    resistance: Positive | None = None
    dead_band: Annotated[float, Field(ge=0), at_most(0.5, 'a share of 1, not percent')] = 0.0
    """The share of full duty below which the driver gives nothing."""
    rated_current: Positive
    """What the motor can carry for ever."""
    heating_time: Positive = 10.0
    """The winding's thermal time constant."""

    def effort_per_amp(self, joint: Joint) -> float:
        return self.torque_constant * self.gear_ratio * 2 * math.pi / joint.travel_per_turn

    @model_validator(mode='after')
    def _check_mode(self) -> Self:
        for mode, keys in _KEYS_OF_MODE.items():
            for key in keys:
                if (getattr(self, key) is None) == (mode == self.mode):
                    raise ValueError(f'mode `{self.mode}` {"needs" if mode == self.mode else "takes no"} `{key}`')
        if self.mode == 'current' and self.bridge is not Bridge.DIRECTION_PWM:
            raise ValueError(f'bridge `{self.bridge}` needs mode `pwm`')
        return self


class Hardware(Schema):
    drive: str = 'arduino'
    motor: Motor | ServoMotor
    servos: dict[str, Servo] | None = None
    """By the name of the joint."""
    end_switches: bool = False
    counts_per_turn: Annotated[int, Field(ge=4, le=2**24)] | None = None
    """For encoders that are exact in simulation, since a board can only count."""
    stall_time: Annotated[float, Field(ge=0.1), at_most(10, 'seconds, not milliseconds')] = 0.5
    """How long a joint may stand still under a load that should move it."""

    @field_validator('drive')
    @classmethod
    def _check_drive(cls, name: str) -> str:
        if name not in DRIVES:
            raise ValueError(f'there is no drive `{name[:40]}`; choose one of: {", ".join(DRIVES)}')
        return name

    @field_validator('motor', mode='before')
    @classmethod
    def _choose_motor(cls, given: Any, info: ValidationInfo) -> Any:
        if 'drive' not in info.data:
            raise ValueError('its keys depend on the drive')
        return (Motor if info.data['drive'] == 'arduino' else ServoMotor).model_validate(given)

    @model_validator(mode='after')
    def _check_servos(self) -> Self:
        if isinstance(self.motor, Motor):
            if self.servos is not None:
                raise ValueError(f'drive `{self.drive}` takes no `servos`; name yours in `drive`')
            return self
        if not self.servos:
            raise ValueError(f'drive `{self.drive}` needs `servos`, as in config/acrobot_{self.drive}.yaml')
        if self.end_switches:
            raise ValueError(f'drive `{self.drive}` reads no `end_switches`')
        for name, servo in self.servos.items():
            servo.check_keys(self.drive, f'servos.{name}')
        ids = [servo.id for servo in self.servos.values() if servo.id]
        if len(set(ids)) < len(ids):
            raise ValueError('servos: give each its own `id`')
        return self
