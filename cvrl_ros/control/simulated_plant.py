"""One simulated rig as a Plant."""

import time

from cvrl_ros.control.plant import Frame, Plant
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.simulation import lanes
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.simulation.pushing import PUSH_SECONDS, push_effort


class SimulatedPlant(Plant):
    """Its brake is ideal and its way back to the start is instant, so no time is spent between episodes."""

    def __init__(self, rig: Rig, seed: int, purpose: Purpose, *, realtime: bool) -> None:
        self.frames_per_period = rig.timing.frames_per_period
        self._simulation = lanes.Simulation(rig, purpose)
        self._arrays = self._simulation.models, self._simulation.blocks
        self._reading = self._simulation.readings[0]
        self._seed, self._realtime, self._joints = seed, realtime, len(rig.joint_names)
        self._period_ns = round(rig.period * 1e9)
        self._frames = self._phase = 0
        self._effort, self._held = 0.0, True
        self._compile()
        self._epoch_ns, self._started = time.time_ns(), time.monotonic()

    def read(self) -> Frame | None:
        if self.seconds_until_frame() > 0:
            return None
        if self.telemetry and (direction := self.telemetry.take_push()) and not self._held:
            self._push(direction)
        if not self._held:
            lanes.advance_frames(*self._arrays, 1, self._phase, 1)
        self._frames, self._phase = self._frames + 1, self._phase + 1
        reading, joints = self._reading.tolist(), self._joints
        time_ns = self._epoch_ns + self._frames * self._period_ns // self.frames_per_period
        # Before the delay, as a driver knows it, so that identification can find the delay in either's log.
        effort = 0.0 if self._held else self._effort
        return Frame(time_ns, reading[:joints], reading[joints : 2 * joints], effort)

    def seconds_until_frame(self) -> float:
        if not self._realtime:
            return 0.0
        due = (self._frames + 1) * self._period_ns / self.frames_per_period * 1e-9
        return self._started + due - time.monotonic()

    def mark_sample(self) -> None:
        self._phase = 0
        lanes.begin_period(self._simulation.blocks, 0)

    def zero(self) -> None:
        """Simulated encoders are always zeroed."""

    def enable(self) -> None:
        """A simulated motor is always available."""

    def disable(self) -> None:
        self._effort = 0.0
        lanes.switch_off(self._simulation.blocks, 0)

    def apply(self, effort: float) -> None:
        if effort != self._effort:
            self._effort = effort
            lanes.set_command(self._simulation.blocks, 0, effort)

    def brake(self, frame: Frame) -> float:
        self._held = True
        return 0.0

    def prepare(self, episode: int) -> None:
        lanes.start_episode(*self._arrays, 0, self._seed, self._simulation.purpose, episode)
        self._effort, self._held = 0.0, True

    def ready(self, frame: Frame) -> bool:
        return True

    def release(self) -> None:
        self._held = False

    def health(self) -> dict[str, int]:
        return super().health() | {'pushes': self.pushes}

    def _push(self, direction: float) -> None:
        rig, blocks = self._simulation.rig, self._simulation.blocks
        positions = blocks['position'][0, : self._joints, 0]
        impulse = direction * push_effort(rig) * PUSH_SECONDS
        blocks['velocity'][0, : self._joints, 0] += rig.mechanics.speeds_from_impulse(positions, impulse)
        self.pushes += 1

    def _compile(self) -> None:
        """Call each kernel once, so that none is compiled or loaded while the clock runs."""
        self.prepare(0)
        self.mark_sample()
        self.apply(1.0)
        lanes.advance_frames(*self._arrays, 1, 0, 1)
        self.disable()
        self.prepare(0)
