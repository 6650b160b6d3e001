"""What an owner cannot measure: the efforts, speed limits, timing and goal that suit a rig."""

import math
from typing import Any

from cvrl_ros.agents.rig_scales import swing_rate, swing_up_steps
from cvrl_ros.control.homing import HANGING_WITHIN
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.drive import drive_for
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.hardware import Motor
from cvrl_ros.rigs.loading import describe_rig, parse_rig

# Of the rated torque. Swinging may go on for ever, whereas a stand needs its peak only on the way up.
_RATING_SHARES = {'reach': 1.0, 'hold': 1.5}
TASKS = tuple(_RATING_SHARES)
# Of the torque that holds the arm level. More only makes the motion violent.
_USEFUL_SHARES = {'reach': {'elbow': 0.3, 'shoulder': 0.35}, 'hold': {'elbow': 0.8, 'shoulder': 0.8}}
_USEFUL_SHARE_OF_LOWER_LINK = {'reach': 0.9, 'hold': 2.5}
# With the dead band's worth on top, or the driver's probe finds little motion to judge by.
_FRICTION_MARGIN = 2.5
_MOST_RESERVE = 0.4
_STALL_SHARE = 0.7  # The rest of a bridge's voltage is for the back-EMF.
# Of the arm's length, best first. The first paper's goal is at a half.
_HEIGHT_SHARES = {'reach': (0.5, 0.25), 'hold': (0.9,)}
_LIGHT_LINK_SHARE = 0.08  # of gravity's torque on the level arm
_USABLE_SHARE_OF_LIMIT = 0.85
_SWING_A_PERIOD = 0.5  # in radians of the slow swing's phase
_LEAST_REACH_SECONDS = 10.0
_MOST_REACH_SECONDS = 30.0
# A swing-up can bear more than a fit's doubt, and that margin covers what no model has, such as backlash.
_REACH_VARIATION = {'dynamics': 0.05, 'friction': 0.4, 'zero_error': 0.04, 'start': 0.04, 'effort_noise': 0.05}
_HOLD_SECONDS = 10.0
_SOFT_SPEED_SHARE = 0.6
_FALLS = 2.5
_TOP_SPEED = 60.0
_MOST_EDGES_A_SECOND = 30_000  # that our firmware counts
_LONGEST_STEP = 0.002
_SAFE_STEP = 2e-5
NO_EFFORT = 1e-6
"""Stands in for the efforts of a rig whose owner gave none."""


def measured_rig(content: dict[str, Any], source: str) -> AcrobotRig:
    """From what the owner knows. Speed limits are proposed where there are none; the efforts and goal are stand-ins."""
    timing = content.get('timing') or {}
    if not (isinstance(timing, dict) and timing.keys() >= {'period', 'encoder_rate', 'integration_step'}):
        timing = {'period': 0.2, 'encoder_rate': 100, 'integration_step': _SAFE_STEP, 'delay': 0.01}
    stand_ins = {'efforts': [-NO_EFFORT, NO_EFFORT], 'goal': {'height': 0, 'max_steps': 1}}
    rig = _parsed(stand_ins | content | {'timing': timing}, source)
    described = describe_rig(rig)
    for index, (name, joint) in enumerate(zip(rig.joint_names, rig.joint_list, strict=True)):
        limits = described['joints'][name]
        if joint.hard_limit.speed is None:
            soft = joint.soft_limit.speed or _SOFT_SPEED_SHARE * _top_speed(rig, index)
            limits['soft_limit']['speed'] = round(soft, 1)
            limits['hard_limit']['speed'] = round(soft / _SOFT_SPEED_SHARE, 1)
    return _parsed(described, source)


def _top_speed(rig: AcrobotRig, index: int) -> float:
    """What the upright arm's energy can give a joint as it whips round, and well above that of a plain fall."""
    assert rig.hardware
    mechanics = rig.mechanics
    whipping = math.sqrt(4 * sum(mechanics.weights) / mechanics.lightest_inertias[index])
    speed = min(max(whipping, _FALLS * 2 * swing_rate(rig)), _TOP_SPEED)
    resolution = rig.joint_list[index].resolution
    return min(speed, _MOST_EDGES_A_SECOND * resolution) if resolution and rig.hardware.drive == 'arduino' else speed


def rated_effort(rig: AcrobotRig) -> float:
    assert rig.hardware
    motor = rig.hardware.motor
    return motor.rated_current * motor.effort_per_amp(rig.joint_list[rig.driven_index])


def allowed_effort(rig: AcrobotRig, task: str) -> float:
    """The most that the motor's rating and its driver allow."""
    assert rig.hardware
    motor = rig.hardware.motor
    current = _RATING_SHARES[task] * motor.rated_current
    if isinstance(motor, Motor):
        if motor.supply_voltage and motor.resistance:
            current = min(current, _STALL_SHARE * motor.supply_voltage / motor.resistance)
        current = min(current, motor.full_scale_current or math.inf)
    elif rig.hardware.servos and rig.hardware.drive == 'cubemars':
        current = min(current, rig.hardware.servos[rig.driven_joint].ranges.torque_range)
    return rounded_down(current * motor.effort_per_amp(rig.joint_list[rig.driven_index]))


def useful_effort(rig: AcrobotRig, task: str) -> float:
    upper, lower = rig.mechanics.weights
    effort = _USEFUL_SHARES[task][rig.driven_joint] * (upper + lower)
    if rig.driven_joint == 'elbow' and lower > 0:
        effort = min(effort, _USEFUL_SHARE_OF_LOWER_LINK[task] * lower)
    effort += sum(joint.coulomb_friction for joint in rig.joint_list)
    assert rig.hardware
    dead_band = rig.hardware.motor.dead_band
    dead_effort = dead_band / (1 - dead_band) * drive_for(rig).scales(_with(rig, NO_EFFORT, rig.period)).full_effort
    least = _FRICTION_MARGIN * rig.joint_list[rig.driven_index].coulomb_friction + dead_effort
    return rounded_down(max(effort, least))


def reserve_share(rig: AcrobotRig, task: str) -> float:
    """How much of its effort a swing-up should leave to the driver, on top of it.

    A plain bridge passes the effort while its joint slows. At the largest effort the driver cuts that, and no model has
    this cut.
    """
    if task != 'reach' or not rig.actuator:
        return 0.0
    return min(rig.actuator.added_inertia / rig.mechanics.lightest_inertias[rig.driven_index], _MOST_RESERVE)


def for_driver(rig: AcrobotRig, most: float) -> AcrobotRig:
    """It may use up to `most`. A swing-up gets longer than in training, as a real one may need a second go."""
    content = describe_rig(_with(rig, most, rig.period))
    if not rig.goal.holds:
        content['goal']['max_steps'] = min(2 * rig.goal.max_steps, round(_MOST_REACH_SECONDS / rig.period))
    return _parsed(content | {'efforts': sorted({-most, *rig.efforts, most})}, rig.name)


def rounded_down(effort: float) -> float:
    """To three digits."""
    digits = 2 - math.floor(math.log10(effort))
    return math.floor(effort * 10**digits + 1e-9) / 10**digits


def goal_heights(rig: AcrobotRig, task: str) -> list[float]:
    """Those worth watching that lie inside the soft limits, best first. Raises `JobFailed` if there is none."""
    heights = [round(share * sum(rig.goal_lengths), 3) for share in _HEIGHT_SHARES[task]]
    highest = _highest_tip(rig)
    if heights[-1] >= highest:
        raise JobFailed(
            f'the cables allow too few turns for `{task}`. Well inside joints.shoulder.soft_limit.position and '
            f"the elbow's, the tip rises to {highest:.2f} m, and it must pass {heights[-1]:g} m. "
            'Give the shoulder cables for a turn and a half each way.'
        )
    return [height for height in heights if height < highest]


def _highest_tip(rig: AcrobotRig) -> float:
    upper, lower = rig.goal_lengths
    shoulder, elbow = (
        min(_USABLE_SHARE_OF_LIMIT * (joint.soft_limit.position or math.inf), math.pi) for joint in rig.joint_list
    )
    return -upper * math.cos(shoulder) - lower * math.cos(min(shoulder + elbow, math.pi))


def light_link_advice(rig: AcrobotRig) -> str:
    """Why an Acrobot is hard to swing up whatever its torque, or nothing."""
    upper, lower = rig.mechanics.weights
    least = max(_LIGHT_LINK_SHARE * (upper + lower), rig.joints.elbow.coulomb_friction / math.sin(HANGING_WITHIN))
    if rig.driven_joint == 'shoulder' or lower >= least:
        return ''
    grams = 1000 * (2 * least - lower) / (rig.gravity * rig.joints.elbow.length)
    return (
        "Likely cause: the lower link is too light to rock the upper one, or to hang straight against its joint's "
        f'friction. Fix about {grams:.0f} g to its tip.'
    )


def for_shaking(rig: AcrobotRig, effort: float) -> AcrobotRig:
    """The agent sees every frame, so that it misses no peak."""
    return _with(rig, effort, 1 / rig.timing.encoder_rate)


def for_task(rig: AcrobotRig, task: str, effort: float, height: float) -> AcrobotRig:
    frame = 1 / rig.timing.encoder_rate
    seconds = _SWING_A_PERIOD / swing_rate(rig) if task == 'reach' else 0.01
    content = describe_rig(_with(rig, effort, max(1, round(seconds / frame)) * frame))
    content['goal'] |= {'task': task, 'height': height}
    rig = _parsed(content, rig.name)
    seconds = _HOLD_SECONDS
    if task == 'reach':
        content['variation'] |= {key: max(content['variation'][key], least) for key, least in _REACH_VARIATION.items()}
        seconds = min(max(4 * swing_up_steps(rig) * rig.period, _LEAST_REACH_SECONDS), _MOST_REACH_SECONDS)
    content['goal']['max_steps'] = round(seconds / rig.period)
    return _parsed(content, rig.name)


def with_friction(rig: AcrobotRig, friction: float) -> AcrobotRig:
    """On the driven joint."""
    joint = rig.joint_list[rig.driven_index].model_copy(update={'coulomb_friction': float(f'{friction:.3g}')})
    joints = rig.joints.model_copy(update={rig.driven_joint: joint})
    return _with(rig.model_copy(update={'joints': joints}), rig.max_effort, rig.period)


def _with(rig: AcrobotRig, effort: float, period: float) -> AcrobotRig:
    efforts = (-effort, 0.0, effort)
    driven = rig.model_copy(update={'efforts': efforts})
    frame = 1 / rig.timing.encoder_rate
    chosen = rig.timing.integration_step if rig.timing.integration_step > _SAFE_STEP else _LONGEST_STEP
    step = min(chosen, *driven.longest_steps(), *driven.half_radian_times())
    content = describe_rig(rig)
    content['efforts'] = efforts
    content['timing'] |= {'period': round(period, 9), 'integration_step': frame / math.ceil(frame / step - 1e-9)}
    return _parsed(content, rig.name)


def _parsed(content: dict[str, Any], source: str) -> AcrobotRig:
    rig = parse_rig(content, source)
    assert isinstance(rig, AcrobotRig)
    return rig
