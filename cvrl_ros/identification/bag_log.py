"""Reads a log from the joint states in a bag or a run's folder, whatever their topic is called."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cvrl_ros.analysis.joint_table import JointTable
from cvrl_ros.analysis.recording import Recording
from cvrl_ros.bags.options import printable
from cvrl_ros.bags.roles import joint_state_role
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.log import JOINTS, Log
from cvrl_ros.identification.samples import checked_log, holding_after
from cvrl_ros.runs.folder import recorded_bags


def read_bag_log(path: Path, topic: str | None, joints: Sequence[str], driven_joint: str) -> Log:
    """`joints` are the bag's names for the shoulder and the elbow."""
    *broken_off, folder = recorded_bags(path) or [path]
    recording = Recording(folder, topic, joints)
    if not topic:
        _require_one_rig(recording, joints)
    table = JointTable(recording, None, joints, how_many=len(JOINTS))
    if table.mixed_sources:
        raise BadInput(f'{path}: {table.mixed_sources}')
    if broken_off:
        recording.warnings.append(f'The run was resumed, so only {folder.name} is used.')
    angles, efforts = (
        np.column_stack([table.column(quantity, joint) for joint in joints]) for quantity in ('position', 'effort')
    )
    driven = JOINTS.index(driven_joint)
    if np.isnan(efforts[:, driven]).all():
        raise BadInput(
            f'{path}: {printable(recording.topic)} has no effort for {joints[driven]}. '
            "Record with `cvrl excite`, and check the template's `driven_joint`."
        )
    efforts[np.isnan(efforts[:, 1 - driven]) & np.isfinite(angles[:, 1 - driven]), 1 - driven] = 0
    log = checked_log(str(path), table.time, angles, holding_after(table.time, efforts), recording.warnings)
    with suppress(BadInput):  # Someone else's recording does not describe its rig.
        return replace(log, driver_rig=recording.rig)
    return log


def _require_one_rig(recording: Recording, joints: Sequence[str]) -> None:
    topics = [
        name
        for name, states in recording.bag.joint_states.items()
        if set(joints) <= set(states.joints) and joint_state_role(states) == 'joint_states'
    ]
    topics = [name for name in topics if name.rpartition('/')[2] == 'joint_states'] or topics
    if len(topics) > 1:
        raise BadInput(
            f'{recording.path}: topic: {printable(" and ".join(topics))} each have these joints. '
            'Choose one Acrobot with --topic.'
        )
