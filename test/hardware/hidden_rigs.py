"""Rough rigs that setup never sees, what their owners would say of them, and a setup on simulated time."""

import math
import random
from collections import deque
from dataclasses import dataclass

from cvrl_ros.commissioning.journal import Journal
from cvrl_ros.commissioning.request import opened_folder, read_request
from cvrl_ros.commissioning.steps import Setup
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.station import Station
from cvrl_ros.hardware.virtual.board import VirtualBoard
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.rigs.loading import parse_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.storage.yaml_text import dump_yaml
from hardware.bench import Wire

_GRAVITY = 9.81


@dataclass(frozen=True)
class HiddenRig:
    """Odd seeds have a plain bridge and a gearbox. Half of either kind are Pendubots."""

    truth: Rig
    answers: dict
    seed: int

    @classmethod
    def drawn(cls, seed):
        draws = random.Random(f'owner {seed}')
        driven = 'shoulder' if seed % 4 >= 2 else 'elbow'
        answers = {'driven_joint': driven}
        density = draws.uniform(0.4, 1.5)
        joints = {name: _link(name, density, draws, answers) for name in ('shoulder', 'elbow')}
        upper, lower = joints.values()
        weights = {'elbow': _GRAVITY * lower['mass'] * lower['centre_of_mass']}
        weights['shoulder'] = weights['elbow'] + _GRAVITY * (
            upper['mass'] * upper['centre_of_mass'] + lower['mass'] * upper['length']
        )
        for name, joint in joints.items():
            joint['coulomb_friction'] = weights[name] * 0.003 * 20 ** draws.random()
            joint['viscous_friction'] = weights[name] * draws.uniform(0.0002, 0.002)
        rated = weights['shoulder'] * draws.uniform(0.2, 0.8)
        motor = _motor(rated, bool(seed % 2), draws, answers)
        gear = motor['gear_ratio']
        # A small 12 V motor has about 10 g·cm². Makes differ by a factor of two either way, and no owner knows.
        rotor = 1e-6 * (rated / gear / 0.0125) ** 1.2 * 2 ** random.Random(f'rotor {seed}').uniform(-1, 1)
        joints[driven] |= {'rotor_inertia': rotor, 'rotor_gear_ratio': gear}
        answers['rotor_inertia'] = 'unknown'
        if seed % 2:
            joints[driven]['coulomb_friction'] += rated * draws.uniform(0.05, 0.15)
            joints[driven]['viscous_friction'] += rated * draws.uniform(0.002, 0.01)
        content = {
            'kind': 'acrobot',
            'name': f'hidden_{seed}',
            'driven_joint': driven,
            'joints': joints,
            'efforts': [-1e-4, 1e-4],
            'timing': {'period': 0.01, 'encoder_rate': 100, 'integration_step': 1e-5},
            'goal': {'height': 0, 'max_steps': 1},
            'hardware': {'motor': motor},
        }
        return cls(parse_rig(content, content['name']), answers, seed)

    def board(self, seed=0):
        """The seed chooses how far from hanging it starts."""
        return WatchedBoard(self.truth, (), 1000 * self.seed + seed, 2000, Roughness.draw(self.seed))

    def write_answers(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / 'answers.yaml').write_text(dump_yaml(self.answers))


def _link(name, density, draws, answers):
    """A rod with a weight at its end: the elbow's bearing and what it carries, or a bob."""
    length = draws.uniform(0.15, 0.5)
    rod = density * length
    weight = rod * (draws.uniform(0.3, 1.5) if name == 'shoulder' else draws.uniform(0, 1))
    mass = rod + weight
    centre = (rod / 2 + weight) * length / mass
    pulses = draws.choice([500, 600, 1000])
    answers |= {
        f'{name}_length': round(100 * length, 1),
        f'{name}_mass': round(1000 * mass * draws.uniform(0.7, 1.3)),
        f'{name}_balance': round(100 * centre * draws.uniform(0.95, 1.05), 1),
        f'{name}_pulses': pulses,
        f'{name}_encoder_turns': 1,
        f'{name}_cable_turns': draws.choice([1.5, 2, 3]),
    }
    return {
        'mass': mass,
        'length': length,
        'centre_of_mass': centre,
        'inertia': (rod / 3 + weight) * length**2 - mass * centre**2,
        'encoder': {'counts_per_turn': 4 * pulses, 'sign': draws.choice([-1, 1])},
    }


def _motor(rated_torque, is_cheap, draws, answers):
    volts = 12 if rated_torque < 1 else 24
    per_amp = volts / draws.uniform(25, 50)
    gear = draws.choice([10, 19, 30] if is_cheap else [1, 4, 6])
    rated = rated_torque / per_amp
    motor = {'torque_constant': per_amp / gear, 'gear_ratio': gear, 'rated_current': rated}
    motor['sign'] = draws.choice([-1, 1])
    answers |= {'gear_ratio': gear, 'rated_voltage': volts, 'rated_current': round(rated, 3)}
    answers['no_load_speed'] = round(volts / (per_amp * draws.uniform(0.8, 1.2)) * 60 / math.tau)
    if not is_cheap:
        most = rated * draws.uniform(2, 4)
        answers |= {'driver': 'current', 'full_scale_current': round(most * draws.uniform(0.8, 1.2), 2)}
        return motor | {'mode': 'current', 'full_scale_current': most}
    resistance = volts / (rated * draws.uniform(3, 6))
    bridge = draws.choice(['direction_pwm', 'two_inputs'])
    answers |= {'driver': bridge, 'supply_voltage': volts}
    answers['stall_current'] = round(volts / (resistance * draws.uniform(0.8, 1.2)), 2)
    cheap = {'mode': 'pwm', 'bridge': bridge, 'supply_voltage': volts, 'resistance': resistance}
    return motor | cheap | {'dead_band': draws.uniform(0, 0.12)}


class WatchedBoard(VirtualBoard):
    """`most` is the largest effort of the file that the driver has now."""

    def __init__(self, truth, *arguments, **options):
        super().__init__(truth, *arguments, **options)
        self.truth = truth
        self.most = math.inf
        self.largest_share = 0.0
        self.farthest = [0.0, 0.0]
        self.poses = deque(maxlen=30_000)
        """The time and the true angles, for the last minute."""

    def step(self, received):
        sent = super().step(received)
        if self.enabled:
            self.largest_share = max(self.largest_share, abs(self.effort) / self.most)
        angles = self.rig.positions.tolist()
        self.farthest = [max(most, abs(angle)) for most, angle in zip(self.farthest, angles, strict=True)]
        self.poses.append((self.time_us * 1e-6, *angles))
        return sent


def station_for(board, say=id, interrupted=lambda: False, stopped=lambda: False):
    wire = Wire(board)

    def connect(rig):
        board.most = rig.max_effort
        return SerialPlant(rig, wire, wire, tell=say)

    return Station(connect, interrupted, stopped, say)


def set_up(board, folder, rig=None, task=None, *, arm=True, attempts=3, seconds=25, most=math.inf, **stops):
    """What `cvrl setup` does, with the board's clock for the real one."""
    with opened_folder(folder):
        request = read_request(folder, rig, task, 'wire', arm, attempts, seconds, most)
        journal = Journal(folder)
        return Setup(request, station_for(board, journal.say, **stops), journal).run()
