import copy
import math
import subprocess
import sys

import numpy as np
import pytest
import torch

from cvrl_ros import load_policy, load_rig
from cvrl_ros.agents.catalogue import choose_settings, make_agent
from cvrl_ros.agents.hold import perceptron
from cvrl_ros.agents.hold.batch import STEP, fit_values
from cvrl_ros.agents.hold.feasibility import doubts
from cvrl_ros.agents.hold.rough_lanes import advance_roughly, draw_flaws, new_flaws, rough_models
from cvrl_ros.agents.policy import Policy
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.experiments.filming import film
from cvrl_ros.experiments.olympics import olympic_trial
from cvrl_ros.experiments.playing import play, play_by_runner
from cvrl_ros.reports.holding import holding_table, measure_holding
from cvrl_ros.reports.motion import Motion
from cvrl_ros.rigs.endings import Ending
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.simulation.dynamics import LANES, new_blocks
from cvrl_ros.simulation.judging import judge, new_task_state
from cvrl_ros.simulation.lanes import BLOCK, Simulation, start_episode
from cvrl_ros.simulation.model import pack_model
from cvrl_ros.simulation.purposes import Purpose

RIGS = ('acrobot_hold', 'pendubot_hold', 'acrobot_olympics', 'pendubot_olympics', 'acrobot_olympics_encoders')


def learner(name, **changes):
    rig = load_rig(name)
    return make_agent('hold', rig, choose_settings('hold', rig, 'tuned', changes), 3, learning=True)


def learn(agent, episodes):
    list(play(Simulation(agent.rig, Purpose.TRAINING, 5), [(agent, episodes)]))


def edited(**changes):
    content = describe_rig(load_rig('acrobot_hold'))
    for key, value in changes.items():
        *parents, last = key.split('__')
        place = content
        for parent in parents:
            place = place[parent]
        place[last] = value
    return parse_rig(content, 'edited')


@pytest.mark.parametrize(
    ('ups', 'ending'), [('00111', Ending.BALANCED), ('00011', Ending.OUT_OF_TIME), ('11101', Ending.OUT_OF_TIME)]
)
def test_the_task_counts_steps_up_and_succeeds_only_on_an_unbroken_second_half(ups, ending):
    models, state = pack_model(load_rig('acrobot_hold'), max_steps=len(ups)), new_task_state()
    readings = [np.array([math.pi * int(up), 0.0]) for up in ups]
    verdicts = [judge(models, state, reading, number + 1, False) for number, reading in enumerate(readings)]
    assert verdicts == list(zip(map(float, ups), [Ending.NONE] * 4 + [ending], strict=True))


def test_the_gradient_is_the_one_that_torch_finds():
    random, count = np.random.default_rng(0), 20
    optimisers, steps = perceptron.new_optimiser(count, random), new_blocks(STEP, 2)
    optimisers['weights'][0, :, perceptron.WIDTH :] = random.normal(0, 0.3, (3, 3, perceptron.WIDTH))
    steps['inputs'], steps['target'] = random.normal(size=steps['inputs'].shape), random.normal(size=(2, 32))
    weights = torch.tensor(optimisers['weights'][0], dtype=torch.float64, requires_grad=True)
    units = torch.tensor(np.hstack(steps['inputs'])[:count].T, dtype=torch.float64)
    for layer in weights:
        sums = units @ layer[: units.shape[1]] + layer[64]
        x = (sums / 3).clamp(-1, 1)
        units = sums * (0.5 + 0.75 * x - 0.25 * x**3)
    errors = units @ weights[2, 65] + weights[2, 66, 0] - torch.tensor(steps['target'].ravel())
    (errors.square().sum() / 2).backward()

    fit_values(optimisers, new_blocks(perceptron.ACTIVATIONS), steps, np.array([[0, 1]]), count, 0.0)
    np.testing.assert_allclose(optimisers['gradient'][0], weights.grad, rtol=1e-3, atol=1e-3)


def test_a_few_seconds_of_practice_stand_a_pendubot_up():
    agent = learner('pendubot_olympics', episodes=1, batches=120)
    (before,) = evaluate([Policy.of('hold', agent)], agent.rig, 1)
    learn(agent, range(1))
    (after,) = evaluate([Policy.of('hold', agent)], agent.rig, 1)
    assert before.score == 0
    assert after.score > 0.7


def test_training_resumes_exactly_and_on_any_number_of_cores(monkeypatch):
    whole, first, second = (learner('acrobot_hold', episodes=3, batches=9, value_share=0.1) for _ in range(3))
    learn(whole, range(3))
    monkeypatch.setattr('os.sched_getaffinity', lambda _: range(5))
    learn(first, range(2))
    second.restore(first.checkpoint_arrays())
    learn(second, range(2, 3))
    np.testing.assert_equal(dict(second.checkpoint_arrays()), dict(whole.checkpoint_arrays()))
    assert not np.array_equal(second.policy_arrays()['correction'], first.policy_arrays()['correction'])


@pytest.mark.parametrize('memory', ['filter', 'history', 'reservoir', 'none'])
def test_only_a_memory_keeps_an_old_effort(memory):
    def units(effort):
        agent = learner('acrobot_hold', memory=memory)
        agent.begin([0.0, 0.0], 0)
        for imposed in (effort, 0.0, 0.0):
            agent.impose(imposed)
            agent.observe([0.0, 0.0], 0.0, Ending.NONE)
        return agent._controller.states['potentials'][0, :, 0]

    assert (abs(units(3.0) - units(0.0)).max() > 0.05) == (memory != 'none')


def test_a_long_stand_on_a_stuck_shoulder_does_not_move_the_zero():
    agent = learner('acrobot_hold')
    leaning = [math.pi + 0.04, 0.0]  # gravity's torque is two thirds of the stiction
    agent.begin(leaning, 0)
    for _ in range(6000):
        agent.impose(0.0)
        agent.observe(leaning, 0.0, Ending.NONE)
    assert abs(agent._controller.zero_filters['lean'][0, 0]) < 0.002


def test_a_policy_that_would_rest_for_ever_is_kicked_unless_it_stands():
    def efforts(reading):
        agent = learner('acrobot_hold')  # untrained, so it prefers no effort
        agent.begin(reading, 0)
        return [agent.observe(reading, 0.0, Ending.NONE) or agent.act() for _ in range(100)]

    hanging = efforts([0.0, 0.0])
    assert not any(hanging[:30])
    assert abs(hanging[-1]) == 3
    assert not any(efforts([math.pi, 0.0]))


def test_most_practice_rigs_truly_stick_and_the_rest_creep():
    rig = load_rig('acrobot_hold')
    models, blocks, flaws = rough_models(rig, 1.0), new_blocks(BLOCK), new_flaws(rig, 1.0)
    flaws['pushes'] = flaws['effort_noise'] = 0
    for lane in range(LANES):
        start_episode(models, blocks, lane, 0, int(Purpose.TRAINING), lane)
        draw_flaws(flaws[0], blocks[0], lane)
    blocks['position'][0, :2] = [[0.02], [0.0]]
    for _ in range(300):
        advance_roughly(models, blocks, flaws[0], np.zeros(LANES))
    stuck = abs(blocks['position'][0, 0] - 0.02) < 0.002
    assert LANES / 2 < stuck.sum() < LANES


def test_episodes_side_by_side_are_those_of_the_runner():
    policy = load_policy('pretrained', 'acrobot_hold')
    simulation = Simulation(policy.rig, Purpose.EVALUATION, 400, varied=True)
    alone = list(play_by_runner(copy.deepcopy(simulation), policy.frozen_agent(), range(5)))
    (together,) = play(simulation, [(policy.frozen_agent(), range(5))])
    assert [episode for _, episode in together] == alone
    assert len({episode.total_reward for episode in alone}) > 1


@pytest.mark.parametrize('name', [name for name in RIGS if 'olympics' in name])
def test_shipped_policies_recover_from_the_benchmarks_resets(name):
    policy = load_policy('pretrained', name)
    trials = [olympic_trial(policy, policy.rig, seed) for seed in range(2)]
    assert all(len(trial.recoveries) == 15 for trial in trials)
    assert 0.75 < np.mean([trial.score for trial in trials]) < 0.92  # the resets alone cost 0.05


def test_the_shipped_policy_stands_on_rough_rigs():
    pytest.importorskip('mujoco')
    from cvrl_ros.hardware.virtual.rough_trial import RoughTrial
    from cvrl_ros.hardware.virtual.roughness import Roughness

    policy = load_policy('pretrained', 'acrobot_hold')
    for seed in range(3):
        trial = RoughTrial(policy.rig, Roughness.draw(seed), seed)
        policy.reset()
        readings = [trial.reading]
        for _ in range(800):
            readings.append(trial.step(policy.act(readings[-1])))
        shoulder, elbow = np.transpose(readings[500:])
        assert (-0.2 * np.cos(shoulder) - 0.3 * np.cos(shoulder + elbow) > 0.45).all()


def test_a_policy_survives_wild_readings_and_needs_no_torch():
    code = """if True:
        import sys, cvrl_ros
        policy = cvrl_ros.load_policy('pretrained', 'acrobot_hold')
        fresh = [policy.act([0.01 * step, 0]) for step in range(9)]
        assert all(abs(policy.act([wild, -wild])) <= 3 for wild in (1e308, 0, 1e30, 3, -1e308, 0, 0))
        policy.reset()
        assert [policy.act([0.01 * step, 0]) for step in range(9)] == fresh
        assert 'torch' not in sys.modules
    """
    subprocess.run([sys.executable, '-c', code], check=True)


@pytest.mark.parametrize('name', RIGS)
def test_shipped_rigs_raise_no_doubt(name):
    assert doubts(load_rig(name)) == []


@pytest.mark.parametrize(
    ('changes', 'key'),
    [
        ({'efforts': [-0.5, 0.5]}, 'efforts'),
        ({'timing__period': 0.2}, 'timing.period'),
        ({'timing__delay': 0.052}, 'timing.period'),
        ({'joints__shoulder__encoder__counts_per_turn': 64}, 'encoder'),
        ({'joints__shoulder__soft_limit__position': 2.0}, 'joints.shoulder.soft_limit.position'),
    ],
)
def test_a_rig_that_cannot_hold_is_told_why(changes, key):
    assert doubts(edited(**changes))[0].startswith(f'{key}: ')


def test_a_report_tells_stands_from_swings_through_the_top():
    rig, time = load_rig('acrobot_hold'), np.arange(1001) / 100
    up = ((time >= 1) & (time < 1.2)) | ((time >= 2) & (time <= 5)) | (time >= 6.5)
    positions = np.column_stack([math.pi * up, 0 * time])
    holding = measure_holding(rig, Motion(rig, time + 7, positions, 0 * positions, np.where(up, 0.5, 3.0)))
    assert holding.share_up == pytest.approx(0.672)
    assert holding.stands[0][0] == pytest.approx(2)
    assert holding.recoveries == pytest.approx([1.5])
    assert holding.standing_effort == pytest.approx(0.5)


def test_behind_the_gate_it_stands_and_is_reported():
    policy = load_policy('pretrained', 'acrobot_hold')
    episode, motion = film(policy, policy.rig)
    rows = dict(holding_table(policy.rig, motion).rows)
    assert episode.success
    assert float(rows['time up'].split()[0]) == pytest.approx(episode.total_reward / 100, abs=0.02)
