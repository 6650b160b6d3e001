"""`cvrl check`, with a scripted operator on simulated time. benchmarks/bring_up.py tries many more rigs."""

import itertools
import math
import random

import pytest

from cvrl_ros.cli import hardware
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.guide import Guide
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.station import Station
from cvrl_ros.hardware.virtual.board import VirtualBoard
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.loading import read_rig, rig_path
from hardware.bench import Wire
from hardware.checked_rigs import Check
from rig_builders import changed_rig

BENCH = read_rig('acrobot_bench')
QUARTER_TURNS = [(0, 0), (math.pi / 2 + 0.05, 0), (0, 0), (0, math.pi / 2 - 0.05), (0, 0), (0, 0)]


def board_with(name, changes=None, mishaps=()):
    return VirtualBoard(changed_rig(name, changes or {}), [(mishap, None) for mishap in mishaps], step_us=5000)


def operator_of(board, poses):
    """Holds each pose that is asked for, and confirms once the driver has seen it."""
    poses = list(poses)
    positions = board.rig.positions
    looks = itertools.count(1)

    def move(effort):
        positions[:] += (poses[0] - positions).clip(-0.01, 0.01)

    def confirmed():
        return next(looks) % 10 == 0 and bool(poses.pop(0))

    board.rig.advance = move
    board._hand = None
    return confirmed


def test_without_arm_or_operator_it_only_watches(tmp_path):
    check = Check('acrobot_bench', board_with('acrobot_bench'), tmp_path, arm=False)
    assert check.summary['positions'] == {'shoulder': 0, 'elbow': 0}
    assert not (check.summary['out'] or check.torques)


def test_it_corrects_an_encoders_direction_and_scale(tmp_path):
    board = board_with('acrobot_bench', {'joints.elbow.encoder': {'counts_per_turn': 9600, 'sign': -1}})
    found = Check('acrobot_bench', board, tmp_path, arm=False, operator=operator_of(board, QUARTER_TURNS)).rig.joints
    assert found.shoulder == BENCH.joints.shoulder
    assert (found.elbow.encoder.sign, found.elbow.resolution) == (-1, pytest.approx(math.tau / 9600))


def test_it_names_an_encoder_that_does_not_count(tmp_path):
    board = board_with('acrobot_bench', mishaps=[Mishap.FROZEN_ENCODER])
    check = Check('acrobot_bench', board, tmp_path, arm=False, operator=operator_of(board, QUARTER_TURNS))
    assert 'elbow did not count' in check.error


def test_a_wrong_pulley_is_named_and_not_hidden_in_the_encoders_ratio(tmp_path):
    board = board_with('cartpole_template', {'joints.cart.pulley_circumference': 0.04})
    poses = [(0, math.pi), (0.2, math.pi), (0, math.pi)]
    check = Check('cartpole_template', board, tmp_path, operator=operator_of(board, poses))
    assert 'pulley_circumference, which would have to be 0.04 m' in check.error
    assert not (check.out.exists() or check.torques)


@pytest.mark.parametrize(
    ('name', 'both', 'reversed_key', 'dead_band'),
    [
        ('acrobot_bench', {}, 'joints.elbow.encoder.sign', 0.1),
        ('acrobot_bench', {'driven_joint': 'shoulder'}, 'hardware.motor.sign', 0.0),
        ('cartpole_template', {}, 'joints.short_pole.encoder.sign', 0.05),
    ],
)
def test_it_mends_a_sign_and_finds_the_dead_band(tmp_path, name, both, reversed_key, dead_band):
    board = board_with(name, both | {reversed_key: -1, 'hardware.motor.dead_band': dead_band})
    check = Check(changed_rig(name, both), board, tmp_path)
    band = check.rig.hardware.motor.dead_band
    assert check.summary['changes'] == {reversed_key: -1, 'hardware.motor.dead_band': band}
    assert band == pytest.approx(dead_band, abs=0.015)
    assert check.first_spell < 2
    assert check.largest_share < 1.3


def test_friction_is_not_taken_for_dead_band(tmp_path):
    check = Check('acrobot_template', board_with('acrobot_template', {'joints.elbow.coulomb_friction': 0.05}), tmp_path)
    assert check.summary['motor']['friction'] == pytest.approx(0.05, rel=0.25)
    assert check.out.read_text() == rig_path('acrobot_template').read_text()


def test_a_dead_band_that_takes_most_of_the_effort_is_measured_with_the_scale(tmp_path):
    true = {'hardware.motor.dead_band': 0.075, 'hardware.motor.resistance': 2.4}
    check = Check('acrobot_template', board_with('acrobot_template', true), tmp_path)
    assert check.rig.hardware.motor.dead_band == pytest.approx(0.075, abs=0.01)
    assert check.summary['motor']['torque_scale'] == pytest.approx(3 / 2.4, rel=0.08)
    assert '# and this: the share of full duty that gives nothing' in check.out.read_text()


@pytest.mark.parametrize(
    ('true', 'mishaps', 'named'),
    [
        ({'hardware.motor.gear_ratio': 6}, [], 'gear_ratio'),
        ({'hardware.motor.gear_ratio': 6}, [Mishap.REVERSED_MOTOR], 'ook at'),
        ({}, [Mishap.JAM], 'stands still'),
    ],
)
def test_what_no_sign_explains_is_refused_within_two_seconds(tmp_path, true, mishaps, named):
    check = Check('acrobot_bench', board_with('acrobot_bench', true, mishaps), tmp_path)
    assert named in check.error
    assert check.torques[-1][0] - check.torques[0][0] < 2
    assert check.largest_share < 2
    assert not check.out.exists()


def test_a_poor_fit_is_refused(tmp_path):
    """A poor contact takes half the torque now and then, once the probe is over."""
    board = board_with('acrobot_bench')
    advance = board.rig.advance
    board.rig.advance = lambda effort: advance(
        effort * (1 if board.time_us < 4.5e6 else random.Random(board.time_us // 300_000).choice([0.5, 1]))
    )
    check = Check('acrobot_bench', board, tmp_path)
    assert 'the best fit misses' in check.error
    assert not check.out.exists()


def test_a_stop_before_or_during_the_pulses_ends_them(tmp_path):
    board = board_with('acrobot_bench')
    check = Check('acrobot_bench', board, tmp_path, stopped=lambda: abs(board.effort) > 0.5)
    assert '`cvrl stop`' in check.error
    assert check.torques[-1][0] - check.torques[0][0] < 1
    assert not Check('acrobot_bench', board, tmp_path, stopped=lambda: True).torques


def test_ctrl_c_during_the_pulses_switches_the_motor_off(tmp_path):
    wire = Wire(board := board_with('acrobot_bench'))
    guide = Guide(Station(lambda each: SerialPlant(each, wire, wire), lambda: bool(board.effort)))
    with pytest.raises(KeyboardInterrupt):
        guide.check('acrobot_bench', tmp_path / 'out.yaml', arm=True)
    board.step(wire.to_board)
    assert not board.enabled


def test_a_place_that_cannot_hold_the_findings_is_refused_first(tmp_path):
    (tmp_path / 'file').touch()
    with pytest.raises(BadInput, match=r'out: .* is not a folder'):
        hardware.check('acrobot_bench', str(tmp_path / 'port'), out=tmp_path / 'file' / 'out.yaml')


def test_a_file_that_may_not_drive_a_motor_is_refused_before_the_port_is_looked_for(tmp_path):
    with pytest.raises(BadInput, match='A real motor needs keys'):
        hardware.check('acrobot', str(tmp_path / 'port'), arm=True, out=tmp_path / 'out.yaml')


def test_ctrl_c_before_the_board_answers_claims_no_board_and_no_fault(tmp_path, capsys):
    wire = Wire(VirtualBoard(BENCH))
    guide = Guide(Station(lambda each: SerialPlant(each, wire, wire), lambda: True))
    with pytest.raises(KeyboardInterrupt):
        guide.check('acrobot_bench', tmp_path / 'out', arm=True)
    assert capsys.readouterr().err == ''
