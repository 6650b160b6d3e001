"""What a report shows of one stretch of motion."""

from typing import Literal

import numpy as np

from cvrl_ros.reports.charts import Chart, Series
from cvrl_ros.reports.holding import holding_table
from cvrl_ros.reports.motion import Motion, tip_heights
from cvrl_ros.reports.page import Block
from cvrl_ros.reports.scenes import Film, Strobe
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.schema import Rig

TIME = 'time (s)'


def motion_blocks(motion: Motion) -> list[Block]:
    rig, time = motion.rig, motion.time
    joints = _joints(motion)
    blocks: list[Block] = [Strobe('Stroboscopic picture', motion), Film('Animation', motion)]
    if isinstance(rig, AcrobotRig):
        tip = Series('', time, tip_heights(rig, motion.positions), colour=1)
        blocks += [
            angle_chart('Angles', motion),
            Chart(
                'Tip height', TIME, 'm above the shoulder', [tip], {'goal': rig.goal.height} if rig.goal.scored else {}
            ),
        ]
        if rig.goal.holds:
            blocks.append(holding_table(rig, motion))
    elif isinstance(rig, CartPoleRig):
        blocks += [
            Chart('Angles', TIME, 'rad', joints[1:], _bounds(rig.goal.pole_angle)),
            Chart(
                'Cart position', TIME, 'm', [Series('', time, joints[0].y, colour=3)], _bounds(rig.goal.cart_position)
            ),
        ]
    energy = motion.energy()
    energies = [Series('kinetic + potential', time, energy, colour=2)]
    if not np.isnan(motion.effort).all():
        effort = Series('', time, motion.effort, 'steps', colour=4)
        blocks.append(Chart('Effort', TIME, effort_unit(rig), [effort]))
        energies.append(Series("at the start + the motor's work", time, energy[0] + motion.work(), 'dashed', colour=4))
    return [*blocks, Chart('Energy', TIME, 'J above the rest pose', energies)]


def effort_unit(rig: Rig) -> str:
    return 'N·m' if isinstance(rig, AcrobotRig) else 'N'


def angle_chart(title: str, motion: Motion, size: Literal['half', 'tall'] = 'half') -> Chart:
    return Chart(title, TIME, 'rad', _joints(motion), size=size)


def _joints(motion: Motion) -> list[Series]:
    columns = zip(motion.rig.joint_names, motion.positions.T, strict=True)
    return [Series(name, motion.time, column) for name, column in columns]


def _bounds(bound: float) -> dict[str, float]:
    return {'upper bound': bound, 'lower bound': -bound}
