"""Between a rig's joints and its servos' outputs, for the drives and the virtual servos alike."""

import math

from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.schema import Rig

_LONGEST_FRAME_SECONDS = 0.01
_MOST_FRAMES_A_SECOND = 500


class ServoUnits:
    """Raises `BadInput` if servos cannot serve the rig."""

    def __init__(self, rig: Rig) -> None:
        assert rig.hardware and rig.hardware.servos
        by_joint = rig.hardware.servos
        if not isinstance(rig, AcrobotRig):
            raise BadInput(f'rig `{rig.name}`: hardware.drive: servos read no end switches, which a cart needs.')
        if set(by_joint) != set(rig.joint_names):
            raise BadInput(f'rig `{rig.name}`: hardware.servos: give one for each of {", ".join(rig.joint_names)}.')
        self.servos = [by_joint[name] for name in rig.joint_names]
        self.driven = rig.driven_index
        self.ids = {servo.id: joint for joint, servo in enumerate(self.servos) if servo.id}
        """Each with its joint's index."""
        driven = self.servos[self.driven]
        if driven.id is None:
            raise BadInput(f'rig `{rig.name}`: hardware.servos.{rig.driven_joint}: is driven, so give it an `id`.')
        self.driven_id = driven.id
        self.ratios = [
            servo.direction * joint.encoder.sign * joint.encoder.gear_ratio
            for servo, joint in zip(self.servos, rig.joint_list, strict=True)
        ]
        """Each servo's rad for one of its joint."""
        self.effort_per_torque = driven.direction * rig.hardware.motor.sign * abs(self.ratios[self.driven])
        self.max_torque = rig.max_effort / abs(self.effort_per_torque)
        fewest_frames = math.ceil(round(rig.period / _LONGEST_FRAME_SECONDS, 6))
        self.frames_per_period = max(rig.timing.frames_per_period, fewest_frames)
        if rig.timing.encoder_rate > _MOST_FRAMES_A_SECOND:
            raise BadInput(
                f'rig `{rig.name}`: timing.encoder_rate: servos are read at {_MOST_FRAMES_A_SECOND} Hz at most'
            )
