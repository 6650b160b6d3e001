"""Rigs that differ from the shipped ones."""

from copy import deepcopy
from pathlib import Path

from cvrl_ros import load_rig
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.storage.yaml_text import dump_yaml

NO_FRICTION = {
    f'joints.{joint}.{kind}_friction': 0 for joint in ('shoulder', 'elbow') for kind in ('viscous', 'coulomb')
}

DRIVABLE_PAPER_ACROBOT = {
    'hardware.motor.gear_ratio': 1,
    **{
        f'joints.{joint}.{key}': value
        for joint in ('shoulder', 'elbow')
        for key, value in {
            'encoder.gear_ratio': 1,
            'soft_limit': {'position': 'unlimited', 'speed': 30},
            'hard_limit': {'position': 'unlimited', 'speed': 40},
        }.items()
    },
}
"""The changes that let a driver take `acrobot`: slip rings, and limits above its speed clamps."""

CHEAP_RIG = str(Path(__file__).resolve().parents[1] / 'examples' / 'cheap_acrobot.yaml')
DRIVABLE_CHEAP_RIG = {
    f'joints.{joint}.{key}': value
    for joint in ('shoulder', 'elbow')
    for key, value in {
        'encoder.gear_ratio': 1,
        'soft_limit': {'position': 6.0, 'speed': 20},
        'hard_limit': {'position': 9.0, 'speed': 35},
    }.items()
}


def changed_description(name, changes):
    """`changes` maps dotted keys to values; None removes the key."""
    content = describe_rig(load_rig(name))
    for dotted, value in changes.items():
        *parents, key = dotted.split('.')
        section = content
        for parent in parents:
            section = section[parent]
        if value is None:
            section.pop(key, None)
        else:
            section[key] = deepcopy(value)
    return content


def changed_rig(name, changes):
    return parse_rig(changed_description(name, changes), name)


def rig_file(folder, name, changes):
    path = folder / 'my_rig.yaml'
    path.write_text(dump_yaml(changed_description(name, changes)))
    return path


def varied_bench(uniform):
    """Masses, centres of mass, inertias and frictions within ±30 %, and a delay of up to 30 ms."""
    changes = {
        f'joints.{name}.{key}': getattr(joint, key) * uniform(0.7, 1.3)
        for name, joint in load_rig('acrobot_bench').joints
        for key in ('mass', 'centre_of_mass', 'inertia', 'viscous_friction', 'coulomb_friction')
    }
    timing = {'timing.delay': uniform(0, 0.03), 'timing.integration_step': 0.001}
    return changed_rig('acrobot_bench', changes | timing)
