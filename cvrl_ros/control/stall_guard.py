"""The gate's check for a stalled motor or a frozen encoder."""

import math
from dataclasses import dataclass

from cvrl_ros.control.motion_fit import ZERO_ERROR
from cvrl_ros.control.plant import Frame, PlantFault
from cvrl_ros.rigs.schema import Rig

# A shorter push, such as a balancing cart's chatter, need not move a joint by a count.
_SHORTEST_PUSH_SECONDS = 0.08
_MODEL_ERROR = 0.3
_STICKING_MARGIN = 2.0  # A joint creeps by a count long before it slips, so what was seen to hold it is too low.


@dataclass
class _Standstill:
    position: float = math.inf
    direction: int = 0
    push_seconds: float = 0.0
    loaded_seconds: float = 0.0


class StallGuard:
    """A healthy Acrobot can stand still under full torque, held by gravity. Only an unexplained standstill trips."""

    def __init__(self, rig: Rig) -> None:
        assert rig.hardware
        self._rig, self._mechanics = rig, rig.mechanics
        self._stall_seconds = rig.hardware.stall_time
        self._other_suspect = ' and hardware.motor.dead_band' if rig.hardware.motor.has_dead_band else ''
        self._least_effort = 0.05 * rig.max_effort
        self._play = [max(2.5 * joint.resolution, 1e-3) for joint in rig.joint_list]
        tilted = self._mechanics.gravity_torques([angle + ZERO_ERROR for angle in self._mechanics.rest_pose])
        self._holding = []
        for joint, weight, tilt in zip(rig.joint_list, self._mechanics.weights, tilted, strict=True):
            friction = (1 + _MODEL_ERROR) * joint.coulomb_friction
            # A zero that is out shows gravity where there is none, and friction may have put it out.
            self._holding.append(friction + max(friction, abs(float(tilt))) + 0.05 * (weight or rig.max_effort))
        self.forget_standstills()

    def forget_standstills(self) -> None:
        self._standstills = [_Standstill() for _ in self._holding]
        self._time_ns: int | None = None

    def check(self, frame: Frame) -> None:
        seconds = 0.0 if self._time_ns is None else (frame.time_ns - self._time_ns) * 1e-9
        self._time_ns = frame.time_ns
        for joint, still in enumerate(self._standstills):
            if frame.probing or abs(frame.positions[joint] - still.position) > self._play[joint]:
                self._standstills[joint] = _Standstill(frame.positions[joint])
                continue
            direction = self._load_direction(frame, joint)
            still.push_seconds = still.push_seconds + seconds if direction and direction == still.direction else 0.0
            still.direction = direction
            if still.push_seconds > _SHORTEST_PUSH_SECONDS:
                still.loaded_seconds += seconds
            if still.loaded_seconds > self._stall_seconds:
                name = self._rig.joint_names[joint]
                raise PlantFault(
                    f'{name} stands still under load: it has stalled, its encoder is frozen, or the motor has no '
                    f'power. If not, look at joints.{name}.coulomb_friction{self._other_suspect}'
                )

    def _load_direction(self, frame: Frame, joint: int) -> int:
        """0 unless the motor is on, and the joint bears more than it could hold."""
        if abs(frame.effort) <= self._least_effort:
            return 0
        gravity = -float(self._mechanics.gravity_torques(frame.positions)[joint])
        driven = self._rig.driven_index
        holding = self._holding[joint]
        if joint == driven:
            holding = max(holding, _STICKING_MARGIN * frame.sticking_effort)
            load = gravity + frame.effort
        else:
            load = gravity + self._mechanics.steady_reactions(frame.positions, frame.effort)[joint]
        if abs(load) <= holding + _MODEL_ERROR * abs(gravity):
            return 0
        return int(math.copysign(1, load))
