"""Our Arduino board as a Drive."""

import math
from dataclasses import replace

from cvrl_ros.control.plant import Frame
from cvrl_ros.hardware.arduino.bridges import check_bridge
from cvrl_ros.hardware.arduino.link import BoardLink
from cvrl_ros.hardware.arduino.protocol import BAUD, FULL_DUTY, VERSION
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.hardware.drive import Drive, Sample, Scales
from cvrl_ros.hardware.port import Clock, Line
from cvrl_ros.rigs.schema import Rig

# In rad/s or m/s. A true overspeed must reach the gate, so this only catches what no rig can do.
_IMPOSSIBLE_SPEED = 300.0


class ArduinoDrive(Drive):
    baud_rate = BAUD
    protocol_version = VERSION
    greeting = f'Found the board. It speaks protocol version {VERSION}.'

    def __init__(self, rig: Rig, line: Line, clock: Clock) -> None:
        from cvrl_ros.hardware.arduino.headroom import Headroom  # loads numba, which `check_rig` must not

        self._units = units = BoardUnits(rig)
        self._driven = rig.driven_index
        self.frames_per_period = units.frames_per_period
        self.resolutions = self.scales(rig).resolutions
        motor, settings = units.motor, units.settings
        self.effort_per_duty = motor.sign * units.full_effort / ((1 - motor.dead_band) * FULL_DUTY)
        self.dead_effort = settings.dead_band * abs(self.effort_per_duty)
        self.drag = units.drag
        self._gentle_settings = replace(settings, limit=settings.limit + settings.dead_band, dead_band=0, back_emf=0)
        self._gentle_duty_per_effort = motor.sign * self._gentle_settings.limit / rig.max_effort
        self._gently = False
        top_rates = [
            max(_IMPOSSIBLE_SPEED, 3 * (joint.hard_limit.speed or 0)) / size
            for joint, size in zip(rig.joint_list, self.resolutions, strict=True)
        ]
        self._link = BoardLink(line, clock, settings, top_rates)
        self._headroom = Headroom(rig, units)

    @staticmethod
    def check_rig(rig: Rig) -> None:
        check_bridge(rig, BoardUnits(rig))

    @staticmethod
    def scales(rig: Rig) -> Scales:
        units = BoardUnits(rig)
        return Scales([abs(size) for size in units.count_sizes], units.full_effort, units.drag)

    @property
    def trouble(self) -> str:
        return self._link.trouble

    @property
    def open_switch(self) -> str:
        return self._link.open_switch

    @property
    def zeroed(self) -> bool:
        return self._link.zeroed

    @property
    def zero_lost_by(self) -> str:
        return self._link.zero_lost_by

    @property
    def live(self) -> bool:
        return self._link.armed

    @property
    def off(self) -> bool:
        return not (self._link.state and self._link.state.armed)

    def poll(self) -> Sample | None:
        sample = self._link.poll()
        if sample is None:
            return None
        sizes = self._units.count_sizes
        travels = [count * size for count, size in zip(self._link.counts, sizes, strict=True)]
        speeds = [step * size / sample.seconds for step, size in zip(sample.steps, sizes, strict=True)]
        duty = sample.duty if self.live else 0
        effort = self._units.effort(duty, speeds[self._driven]) if self.live else 0.0
        return Sample(sample.time_ns, travels, speeds, effort, duty * self.effort_per_duty, sample.periods - 1)

    def watch(self, frame: Frame) -> None:
        self._headroom.watch(frame)

    def seconds_until_sample(self) -> float:
        return self._link.seconds_until_state()

    def accept_zero(self) -> None:
        self._link.accept_zero()

    def arm(self, *, gently: bool = False) -> None:
        self._gently = gently
        self._link.arm(self._gentle_settings if gently else None)

    def disarm(self) -> None:
        self._link.disarm()

    def output(self, effort: float) -> None:
        if self._gently and effort:
            # Never rounded away: the smallest pulses are what shows a wrong kind of bridge.
            duty = effort * self._gentle_duty_per_effort
            self._link.output(int(math.copysign(max(abs(duty), 1), duty)))
        else:
            self._link.output(self._units.duty(self._headroom.limit(effort)))

    def health(self) -> dict[str, int]:
        return self._link.health()

    def close(self) -> None:
        self._link.close()
