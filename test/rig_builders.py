"""Rigs that differ from the shipped ones."""

from cvrl_ros import load_rig
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.yaml_text import dump_yaml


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
            section[key] = value
    return content


def changed_rig(name, changes):
    return parse_rig(changed_description(name, changes), name)


def rig_file(folder, name, changes):
    path = folder / 'my_rig.yaml'
    path.write_text(dump_yaml(changed_description(name, changes)))
    return path
