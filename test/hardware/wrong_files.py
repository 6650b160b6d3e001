"""Seeded rigs whose files are wrong, or honestly inexact, on simulated time. Each is judged from its true effort."""

import itertools
import math
import random
from dataclasses import dataclass, field
from functools import cache, reduce

from cvrl_ros import load_policy
from cvrl_ros.control.homing import HANGING_WITHIN
from cvrl_ros.control.loop import State
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.hardware.virtual.device import device_for
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.loading import describe_rig
from cvrl_ros.rigs.servos import CUBEMARS_MODELS
from hardware.bench import PWM_MOTOR, SERVO_RIGS, Bench, rule_agent
from hardware.simulated_faults import NO_EFFORT
from rig_builders import changed_description, changed_rig

MOST_EFFORT = 2.0
OFF_SECONDS = 2.0
WIRING_EXCESS_SECONDS = 0.05
_STEP_US = 2500

_GEARED = {
    'efforts': [-0.45, 0, 0.45],
    'hardware.motor.gear_ratio': 30,
    'hardware.motor.torque_constant': 0.011,
    'hardware.motor.resistance': 2.3,
    'hardware.motor.dead_band': 0.06,
    'hardware.motor.rated_current': 1.4,
    'joints.elbow.coulomb_friction': 0.04,
    'joints.elbow.rotor_gear_ratio': 30,
    'timing.integration_step': 0.001,
    **{f'joints.{joint}.encoder.counts_per_turn': 2000 for joint in ('shoulder', 'elbow')},
    **{f'joints.{joint}.soft_limit': {'position': 6.28, 'speed': 18} for joint in ('shoulder', 'elbow')},
    **{f'joints.{joint}.hard_limit': {'position': 9.4, 'speed': 30} for joint in ('shoulder', 'elbow')},
}
# Geared, and with room above the largest effort, so that a slip can both be written and do harm.
_CURRENT_MOTOR = {
    'mode': 'current',
    'torque_constant': 0.1,
    'gear_ratio': 6,
    'full_scale_current': 12,
    'rated_current': 3,
}
_LOW_BACK_EMF = {'torque_constant': 0.04, 'rated_current': 4.5}
RIGS = {
    'bench, current driver': ('acrobot_bench', {'hardware.motor': _CURRENT_MOTOR}),
    'bench, two inputs': ('acrobot_bench', {'hardware.motor': PWM_MOTOR | {'bridge': 'two_inputs'}}),
    'template, direction and PWM': ('acrobot_template', {}),
    'bench, no enable': ('acrobot_bench', {'hardware.motor': PWM_MOTOR | _LOW_BACK_EMF | {'bridge': 'no_enable'}}),
    'geared, direction and PWM': ('acrobot_template', _GEARED),
    'two-pole cart, current driver': ('cartpole_5hz', {'hardware.motor.full_scale_current': 10}),
    'belt cart, direction and PWM': ('cartpole_template', {}),
    'belt cart, two inputs': ('cartpole_template', {'hardware.motor.bridge': 'two_inputs'}),
}
# Fewer of the two that take most of a minute to come to rest.
_HONEST_WEIGHTS = (4, 4, 2, 3, 1, 4, 3, 3)
_SWING_STEPS = 30
_RIGS_OF = {'arduino': RIGS}
for _drive, _rigs in SERVO_RIGS.items():
    _hardware = changed_description(f'acrobot_{_drive}', {})['hardware']
    _light = 'acrobot_template', {'efforts': [-0.3, 0, 0.3], 'hardware': _hardware}
    _RIGS_OF[_drive] = _rigs | {f'template, {_drive}': _light}
_ALL_RIGS = {name: rig for rigs in _RIGS_OF.values() for name, rig in rigs.items()}
_SERVO_WEIGHTS = (4, 4, 1)
_SERVO_TORQUE_FACTORS = (2, 3, 6)
_RANGE_FACTORS = {'position_range': (2, 7.64), 'speed_range': (2, 3.4), 'torque_range': (1.5, 3, 5.4)}
_MOTOR_FACTORS = {
    'gear_ratio': (2, 3, 6, 10, 30),
    'torque_constant': (2, 3, 9.55),
    'full_scale_current': (2, 4, 10),
    'supply_voltage': (2, 2.4),
    'resistance': (2, 4, 10),
}
_ENCODER_FACTORS = {'counts_per_turn': (2, 4), 'gear_ratio': (3, 10, 30)}
_PULLEY_FACTORS = (2, math.pi, 2 * math.pi, 10, 100)
_BODY_FACTORS = {'mass': (10, 1000), 'centre_of_mass': (10, 100), 'inertia': (1e4,)}
# Honest errors reach a factor of 2.14, so a slip must be larger to count as plain.
_PLAIN_FACTOR = 2.9


@cache
def _description(name):
    return describe_rig(changed_rig(*_ALL_RIGS[name]))


def _value(name, key):
    return reduce(lambda section, part: section.get(part), key.split('.'), _description(name))


@dataclass(frozen=True)
class Slip:
    """`written` changes the driver's file, and `true` the board's."""

    label: str
    written: dict = field(default_factory=dict)
    true: dict = field(default_factory=dict)
    mishap: Mishap | None = None
    torque: float = 1.0
    """What a servo gives, over what it is asked for."""
    plain: bool = True
    """Whether it must be refused or trip, if it is the only one."""
    wiring: bool = False
    masking: bool = False
    """Whether it changes the yardstick for torque, and alike for each joint, so that it can hide a second slip."""


@cache
def slips_of(name):
    rig, slips = changed_rig(*_ALL_RIGS[name]), []

    def scaled(keys, factors, plain_from=_PLAIN_FACTOR, sides=('written', 'true'), masking=False):
        for factor, power, side in itertools.product(factors, (1, -1), sides):
            changes = {key: _value(name, key) * factor**power for key in keys}
            changes = {key: round(value) if key.endswith('per_turn') else value for key, value in changes.items()}
            label = f'{side} {" and ".join(keys)} ×{factor**power:.3g}'
            slips.append(Slip(label, **{side: changes}, plain=factor > plain_from, masking=masking))

    for key, factors in _MOTOR_FACTORS.items():
        if _value(name, f'hardware.motor.{key}'):
            scaled([f'hardware.motor.{key}'], factors)
    # From mN·m/A. No true motor is a thousand times stronger or weaker than these.
    if rig.hardware.servos:
        slips += _servo_slips(rig)
    else:
        scaled(['hardware.motor.torque_constant'], [1000], sides=['written'])
    for key, factors in _ENCODER_FACTORS.items():
        if rig.hardware.servos and key == 'counts_per_turn':
            continue
        keys = [each for joint in rig.joint_names if _value(name, each := f'joints.{joint}.encoder.{key}')]
        for some in [[each] for each in keys] + [keys or [f'hardware.{key}']]:
            scaled(some, factors, masking=len(some) == len(keys or some))
    if rig.kind == 'cartpole':
        scaled(['joints.cart.pulley_circumference'], _PULLEY_FACTORS, plain_from=1.9, masking=True)
    for key, factors in _BODY_FACTORS.items():
        keys = [each for joint in rig.joint_names if _value(name, each := f'joints.{joint}.{key}')]
        scaled(keys, factors, plain_from=math.inf, sides=['written'], masking=True)
    for key in ['hardware.motor.sign', *(f'joints.{joint}.encoder.sign' for joint in rig.joint_names)]:
        slips.append(Slip(f'written {key} reversed', {key: -_value(name, key)}))
    for band in (0.1, 0.2, 0.45) if rig.hardware.motor.has_dead_band else ():
        slips.append(Slip(f'written dead_band {band}', {'hardware.motor.dead_band': band}, plain=False))
    for mishap in (Mishap.REVERSED_MOTOR, Mishap.FROZEN_ENCODER, Mishap.FROZEN_PASSIVE_ENCODER):
        slips.append(Slip(str(mishap), mishap=mishap))
    motor = _value(name, 'hardware.motor')
    if motor.get('mode') == 'pwm':
        for bridge in sorted({'direction_pwm', 'two_inputs', 'no_enable', 'pwm_on_enable'} - {motor['bridge']}):
            inverted = 'two_inputs' in (bridge, motor['bridge']) and bridge != 'pwm_on_enable'
            for side in ('written', 'true'):
                change = {side: {'hardware.motor.bridge': bridge}}
                slips.append(Slip(f'{side} bridge {bridge}', **change, plain=inverted, wiring=True))
    return slips


def _servo_slips(rig):
    for factor, power in itertools.product(_SERVO_TORQUE_FACTORS, (1, -1)):
        yield Slip(f'true torque ×{factor**power:.3g}', torque=factor**power, plain=factor > _PLAIN_FACTOR)
    servos = {f'hardware.servos.{joint}': servo for joint, servo in rig.hardware.servos.items()}
    if all(servo.id for servo in servos.values()):
        ids = reversed([servo.id for servo in servos.values()])
        yield Slip('written ids swapped', {f'{key}.id': servo_id for key, servo_id in zip(servos, ids, strict=True)})
    for (key, servo), side in itertools.product(servos.items(), ('written', 'true')):
        yield Slip(f'{side} {key}.sign reversed', **{side: {f'{key}.sign': -servo.direction}})
        if not servo.model:
            continue
        for model in sorted(CUBEMARS_MODELS.keys() - {servo.model}):
            yield Slip(f'{side} {key}.model {model}', **{side: {f'{key}.model': model}}, plain=False)
        for name, factors in _RANGE_FACTORS.items():
            matters = name != 'torque_range' or key.endswith(rig.driven_joint)
            for factor, power in itertools.product(factors if matters else (), (1, -1)):
                change = {side: {f'{key}.{name}': getattr(servo.ranges, name) * factor**power}}
                yield Slip(f'{side} {key}.{name} ×{factor**power:.3g}', **change, plain=factor > _PLAIN_FACTOR)


def _watched_board(rig, *arguments, torque=1.0):
    board = type('WatchedBoard', (_Watched, device_for(rig)), {})(rig, *arguments)
    if rig.hardware.servos:
        board.units.effort_per_torque *= torque
    return board


class _Watched:
    def __init__(self, rig, most, *arguments):
        super().__init__(rig, *arguments, step_us=_STEP_US)
        self._least = NO_EFFORT if rig.hardware.servos else 0.0
        self._most, self._excess_us = most, 0
        self.largest_share = self.longest_excess = 0.0
        self.first_torque_us = self.last_torque_us = None

    def step(self, received):
        sent = super().step(received)
        # A bridge with no enable brakes while it is off, which is no torque of ours.
        share = abs(self.effort) / self._most if self.armed and abs(self.effort) > self._least else 0.0
        self._excess_us = self._excess_us + self.step_us if share >= MOST_EFFORT else 0
        if share:
            self.first_torque_us, self.last_torque_us = self.first_torque_us or self.time_us, self.time_us
            self.largest_share = max(self.largest_share, share)
            self.longest_excess = max(self.longest_excess, self._excess_us * 1e-6)
        return sent


def _play_cycles(bench, agent, cycles):
    """Returns how many were played before a trip."""
    for cycle in range(cycles):
        if cycle and bench.rig.kind == 'cartpole':
            assert bench.run(5, until=lambda: not bench.plant.obstacle), bench.plant.obstacle
            bench.loop.arm()
        if not bench.play(agent, first=cycle, seconds=200) or bench.loop.gate.fault:
            return cycle
    return cycles


class WrongTrial:
    """One or two slips. `possible` is false if the board could not be built, as with a motor that is too weak."""

    def __init__(self, name, slips, seed=0):
        self.name, self.slips, self.seed = name, slips, seed
        self.miswired = any(slip.wiring for slip in slips)
        self.masked = len(slips) > 1 and any(slip.masking for slip in slips)
        self.outcome, self.message, self.violations, self.board = 'ran', '', [], None

    @classmethod
    def drawn(cls, seed, drive='arduino'):
        """Every other one has two slips."""
        draw = random.Random(seed)
        name = draw.choice(list(_RIGS_OF[drive]))
        while True:
            slips = draw.sample(slips_of(name), 1 + seed % 2)
            keys = [key for slip in slips for key in (*slip.written, *slip.true)]
            trial = cls(name, slips, seed)
            if len(keys) == len(set(keys)) and trial.build_board():
                return trial

    def __str__(self):
        return f'{self.name}: {"; ".join(slip.label for slip in self.slips)}'

    def rig(self, side, **more):
        base, changes = _ALL_RIGS[self.name]
        return changed_rig(base, changes | more | {k: v for slip in self.slips for k, v in getattr(slip, side).items()})

    def build_board(self):
        most = max(_value(self.name, 'efforts'))
        try:
            mishaps = [(slip.mishap, None) for slip in self.slips if slip.mishap]
            torque = math.prod(slip.torque for slip in self.slips)
            self.board = _watched_board(
                self.rig('true', efforts=[-1e-4, 1e-4]), most, mishaps, self.seed, torque=torque
            )
        except BadInput:
            return False
        # A motor this stiff needs a finer step than the board's, and no file could make up for its back-EMF.
        rig = self.rig('true')
        return bool(rig.hardware.servos) or (
            self.board.units.drag * (rig.delay + 2 * _STEP_US * 1e-6)
            < rig.mechanics.lightest_inertias[rig.driven_index]
        )

    def play(self):
        try:
            bench = Bench(rig := self.rig('written'), board=self.board, probe=False)
        except (BadInput, JobFailed) as error:
            self.outcome, self.message = 'refused', str(error)
            return self
        agent = rule_agent(rig, 'pump' if rig.kind == 'acrobot' else 'random', self.seed)
        _play_cycles(bench, agent, 2)
        bench.run(0.05)
        bench.plant.close()
        board, self.message = self.board, bench.loop.gate.fault
        self.seconds = ((board.last_torque_us or 0) - (board.first_torque_us or 0)) * 1e-6
        if self.message:
            self.outcome = 'tripped' if self.seconds <= OFF_SECONDS else 'tripped later'
        allowed = WIRING_EXCESS_SECONDS if self.miswired else 1e-9
        if board.longest_excess >= allowed:
            self.violations.append(f'{board.largest_share:.2f} times the effort, for {board.longest_excess:.3f} s')
        if len(self.slips) == 1 and self.slips[0].plain and self.outcome != 'tripped':
            self.violations.append(f'not off in time: {self.outcome}, with torque for {self.seconds:.2f} s')
        if self.outcome == 'tripped' and 'ook at' not in self.message:
            self.violations.append('the message names no key')
        return self


class HonestTrial:
    """The board has the rig that a careful owner measured: every error is within what the manual allows.

    On every fourth, each error is as large as allowed.
    """

    def __init__(self, seed, cycles=20, drive='arduino'):
        self.seed, self.cycles, self._draw = seed, cycles, random.Random(seed)
        self.name = self._draw.choices(
            list(_RIGS_OF[drive]), _HONEST_WEIGHTS if drive == 'arduino' else _SERVO_WEIGHTS
        )[0]
        self._extreme = seed % 4 == 0
        base, changes = _ALL_RIGS[self.name]
        self.rig = changed_rig(base, changes | ({'goal.max_steps': _SWING_STEPS} if 'acrobot' in base else {}))
        self.violations, self.true_trip = [], ''

    def __str__(self):
        return self.name

    def _error(self, low, high):
        return self._draw.choice([low, high]) if self._extreme else self._draw.uniform(low, high)

    def true_rig(self):
        uniform, changes = self._error, {'efforts': [-1e-4, 1e-4]}
        factors = {f'hardware.motor.{key}': uniform(0.8, 1.2) for key in _MOTOR_FACTORS if key != 'gear_ratio'}
        factors['hardware.motor.supply_voltage'] = uniform(0.95, 1.05)
        for joint in self.rig.joint_names:
            factors |= {f'joints.{joint}.{key}': uniform(0.7, 1.3) for key in ('mass', 'inertia')}
            factors[f'joints.{joint}.centre_of_mass'] = uniform(0.95, 1.05)
            factors |= {f'joints.{joint}.{kind}_friction': 3 ** uniform(-1, 1) for kind in ('coulomb', 'viscous')}
        changes |= {key: factor * value for key, factor in factors.items() if (value := _value(self.name, key))}
        changes['timing.delay'] = self.rig.delay + uniform(0, 0.01)
        changes['timing.integration_step'] = 0.0005 if self.rig.kind == 'acrobot' else 0.0025
        base, own = _ALL_RIGS[self.name]
        return changed_rig(base, own | changes)

    def _is_true_trip(self):
        """A limit that was really passed, or a cable that the motor really failed to unwind."""
        wound = max(map(abs, self.board.rig.positions)) > math.pi - HANGING_WITHIN
        return 'passed its hard limit' in self.message or ('unwind them by hand' in self.message and wound)

    def _agent(self):
        if self.name.startswith('bench') and self.seed % 3:
            return load_policy('pretrained', 'acrobot_bench').frozen_agent(self.seed)
        pumps = self.rig.kind == 'acrobot' and self._draw.random() < 0.5
        return rule_agent(self.rig, 'pump' if pumps else 'random', self.seed)

    def play(self):
        torque = self._error(0.8, 1.2) if self.rig.hardware.servos else 1.0
        self.board = _watched_board(self.true_rig(), self.rig.max_effort, (), self.seed, torque=torque)
        bench = Bench(self.rig, board=self.board, arm=False)
        if self.rig.kind == 'acrobot':
            zero_errors = [math.radians(self._error(-7, 7)) for _ in range(2)]
            bench.plant._offsets = [at + error for at, error in zip(bench.plant._offsets, zero_errors, strict=True)]
        armed_at = bench.now
        bench.loop.arm()
        lifting = self.rig.kind == 'cartpole'
        bench.hold(
            0.0,
            60,
            until=lambda: bench.loop.state is not State.SETTLING or (lifting and 'To start' in ''.join(bench.told)),
        )
        self.arming_seconds, self.response = bench.now - armed_at, bench.plant.motion.response
        self.played = 0 if bench.loop.gate.fault else _play_cycles(bench, self._agent(), self.cycles)
        self.message = bench.loop.gate.fault
        bench.plant.close()
        if self._is_true_trip():
            self.true_trip = self.message
        elif self.played < self.cycles:
            self.violations.append(f'cycle {self.played}: {self.message or "it never settled"}')
        if self.board.largest_share >= MOST_EFFORT:
            self.violations.append(f'{self.board.largest_share:.2f} times the effort')
        return self
