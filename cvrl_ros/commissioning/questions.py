"""Asks for what a rig file lacks, in the terms of a ruler, a scale and a data sheet."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.hardware import Bridge

_EDGES_A_PULSE = 4
# A link coasts on after a trip, and needs room to brake before one.
_HARD_SHARE_OF_CABLE = 0.8
_SOFT_SHARE_OF_CABLE = 0.533
# Cutting the motor does nothing to stop a passive joint, whereas braking may. One tumble takes it to 1.4 turns.
_PASSIVE_HARD_SHARE_OF_CABLE = 0.95
_MOST_TURNS = 10.0
_UNLIMITED = 'unlimited'
_UNKNOWN = 'unknown'
# In kg·m² at a rated 1 N·m. At one shear stress, torque goes with size to the power 3 and inertia to the 5 at most.
_USUAL_ROTOR = 1.5e-4
_ROTOR_POWER = 1.2
_TOP_MOTOR_RPM = 30_000
_CURRENT_DRIVER = 'current'
_LINKS = {'shoulder': 'upper link', 'elbow': 'lower link'}


class Question(NamedTuple):
    name: str
    text: str
    least: float = 0.0
    most: float = 0.0
    """With both left at 0, only the words are answers."""
    words: tuple[str, ...] = ()
    default: str = ''

    def read(self, answer: str) -> float | str:
        """Raises `BadInput`."""
        answer = answer.strip() or self.default
        if answer in self.words:
            return answer
        try:
            number = float(answer)
        except ValueError:
            number = math.nan
        if self.most and self.least <= number <= self.most:
            return number
        choices = [f'a number from {self.least:g} to {self.most:g}'] if self.most else []
        raise BadInput(f'{self.name}: give {" or ".join([*choices, *self.words])}, not `{answer[:40]}`.')


Ask = Callable[[Question], Any]
"""Returns what `Question.read` makes of the answer."""


def completed(given: dict[str, Any], ask: Ask) -> dict[str, Any]:
    """The content of a rig file, with its links, encoders, position limits and motor. The rest is proposed later."""
    content = {'kind': 'acrobot'} | deepcopy(given)
    if 'joints' not in content and 'driven_joint' not in content:
        content['driven_joint'] = ask(Question('driven_joint', 'Which joint has the motor', words=tuple(_LINKS)))
    driven_joint = str(content.get('driven_joint', 'elbow'))
    hardware = _section(content, 'hardware')
    has_counts = 'counts_per_turn' in hardware or 'servos' in hardware
    for name in _LINKS:
        joint = _section(_section(content, 'joints'), name)
        _complete_link(joint, name, ask)
        _complete_encoder(_section(joint, 'encoder'), name, ask, has_counts=has_counts)
        _complete_position_limits(joint, name, ask, is_driven=name == driven_joint)
    if hardware.get('drive', 'arduino') == 'arduino':
        motor = _section(hardware, 'motor')
        is_new = 'torque_constant' not in motor
        _complete_motor(motor, ask)
        driven = _section(content, 'joints').get(driven_joint)
        if is_new and driven and 'rotor_inertia' not in driven:
            driven |= _rotor(motor, ask)
    return content


def _section(parent: dict[str, Any], key: str) -> dict[str, Any]:
    section = parent[key] = parent.get(key) or {}
    if not isinstance(section, dict):
        raise BadInput(f'rig: {key}: should hold keys, as in config/acrobot_template.yaml.')
    return section


def _number(section: dict[str, Any], key: str) -> float:
    try:
        return float(section[key])
    except (TypeError, ValueError):
        raise BadInput(f'rig: {key}: should be a number.') from None


def _complete_link(joint: dict[str, Any], name: str, ask: Ask) -> None:
    link = _LINKS[name]
    end = 'the elbow' if name == 'shoulder' else 'the tip'
    if 'length' not in joint:
        joint['length'] = ask(Question(f'{name}_length', f'From the {name} to {end}, in cm', 3, 300)) / 100
    length = _number(joint, 'length')
    if 'mass' not in joint:
        question = Question(f'{name}_mass', f'The {link} with all that is fixed to it, in grams', 5, 8e4 * length)
        joint['mass'] = ask(question) / 1000
    if 'centre_of_mass' not in joint:
        text = f'From the {name} to where the {link} balances on an edge, in cm'
        joint['centre_of_mass'] = ask(Question(f'{name}_balance', text, 5 * length, 150 * length)) / 100
    if 'inertia' not in joint:
        joint['inertia'] = _likely_inertia(_number(joint, 'mass'), length, _number(joint, 'centre_of_mass'))


def _likely_inertia(mass: float, length: float, centre: float) -> float:
    """About its centre, of an even rod with a weight at whichever end makes it balance there."""
    rod_share = max(1 - abs(2 * centre / length - 1), 0.1) if length else 1.0
    return float(f'{mass * length**2 * (rod_share / 3 - rod_share**2 / 4):.3g}')


def _complete_encoder(encoder: dict[str, Any], name: str, ask: Ask, *, has_counts: bool) -> None:
    if 'counts_per_turn' not in encoder and not has_counts:
        text = f"The {name}'s encoder: pulses for each of its turns, on one channel"
        encoder['counts_per_turn'] = round(_EDGES_A_PULSE * ask(Question(f'{name}_pulses', text, 1, 1e6)))
    if 'gear_ratio' not in encoder:
        text = f'Turns of that encoder for each turn of the {name}'
        encoder['gear_ratio'] = ask(Question(f'{name}_encoder_turns', text, 0.01, 1000, default='1'))


def _complete_position_limits(joint: dict[str, Any], name: str, ask: Ask, *, is_driven: bool) -> None:
    soft = _section(joint, 'soft_limit')
    hard = _section(joint, 'hard_limit')
    if 'position' in hard:
        return
    text = f'Turns that the cables allow the {name}, each way from hanging'
    turns = ask(Question(f'{name}_cable_turns', text, 0.25, 1000, (_UNLIMITED,)))
    if turns == _UNLIMITED:
        hard['position'] = _UNLIMITED
        soft.setdefault('position', _UNLIMITED)
        return
    room = min(turns, _MOST_TURNS) * math.tau
    hard['position'] = round((_HARD_SHARE_OF_CABLE if is_driven else _PASSIVE_HARD_SHARE_OF_CABLE) * room, 2)
    soft.setdefault('position', round(_SOFT_SHARE_OF_CABLE * room, 2))


def _rotor(motor: dict[str, Any], ask: Ask) -> dict[str, float]:
    """Behind a gearbox it can outweigh a link. Cheap motors' data sheets leave it out, but it goes with the torque."""
    answer = ask(Question('rotor_inertia', "The rotor's inertia, in g·cm²", 0.01, 1e5, (_UNKNOWN,), _UNKNOWN))
    torque = _number(motor, 'torque_constant') * _number(motor, 'rated_current')
    inertia = _USUAL_ROTOR * abs(torque) ** _ROTOR_POWER if answer == _UNKNOWN else answer * 1e-7
    return {'rotor_inertia': float(f'{inertia:.3g}'), 'rotor_gear_ratio': _number(motor, 'gear_ratio')}


def _complete_motor(motor: dict[str, Any], ask: Ask) -> None:
    if 'mode' not in motor:
        text = 'The motor driver: a plain bridge, by its inputs (docs/firmware.md), or one that controls current'
        bridges = (Bridge.DIRECTION_PWM.value, Bridge.TWO_INPUTS.value, Bridge.NO_ENABLE.value)
        driver = ask(Question('driver', text, words=(*bridges, _CURRENT_DRIVER)))
        motor |= {'mode': driver} if driver == _CURRENT_DRIVER else {'mode': 'pwm', 'bridge': driver}
    voltage = Question('rated_voltage', "The motor's data sheet: rated voltage, in V", 1, 400)
    if 'gear_ratio' not in motor:
        text = 'Turns of the motor for each turn of its joint, with gearbox and belt (1 if it has neither)'
        motor['gear_ratio'] = ask(Question('gear_ratio', text, 0.1, 1000))
    if 'torque_constant' not in motor:
        volts = ask(voltage)
        ratio = _number(motor, 'gear_ratio')
        if not 0 < ratio < math.inf:
            raise BadInput('rig: gear_ratio: should be above 0.')
        text = 'Speed with no load at that voltage, in rpm of the joint, after any gearbox'
        rpm = ask(Question('no_load_speed', text, 10, math.ceil(_TOP_MOTOR_RPM / ratio)))
        motor['torque_constant'] = float(f'{volts / (rpm * math.tau / 60 * ratio):.4g}')
    if 'rated_current' not in motor:
        motor['rated_current'] = ask(Question('rated_current', 'Rated (continuous) current, in A', 0.01, 100))
    if motor['mode'] == _CURRENT_DRIVER:
        if 'full_scale_current' not in motor:
            text = "The driver's current at full duty, in A"
            motor['full_scale_current'] = ask(Question('full_scale_current', text, 0.01, 100))
        return
    if 'resistance' not in motor:
        volts = ask(voltage)
        least = _number(motor, 'rated_current')
        stall = ask(Question('stall_current', 'Stall current at the rated voltage, in A', least, 1000))
        motor['resistance'] = float(f'{volts / stall:.4g}')
    if 'supply_voltage' not in motor:
        motor['supply_voltage'] = ask(Question('supply_voltage', "Your supply's voltage, in V", 1, 400))
