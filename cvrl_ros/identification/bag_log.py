"""Reads a log from the joint states in a bag or a run's folder, whatever their topic is called."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cvrl_ros.analysis.recording import Recording
from cvrl_ros.bags.roles import joint_state_role
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.log import JOINTS, Log, checked_log
from cvrl_ros.runs.folder import recorded_bags


def read_bag_log(path: Path, driven_joint: str) -> Log:
    *broken_off, folder = recorded_bags(path) or [path]
    recording = Recording(folder)
    bag = recording.bag
    if broken_off:
        bag.warnings.append(f'The run was resumed, so only {folder.name} is used.')
    topics = [
        name
        for name, states in bag.joint_states.items()
        if set(JOINTS) <= set(states.joints) and joint_state_role(states) == 'joint_states'
    ]
    topics = [name for name in topics if name.rpartition('/')[2] == 'joint_states'] or topics
    if len(topics) != 1:
        raise BadInput(
            f'{path}: {len(topics)} topics have the states of the joints {" and ".join(JOINTS)}. '
            'Give a recording of one Acrobot, such as `cvrl excite` makes.'
        )
    states = bag.joint_states[topics[0]]
    order = np.argsort(states.stamp)
    angles, efforts = (
        np.column_stack([quantity[joint] for joint in JOINTS])[order] for quantity in (states.position, states.effort)
    )
    driven = JOINTS.index(driven_joint)
    if np.isnan(efforts[:, driven]).all():
        raise BadInput(
            f'{path}: the joint states have no effort for the {driven_joint}. '
            "Record with `cvrl excite`, and check the template's `driven_joint`."
        )
    efforts[:, 1 - driven] = np.nan_to_num(efforts[:, 1 - driven])
    # A message's effort held before its stamp, and a log's torque holds after.
    torques = np.vstack([efforts[1:], efforts[-1:]])
    log = checked_log(str(path), (states.stamp[order] - states.stamp.min()) * 1e-9, angles, torques, bag.warnings)
    with suppress(BadInput):
        return replace(log, driver_rig=recording.rig)
    return log
