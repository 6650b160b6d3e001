"""Ends braking that does no good, so that it cannot keep a motor on."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from cvrl_ros.control.plant import Frame, PlantFault

_LONGEST_SWING_SECONDS = 4.0  # that of a rod of 6 m
_CHECKS_A_SWING = 4
_MOST_UNWINDING_SECONDS = 30.0
# Once a gearbox holds the driven joint, only the other's bearing calms the rig, with the motor idle.
_MOST_SECONDS = 240.0
# Below this share of the largest effort a motor only damps, and the energy falls by less than the model can tell.
_IDLE_SHARE = 0.25


class BrakingWatch:
    """Compares each swing's mean energy with that of the swing before. Over a swing, the model's errors cancel."""

    def __init__(
        self,
        energy: Callable[[Any, Any], Any],
        max_effort: float,
        frame_seconds: float,
        swing_seconds: float,
        most_working_seconds: float,
        out_of_time: str,
    ) -> None:
        self._energy = energy
        self._idle_effort = _IDLE_SHARE * max_effort
        self._frame_seconds = frame_seconds
        self._swing_frames = max(round(min(swing_seconds, _LONGEST_SWING_SECONDS) / frame_seconds), _CHECKS_A_SWING)
        self._most_working_seconds = most_working_seconds
        self._out_of_time = out_of_time
        self._states = deque[list[float]](maxlen=2 * self._swing_frames)
        self.restart()

    def restart(self) -> None:
        self._states.clear()
        self.frames = 0
        self._working_frames = 0
        self._unwinding_frames = 0

    def watch(self, frame: Frame, *, unwinding: bool, absorbing: bool = False) -> None:
        """Call on each frame of braking. Unwinding a cable may have to add energy, and has only a time-out.

        So may the absorber's strokes, and it checks its own progress.
        """
        self.frames += 1
        self._working_frames += abs(frame.effort) > self._idle_effort
        self._unwinding_frames += unwinding
        if unwinding or absorbing:
            self._states.clear()
        else:
            self._states.append([*frame.positions, *frame.velocities, frame.effort])
        if (
            self.frames * self._frame_seconds > _MOST_SECONDS
            or self._working_frames * self._frame_seconds > self._most_working_seconds
            or self._unwinding_frames * self._frame_seconds > _MOST_UNWINDING_SECONDS
        ):
            raise PlantFault(self._out_of_time)
        if len(self._states) == self._states.maxlen:
            self._require_progress()
            for _ in range(self._swing_frames // _CHECKS_A_SWING):
                self._states.popleft()

    def _require_progress(self) -> None:
        states = np.array(self._states)
        before, since = self._energy(*np.hsplit(states[:, :-1], 2)).reshape(2, -1).mean(axis=1)
        if since >= before and np.abs(states[self._swing_frames :, -1]).mean() > self._idle_effort:
            raise PlantFault(
                'braking is not taking energy out. Unless somebody is pushing the rig, look at hardware.motor.sign '
                "and torque_constant, each encoder's sign, and timing.delay"
            )
