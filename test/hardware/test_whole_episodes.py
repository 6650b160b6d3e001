"""Agents play through the driver, on simulated time."""

import math
import random

import pytest

from cvrl_ros import load_policy
from cvrl_ros.control.loop import State
from cvrl_ros.rigs.loading import read_rig
from hardware.bench import PWM_MOTOR, Bench, rule_agent
from hardware.emulated_board import FirmwareOnRig
from rig_builders import CHEAP_RIG, DRIVABLE_CHEAP_RIG, DRIVABLE_PAPER_ACROBOT, changed_rig, varied_bench

BENCH = read_rig('acrobot_bench')


@pytest.fixture
def swinger():
    return load_policy('pretrained', BENCH).frozen_agent()


def assert_hangs_ready(bench):
    assert (bench.loop.state, bench.loop.gate.fault) == (State.READY, '')
    assert bench.loop.frame.positions == pytest.approx([0, 0], abs=0.13)
    assert bench.board.rig.velocities == pytest.approx([0, 0], abs=0.1)


def test_twenty_swing_and_reset_cycles_cause_no_trip(swinger):
    bench = Bench(BENCH)
    episodes = bench.play(swinger, 20)
    assert_hangs_ready(bench)
    assert sum(episode.success and episode.steps <= 25 for episode in episodes) >= 16


@pytest.mark.parametrize('motor', [{}, {'hardware.motor': PWM_MOTOR}], ids=['current driver', 'plain bridge'])
def test_a_trained_agent_swings_the_real_firmware_up(swinger, motor):
    rig = changed_rig('acrobot_bench', motor)
    bench = Bench(rig, board=FirmwareOnRig(rig))
    (episode,) = bench.play(swinger)
    assert episode.success
    assert_hangs_ready(bench)
    assert not any(bench.plant.health().values())


@pytest.mark.parametrize(('agent', 'learning'), [('pump', False), ('qdot', True)])
@pytest.mark.parametrize('seed', [1, 2, 4])
def test_other_rigs_are_braked_from_their_soft_limits_and_trip_no_guard(seed, agent, learning):
    rig = varied_bench(random.Random(seed).uniform)
    bench = Bench(rig)
    assert len(bench.play(rule_agent(rig, agent, seed, learning), 2)) == 2
    assert_hangs_ready(bench)


def test_the_frictionless_rig_is_braked_to_rest():
    bench = Bench(changed_rig('acrobot', DRIVABLE_PAPER_ACROBOT))
    assert bench.play(rule_agent(bench.rig))[0].success
    assert_hangs_ready(bench)


def test_a_rig_whose_gearbox_locks_a_damper_comes_down_within_eight_seconds():
    truth = changed_rig(CHEAP_RIG, {'joints.shoulder.coulomb_friction': 0.005, 'joints.elbow.mass': 0.24})
    bench = Bench(changed_rig(CHEAP_RIG, DRIVABLE_CHEAP_RIG), true_rig=truth)
    started = bench.now
    (episode,) = bench.play(rule_agent(bench.rig))
    assert bench.now - started - episode.steps * bench.rig.period < 8
    assert (bench.loop.state, bench.loop.gate.fault) == (State.READY, '')
    assert any(line.startswith('Coming down for 2 s') for line in bench.told)


def wound(rig, turns):
    """Armed, after a hand has wound the joints."""
    bench = Bench(rig, arm=False)
    for step in range(21):
        bench.board.rig.positions[:], bench.board.rig.velocities[:] = [math.tau * n * step / 20 for n in turns], 0
        bench.run(0.01)
    bench.run(0.1)
    bench.loop.arm()
    return bench


@pytest.mark.parametrize('turns', [(1, 0), (0, -1), (1, -1), (-1, -1)])
def test_cables_are_unwound_before_an_episode(turns):
    bench = wound(BENCH, turns)
    bench.hold(0.0, 30, until=lambda: bench.loop.state is not State.SETTLING)
    assert_hangs_ready(bench)


def test_a_motor_too_weak_to_unwind_gives_up():
    bench = wound(changed_rig('acrobot_bench', {'efforts': [-0.1, 0.1]}), (1, 0))
    bench.plant.motion.passed = True  # The probe would find it too weak first.
    bench.plant.release()
    assert bench.hold(0.0, 31, until=lambda: 'unwind them by hand' in bench.loop.gate.fault)


def test_a_trained_agent_balances_the_cart():
    bench, agent, steps = Bench(read_rig('cartpole')), load_policy('pretrained', 'cartpole').frozen_agent(), []
    for _ in range(5):
        assert bench.run(3, until=lambda: not bench.plant.obstacle)
        bench.loop.arm()
        steps += [episode.steps for episode in bench.play(agent)]
        assert (bench.loop.state, bench.loop.gate.fault) == (State.DISARMED, '')
    assert sorted(steps)[2] >= 120  # Random pushes last about 20.
