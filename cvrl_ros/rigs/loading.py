"""Turns a rig's name, file or stored description into a checked rig."""

import hashlib
import json
import os
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.hardware import Motor
from cvrl_ros.rigs.joints import Cart
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.storage.resources import share_folder
from cvrl_ros.storage.validation import validate
from cvrl_ros.storage.yaml_text import read_yaml

_KINDS: dict[str, type[Rig]] = {'acrobot': AcrobotRig, 'cartpole': CartPoleRig}


def rig_path(rig: str | os.PathLike[str]) -> Path:
    shipped = {path.stem: path for path in sorted((share_folder() / 'config').glob('*.yaml'))}
    if isinstance(rig, str) and rig in shipped:
        return shipped[rig]
    path = Path(os.path.expanduser(rig))
    if not os.path.exists(path):
        raise BadInput(f'{path}: no such rig. Give the path of a rig file, or one of: {", ".join(shipped)}.')
    return path


def read_rig(rig: str | os.PathLike[str]) -> Rig:
    path = rig_path(rig)
    return parse_rig({'name': path.stem, **read_yaml(path, 'rig file')}, str(path))


def parse_rig(content: dict[str, Any], source: str) -> Rig:
    kind = content.get('kind')
    if not isinstance(kind, str) or kind not in _KINDS:
        raise BadInput(f'{source}: kind: set it to {" or ".join(_KINDS)}')
    return validate(_KINDS[kind], content, source)


def describe_rig(rig: Rig) -> dict[str, Any]:
    """The inverse of `parse_rig`, as plain data. What a real motor needs written stays written, or unwritten."""
    content = rig.model_dump(mode='json', exclude_none=True)
    for name, joint in zip(rig.joint_names, rig.joint_list, strict=True):
        content['joints'][name]['soft_limit'] |= joint.soft_limit.words
        content['joints'][name]['hard_limit'] |= joint.hard_limit.words
    # Stored runs are recognised by their description, which has these keys only where they are not the default.
    for section, model, key in ((content, rig, 'driven_joint'), (content['goal'], rig.goal, 'task')):
        if key in section and section[key] == type(model).model_fields[key].default:
            del section[key]
    for dotted in unwritten_scales(rig):
        *parents, key = dotted.split('.')
        del reduce(getitem, parents, content)[key]
    return content


def fingerprint(rig: Rig) -> str:
    """The same for two files if they describe one machine alike. The goal and the variation are the agent's affair."""
    content = rig.model_dump(mode='json', exclude={'name', 'goal', 'variation'})
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def unwritten_scales(rig: Rig) -> list[str]:
    """The keys that scale an effort or a position, and were left to their defaults."""
    keys = []
    for name, joint in zip(rig.joint_names, rig.joint_list, strict=True):
        if isinstance(joint, Cart) and 'pulley_circumference' not in joint.model_fields_set:
            keys.append(f'joints.{name}.pulley_circumference')
        if 'gear_ratio' not in joint.encoder.model_fields_set:
            keys.append(f'joints.{name}.encoder.gear_ratio')
    motor = rig.hardware and rig.hardware.motor
    if isinstance(motor, Motor) and 'gear_ratio' not in motor.model_fields_set:
        keys.append('hardware.motor.gear_ratio')
    return keys
