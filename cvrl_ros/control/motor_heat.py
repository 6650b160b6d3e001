"""An estimate of the winding's heat, from the efforts."""

import math

from cvrl_ros.control.plant import Frame
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.servos import ServoMotor


class MotorHeat:
    def __init__(self, rig: Rig) -> None:
        assert rig.hardware
        self._motor = rig.hardware.motor
        self._effort_per_amp = self._motor.effort_per_amp(rig.joint_list[rig.driven_index])
        self._time_ns: int | None = None
        self._squared_current = 0.0
        self.mean_squared_current = 0.0
        """In A², over the winding's thermal time constant."""

    @property
    def overheating(self) -> bool:
        """Whether it is hotter than its rated current would ever make it, and is still being heated beyond that."""
        return min(self.mean_squared_current, self._squared_current) > self._motor.rated_current**2

    @property
    def rating_keys(self) -> str:
        if isinstance(self._motor, ServoMotor):
            return 'hardware.motor.rated_torque'
        return 'hardware.motor.rated_current, torque_constant and gear_ratio'

    @property
    def share(self) -> float:
        """Of the heat at which it trips."""
        return self.mean_squared_current / self._motor.rated_current**2

    def watch(self, frame: Frame) -> None:
        seconds = 0.0 if self._time_ns is None else (frame.time_ns - self._time_ns) * 1e-9
        self._time_ns = frame.time_ns
        self._squared_current = (frame.effort / self._effort_per_amp) ** 2
        self._approach(self._squared_current, seconds)

    def cool(self, seconds: float) -> None:
        self._approach(0.0, seconds)

    def _approach(self, squared_current: float, seconds: float) -> None:
        share = -math.expm1(-seconds / self._motor.heating_time)
        self.mean_squared_current += share * (squared_current - self.mean_squared_current)
