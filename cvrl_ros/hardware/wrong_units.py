"""Finds the numbers of a rig file that only make sense in other units.

Each bound lies above any rig with links of 5 cm to 3 m, and below the usual slip. A slip that leaves a likely number,
such as a limit of 45° read as seven turns, cannot be seen here.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.cartpole import CartPoleRig
from cvrl_ros.rigs.hardware import Motor
from cvrl_ros.rigs.joints import Joint, Pole
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.rigs.servos import ServoMotor

_LONGEST_LINK = 4.0
_LONGEST_HALF_TRACK = 10.0
_MOST_TURNS = 10


class _Unit(NamedTuple):
    right: str
    likely: str


_METRES = _Unit('metres', 'millimetres or centimetres')
_KILOGRAMS = _Unit('kilograms', 'grams')
_RADIANS = _Unit('radians', 'degrees')
_SECONDS = _Unit('seconds', 'milliseconds')
_AMPERES = _Unit('amperes', 'mA')
_INERTIA = _Unit('kg·m²', 'g·cm², kg·cm² or kg·mm²')
_TURNING_SPEED = _Unit('rad/s', 'rpm or degrees a second')
_CART_SPEED = _Unit('m/s', 'millimetres or centimetres a second')


class _Bound(NamedTuple):
    key: str
    value: float | None
    most: float
    unit: _Unit


def wrong_units(rig: Rig) -> list[str]:
    """One sentence for each unit, with its keys."""
    slips: dict[_Unit, list[str]] = {}
    for key, value, most, unit in _bounds(rig):
        if value is not None and abs(value) > most:
            slips.setdefault(unit, []).append(f'{key} ({value:g})')
    return [f'{", ".join(keys)}: seems to be in {unit.likely}; write {unit.right}' for unit, keys in slips.items()]


def _bounds(rig: Rig) -> Iterator[_Bound]:
    yield _Bound('gravity', rig.gravity, 30, _Unit('m/s²', 'ft/s², cm/s² or mm/s²'))
    yield _Bound('timing.period', rig.period, 2, _SECONDS)
    yield _Bound('timing.delay', rig.delay, 0.5, _SECONDS)
    yield _Bound('start_spread', rig.start_spread, math.pi, _RADIANS)
    yield _Bound('variation.start', rig.variation.start, math.pi, _RADIANS)
    yield _Bound('variation.zero_error', rig.variation.zero_error, 0.9, _RADIANS)
    poles = {name: joint for name, joint in rig.joints if isinstance(joint, Pole)}
    # Short links whip round faster.
    top_speed = max(100, 15 * math.sqrt(rig.gravity / min(pole.length for pole in poles.values())))
    for name, pole in poles.items():
        yield from _pole_bounds(f'joints.{name}', pole)
        yield from _limit_bounds(f'joints.{name}', pole, 'position', _MOST_TURNS * math.tau + 0.5, _RADIANS)
        yield from _limit_bounds(f'joints.{name}', pole, 'speed', top_speed, _TURNING_SPEED)
    if isinstance(rig, AcrobotRig):
        yield from _acrobot_bounds(rig)
    if isinstance(rig, CartPoleRig):
        yield from _cart_bounds(rig)
    if rig.hardware:
        yield from _motor_bounds(rig.hardware.motor)


def _pole_bounds(key: str, pole: Pole) -> Iterator[_Bound]:
    # A short link may carry a motor, so it can be heavy for its length: up to 80 kg/m.
    yield _Bound(f'{key}.mass', pole.mass, min(40, 80 * pole.length), _KILOGRAMS)
    yield _Bound(f'{key}.length', pole.length, _LONGEST_LINK, _METRES)
    yield _Bound(f'{key}.centre_of_mass', pole.centre_of_mass, min(_LONGEST_LINK, 5 * pole.length), _METRES)
    # No real body passes mass × length², but a fit may put a geared rotor's inertia here.
    yield _Bound(f'{key}.inertia', pole.inertia, 25 * pole.mass * pole.length**2, _INERTIA)


def _limit_bounds(key: str, joint: Joint, quantity: str, most: float, unit: _Unit) -> Iterator[_Bound]:
    yield _Bound(f'{key}.soft_limit.{quantity}', getattr(joint.soft_limit, quantity), most, unit)
    yield _Bound(f'{key}.hard_limit.{quantity}', getattr(joint.hard_limit, quantity), most, unit)


def _acrobot_bounds(rig: AcrobotRig) -> Iterator[_Bound]:
    links = {'shoulder': rig.joints.shoulder, 'elbow': rig.joints.elbow}
    mass = sum(link.mass for link in links.values())
    reach = sum(link.length for link in links.values())
    most_friction = max(0.9, 3 * max(rig.largest_torques()))
    for name, link in links.items():
        most_rotor = 100 * mass * reach**2 / max(link.rotor_gear_ratio**2, 1)
        yield _Bound(f'joints.{name}.rotor_inertia', link.rotor_inertia, most_rotor, _INERTIA)
        yield _Bound(f'joints.{name}.coulomb_friction', link.coulomb_friction, most_friction, _Unit('N·m', 'mN·m'))
    if rig.goal.link_lengths:
        yield _Bound('goal.link_lengths', max(rig.goal.link_lengths), _LONGEST_LINK, _METRES)


def _cart_bounds(rig: CartPoleRig) -> Iterator[_Bound]:
    cart = rig.joints.cart
    yield _Bound('joints.cart.mass', cart.mass, 80, _KILOGRAMS)
    yield _Bound('joints.cart.pulley_circumference', cart.pulley_circumference, 1.5, _METRES)
    yield from _limit_bounds('joints.cart', cart, 'position', _LONGEST_HALF_TRACK, _METRES)
    yield from _limit_bounds('joints.cart', cart, 'speed', 25, _CART_SPEED)
    yield _Bound('goal.cart_position', rig.goal.cart_position, _LONGEST_HALF_TRACK, _METRES)


def _motor_bounds(motor: Motor | ServoMotor) -> Iterator[_Bound]:
    for key, most, unit in (
        ('torque_constant', 5, _Unit('N·m/A, which is 9.55 / (rpm/V)', 'mN·m/A or rpm/V')),
        ('full_scale_current', 100, _AMPERES),
        ('rated_current', 100, _AMPERES),
        ('supply_voltage', 400, _Unit('volts', 'mV')),
        ('resistance', 200, _Unit('Ω', 'mΩ')),
        ('rated_torque', 200, _Unit('N·m', 'mN·m')),
        ('heating_time', 1800, _SECONDS),
    ):
        yield _Bound(f'hardware.motor.{key}', getattr(motor, key, None), most, unit)
