"""Failure is told as failure, with its cause."""

import math

import pytest

from cvrl_ros import load_policy, load_rig
from cvrl_ros.agents.excitation import ExcitationAgent, ExcitationSettings
from cvrl_ros.errors import JobFailed
from cvrl_ros.experiments.diagnosis import likely_cause
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.experiments.playing import play_alone
from cvrl_ros.experiments.studies.conducting import conduct
from cvrl_ros.experiments.studies.grid import plan_grid
from cvrl_ros.experiments.studies.options import StudyOptions
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from cvrl_ros.simulation.lanes import Simulation
from cvrl_ros.simulation.purposes import Purpose
from rig_builders import changed_rig


class Pumping(ExcitationAgent):
    def __init__(self, rig, effort):
        super().__init__(rig, ExcitationSettings(episodes=1, seconds=5), 0, False)
        self._effort = effort

    def act(self):
        return math.copysign(1, -self._changes[0]) * self._effort


def test_an_agent_gets_no_more_than_the_rigs_largest_effort():
    rig = load_rig('acrobot')

    def episodes(effort):
        return list(play_alone(Simulation(rig, Purpose.TRAINING), Pumping(rig, effort), range(1)))

    assert episodes(50) == episodes(1) != episodes(0.5)
    for effort in (math.nan, math.inf):
        with pytest.raises(JobFailed, match='the agent answered'):
            episodes(effort)


def untrained(agent, rig):
    return Learner(plan_run(RunOptions(agent=agent, rig=rig)), 0).policy()


@pytest.mark.parametrize(
    ('name', 'changes', 'agent', 'cause'),
    [
        ('acrobot_template', {}, None, 'too little torque'),  # though its attempts end at a limit
        ('acrobot_bench', {'goal.height': 0.495}, None, 'the goal'),
        ('acrobot_bench', {'joints.shoulder.soft_limit.speed': 1}, None, 'joints.shoulder.soft_limit.speed'),
        ('acrobot_bench', {}, 'pump', 'joints.elbow.soft_limit.position'),
        ('acrobot', {'goal.height': 1.5}, 'random', 'the policy'),
        ('cartpole', {'joints.cart.soft_limit.speed': 0.01}, None, 'joints.cart.soft_limit.speed'),
    ],
)
def test_the_likely_cause_is_found(name, changes, agent, cause):
    policy = untrained(agent, name) if agent else load_policy('pretrained', name)
    (result,) = evaluate([policy], changed_rig(name, changes), 3)
    assert result.never == (name != 'cartpole')
    assert cause in likely_cause(policy, result)


def test_a_sweep_does_not_take_early_failure_for_speed(tmp_path):
    options = StudyOptions(
        rig='acrobot_bench', grid=('agent=pump,random',), episodes=10, seeds=2, workers=1, out=str(tmp_path)
    )
    summary, text = conduct(plan_grid(options), options)
    pump = summary['cells']['agent=pump']
    assert (pump['final length']['value'], pump['score']['value'], pump['score']['never']) == (50, 1000, True)
    assert pump['training steps']['value'] < 10 * 50
    assert 'None is best' in text and '1,000' not in text
    assert 'agent=pump scores never: most attempts do not reach the goal. Likely cause: a limit' in text
