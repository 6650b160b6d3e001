"""What a rig file must say before a real motor is driven by it."""

from collections.abc import Iterator

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.drive import drive_for
from cvrl_ros.hardware.wrong_units import wrong_units
from cvrl_ros.rigs.joints import Cart, Link
from cvrl_ros.rigs.loading import unwritten_scales
from cvrl_ros.rigs.schema import Rig


def require_drivable(rig: Rig) -> None:
    """Raises `BadInput`, naming at once every key that is missing or in the wrong unit."""
    problems = [f'{problem}.' for problem in wrong_units(rig)]
    if missing := [*_missing_limits(rig), *unwritten_scales(rig), *_missing_hardware(rig)]:
        problems.append(f'A real motor needs keys that are missing: {", ".join(missing)}. {_advice(rig, missing)}')
    if problems:
        raise BadInput(f'rig `{rig.name}`: {" ".join(problems)}')
    drive_for(rig).check_rig(rig)


def require_limits(rig: Rig) -> None:
    """For a motor that somebody else's software drives, whose keys we do not need."""
    if missing := list(_missing_limits(rig)):
        raise BadInput(
            f'rig `{rig.name}`: the gate needs limits that are missing: {", ".join(missing)}. {_advice(rig, missing)}'
        )


def _missing_limits(rig: Rig) -> Iterator[str]:
    """A pole has no cable to wind and no motor of its own, so the cart's limits serve for it."""
    for name, joint in rig.joints:
        if isinstance(joint, Cart | Link):
            for quantity in ('position', 'speed'):
                if quantity not in joint.hard_limit.model_fields_set:
                    if quantity not in joint.soft_limit.model_fields_set:
                        yield f'joints.{name}.soft_limit.{quantity}'
                    yield f'joints.{name}.hard_limit.{quantity}'


def _missing_hardware(rig: Rig) -> Iterator[str]:
    if rig.hardware is None:
        yield 'hardware'
    if not (rig.hardware and (rig.hardware.counts_per_turn or rig.hardware.servos)):
        for name, joint in zip(rig.joint_names, rig.joint_list, strict=True):
            if not joint.encoder.counts_per_turn:
                yield f'joints.{name}.encoder.counts_per_turn'


def _advice(rig: Rig, missing: list[str]) -> str:
    advice = f'Add them as in config/{rig.kind}_template.yaml.'
    if any(key.endswith('gear_ratio') for key in missing):
        advice += ' Where there are no gears, write `gear_ratio: 1`.'
    if rig.kind == 'acrobot' and any(key.endswith('position') for key in missing):
        advice += ' For a joint with slip rings, write `position: unlimited`.'
    return advice
