"""What a plant shows to the live view."""

import math
from enum import StrEnum, auto

from cvrl_ros.control.motor_heat import MotorHeat
from cvrl_ros.control.plant import Frame
from cvrl_ros.rigs.loading import describe_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.system.telemetry import TelemetryWriter

TIME, EFFORT, HEAT, FIRST_POSITION = range(4)
"""The columns of a row. The velocities follow the positions."""
SECONDS_BETWEEN_ROWS = 0.009
_SECONDS_BETWEEN_FAST_ROWS = 0.039


class Pace(StrEnum):
    CLOCK = auto()
    FAST = auto()
    """Quicker than the clock, so a viewer shows stretches of it."""
    FILMS = auto()
    """Attempts of a policy that is being trained."""


class PlantTelemetry(TelemetryWriter):
    """`port` is a real rig's, or a bridge's topic. Without the gate's `heat`, it makes an estimate for show."""

    def __init__(
        self, rig: Rig, pace: Pace = Pace.CLOCK, *, port: str = '', namespace: str = '', heat: MotorHeat | None = None
    ) -> None:
        super().__init__('plant', namespace, rig=describe_rig(rig), pace=pace, port=port)
        self._own_heat = MotorHeat(rig) if rig.hardware and not heat else None
        self._heat = heat or self._own_heat
        self._spacing = _SECONDS_BETWEEN_FAST_ROWS if pace is Pace.FAST else SECONDS_BETWEEN_ROWS
        self._due = -math.inf
        self._told = '', ''

    def show_frame(self, frame: Frame) -> None:
        seconds = frame.time_ns * 1e-9
        if self._due - self._spacing <= seconds < self._due:
            return
        self._due = seconds + self._spacing
        if self._own_heat:
            self._own_heat.watch(frame)
        heat = self._heat.share if self._heat else math.nan
        self.append([seconds, frame.effort, heat, *frame.positions, *frame.velocities])

    def show_state(self, state: str, fault: str) -> None:
        if (state, fault) != self._told:
            self._told = state, fault
            self.tell(state=state, fault=fault)
