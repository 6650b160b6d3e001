import math
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cvrl_ros import load_policy, load_rig
from cvrl_ros.agents.pretrained import pretrained_path
from cvrl_ros.control.loop import State
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.virtual.board import VirtualBoard
from cvrl_ros.hardware.virtual.rough_rig import RoughRig
from cvrl_ros.hardware.virtual.rough_trial import RoughTrial
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from hardware.bench import Bench

pytest.importorskip('mujoco')
BENCH = load_rig('acrobot_bench')


def bench_with(driven_joint='elbow', **link):
    content = describe_rig(BENCH) | {'driven_joint': driven_joint}
    for joint in content['joints'].values():
        joint.update(link)
    return parse_rig(content, 'test')


def driven(rig, roughness, effort, seconds):
    moving = RoughRig(rig, roughness, 0.001)
    for _ in range(round(seconds * 1000)):
        moving.advance(effort)
    return moving


@pytest.mark.parametrize('joint', ['elbow', 'shoulder'])
def test_without_roughness_it_moves_as_our_equations_do(joint):
    rig = bench_with(joint, coulomb_friction=0.0)
    efforts = np.zeros((500, 2))
    efforts[:, rig.driven_index] = 1.0
    expected = rig.rollout(np.zeros(4), efforts, 0.001)[-1, :2]
    assert np.abs(expected).max() > 0.5
    assert driven(rig, Roughness(), 1.0, 0.5).positions == pytest.approx(
        expected, abs=0.002 if joint == 'elbow' else 0.02
    )


def test_a_joint_sticks_below_its_stiction_and_slides_above_it():
    rig = bench_with('shoulder')
    stiction = rig.joints.shoulder.coulomb_friction
    roughness = Roughness(sliding_share=0.8, gearbox_share=0.7)
    assert abs(driven(rig, roughness, 0.95 * stiction, 2.0).positions[0]) < 2e-4
    assert driven(rig, roughness, 1.2 * stiction, 0.5).positions[0] > 0.02


def test_a_link_swings_freely_within_the_backlash():
    moving = RoughRig(BENCH, Roughness(gearbox_share=1.0, backlash=0.008), 0.001)
    moving.velocities[1] = 0.06
    angles = []
    for _ in range(300):
        moving.advance(0.0)
        angles.append(moving.positions[1])
    assert 0.007 < max(angles) < 0.0085


@pytest.mark.parametrize(
    'effect',
    [{'cable_stiffness': 0.02, 'cable_rest': 0.5}, {'ripple': 0.05, 'ripple_phase': 1}, {'current_lag': 0.004}],
    ids=str,
)
def test_each_effect_changes_the_motion_a_little(effect):
    change = driven(BENCH, Roughness(**effect), 1.0, 0.2).positions - driven(BENCH, Roughness(), 1.0, 0.2).positions
    assert 0.001 < np.abs(change).max() < 0.1


def test_a_trial_delays_clamps_counts_and_misplaces_the_zero():
    roughness = replace(Roughness.draw(1), delay=0.2)
    trial = RoughTrial(BENCH, roughness, seed=3)
    assert 0 < np.abs(trial.moving.positions).max() <= math.radians(1)
    assert trial.step(50.0) == [0, 0]
    counts = np.array(trial.step(0.0)) / BENCH.joints.elbow.resolution
    assert counts == pytest.approx(counts.round())
    within_limit = RoughTrial(BENCH, roughness, seed=3)
    within_limit.step(1.0)
    assert within_limit.step(0.0) == trial.reading != [0, 0]


@pytest.mark.parametrize('roughness', [None, Roughness()])
def test_a_push_lasts_as_long_as_asked(roughness):
    moving = VirtualBoard(bench_with(coulomb_friction=0.0, viscous_friction=0.0), roughness=roughness).rig
    moving.push(2.0, 0.005)
    for _ in range(10):
        moving.advance(0.0)
    momentum = BENCH.mechanics.mass_matrix(moving.positions)[0] @ moving.velocities
    assert momentum == pytest.approx(0.01, rel=0.02)


def test_the_driver_swings_a_rough_rig_up_through_the_board():
    board = VirtualBoard(BENCH, step_us=2500, roughness=Roughness.draw(2))
    (episode,) = Bench(BENCH, board=board).play(load_policy(pretrained_path(BENCH)).frozen_agent())
    assert episode.success


def test_the_judge_fails_a_rig_that_hangs_and_one_that_spins():
    class Steady:
        def __init__(self, effort):
            self.act = lambda reading: effort

        def reset(self, seed):
            pass

    judge = runpy.run_path(str(Path(__file__).resolve().parents[2] / 'benchmarks/rough_rigs.py'))
    attempt = judge['attempt']
    rig = judge['hidden_rig'](BENCH, 0).model_copy(update={'efforts': (-3.0, 3.0)})
    hanging = attempt(Steady(0.0), rig, Roughness.draw(0), 0, seconds=1)
    assert (hanging.held, hanging.share_up, hanging.passed_limit) == (False, 0, False)
    assert attempt(Steady(3.0), rig, Roughness.draw(0), 0).passed_limit


def test_a_cart_or_a_missing_mujoco_is_refused(monkeypatch):
    with pytest.raises(BadInput, match='only an Acrobot or a Pendubot'):
        RoughRig(load_rig('cartpole'), Roughness(), 0.001)
    monkeypatch.setitem(sys.modules, 'mujoco', None)
    with pytest.raises(BadInput, match='`rough` extra'):
        RoughRig(BENCH, Roughness(), 0.001)


def test_a_rough_rig_stands_and_is_brought_down_inside_its_soft_limits():
    rig = load_rig('acrobot_hold')  # It must be up after 5 s, and stay up.
    board = VirtualBoard(rig, step_us=2000, roughness=Roughness.draw(1))
    bench = Bench(rig, board=board)
    speeds = []
    bench.wire.tamper = lambda sent: speeds.append(np.abs(board.rig.velocities).max()) or sent
    (episode,) = bench.play(load_policy('pretrained', 'acrobot_hold').frozen_agent())
    assert episode.success
    assert (bench.loop.state, bench.loop.gate.fault) == (State.READY, '')
    assert max(speeds[600:]) < 0.85 * rig.joints.elbow.soft_limit.speed
