"""What a rig file says about CAN servos."""

from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field, field_validator

from cvrl_ros.rigs.joints import Joint, Positive, Sign
from cvrl_ros.storage.validation import Schema


class MitRanges(NamedTuple):
    """What the ends of each field stand for in CubeMars' MIT mode: ± rad, rad/s and N·m at the output."""

    position_range: float
    speed_range: float
    torque_range: float
    sign: int = 1


CUBEMARS_MODELS = {
    'AK80-6_V1': MitRanges(95.5, 45.0, 18.0, -1),
    'AK80-6_V1.1': MitRanges(12.5, 22.5, 12.0, -1),
    'AK80-6_V2': MitRanges(12.5, 76.0, 12.0),
    'AK80-9_V1.1': MitRanges(12.5, 22.5, 18.0),
    'AK80-9_V2': MitRanges(12.5, 25.64, 18.0),
    'AK70-10_V1.1': MitRanges(12.5, 50.0, 24.0),
    'AK10-9_V1.1': MitRanges(12.5, 50.0, 65.0, -1),
}
"""As DFKI's underactuated lab found them. Some owners find others."""
_KEYS_OF_DRIVE = {'moteus': ('id', 'encoder_slot', 'sign'), 'cubemars': ('id', 'model', *MitRanges._fields)}


class Servo(Schema):
    """What reads one joint, and turns it if it is the driven one."""

    id: Annotated[int, Field(ge=1, le=126)] | None = None
    encoder_slot: Annotated[int, Field(ge=0, le=2)] | None = None
    """In place of an id: an auxiliary encoder of the driven joint's moteus."""
    sign: Sign | None = None
    """-1 if it counts and pushes clockwise."""
    model: str | None = None
    position_range: Positive | None = None
    speed_range: Positive | None = None
    torque_range: Positive | None = None

    @property
    def ranges(self) -> MitRanges:
        """The model's, but for those that are written."""
        preset = CUBEMARS_MODELS[self.model]._asdict() if self.model else {}
        return MitRanges(**preset | self.model_dump(include=set(MitRanges._fields), exclude_none=True))

    @property
    def direction(self) -> int:
        return self.ranges.sign if self.model else self.sign or 1

    def check_keys(self, drive: str, key: str) -> None:
        """`key` is where it stands in the file."""
        written = self.model_dump(exclude_none=True)
        if foreign := [name for name in written if name not in _KEYS_OF_DRIVE[drive]]:
            raise ValueError(f'{key}: drive `{drive}` takes no `{foreign[0]}`')
        if ('id' in written) == ('encoder_slot' in written):
            raise ValueError(f'{key}: give its `id`{" or an `encoder_slot`, not both" if drive == "moteus" else ""}')
        ranges = [name for name in MitRanges._fields if name not in MitRanges._field_defaults]
        if drive == 'cubemars' and not (self.model or all(name in written for name in ranges)):
            raise ValueError(f'{key}: give its `model`, or all of {", ".join(ranges)}')

    @field_validator('model')
    @classmethod
    def _check_model(cls, name: str | None) -> str | None:
        if name is not None and name not in CUBEMARS_MODELS:
            raise ValueError(f'there is no preset `{name[:40]}`; give its ranges, or use {", ".join(CUBEMARS_MODELS)}')
        return name


class ServoMotor(Schema):
    """The driven joint's servo, which takes N·m."""

    has_dead_band: ClassVar[bool] = False
    dead_band: ClassVar[float] = 0.0

    sign: Sign = 1
    rated_torque: Positive
    """What it can give for ever, at its output."""
    heating_time: Positive = 10.0
    """The winding's thermal time constant."""

    @property
    def rated_current(self) -> float:
        """For the heat estimate, whose unit of current is here what gives 1 N·m."""
        return self.rated_torque

    def effort_per_amp(self, joint: Joint) -> float:
        return joint.encoder.gear_ratio
