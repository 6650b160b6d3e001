import pytest

from cvrl_ros import load_policy
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.experiments.filming import film
from cvrl_ros.experiments.training import train
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from reports.pages import ParsedPage
from rig_builders import changed_rig


@pytest.mark.parametrize(
    ('rig', 'agent', 'seeds', 'own_figure'),
    [
        ('acrobot', 'qdot', 1, 'Tip height'),
        ('acrobot_bench', 'pump', 1, 'Tip height'),
        ('cartpole', 'random', 3, 'Cart position'),
    ],
)
def test_a_run_ends_with_its_curve_and_the_attempt_that_is_scored_first(tmp_path, rig, agent, seeds, own_figure):
    run = plan_run(RunOptions(rig=rig, agent=agent, episodes=20, out=str(tmp_path)), in_process=True, seeds=seeds)
    summary = train(run)
    page = ParsedPage(tmp_path / 'report.html')
    assert {'Learning curve', 'Stroboscopic picture', 'Angles', 'Energy', own_figure} <= set(page.figures)
    assert f'{summary["successes"]} of {20 * seeds} episodes succeeded' in page.text
    assert ('does not learn' in page.text) == ('exploration' not in page.text) == (agent != 'qdot')
    policy = load_policy(tmp_path / ('policy.npz' if seeds == 1 else 'policies/seed-0.npz'))
    attempt, motion = film(policy, run.rig)
    assert [attempt] == evaluate([policy], run.rig, 1)[0].episodes
    assert motion.time[-1] == pytest.approx(attempt.steps * run.rig.period)
    assert f'after {attempt.steps} steps' in page.text


def test_an_excitation_is_not_reported_as_a_failed_swing_up(tmp_path):
    summary = train(plan_run(RunOptions(agent='excite', set=('seconds=5',), out=str(tmp_path)), in_process=True))
    page = ParsedPage(tmp_path / 'report.html')
    assert 'Played torque for 5.0 s.' in page.text
    assert 'score' not in summary and 'succeed' not in page.text and not page.figures


def test_a_film_ends_when_the_gate_trips():
    policy = Learner(plan_run(RunOptions(agent='pump')), 0).policy()
    rig = changed_rig('acrobot', {'joints.elbow.soft_limit.speed': 0.01, 'joints.elbow.hard_limit.speed': 0.02})
    attempt, motion = film(policy, rig)
    assert not attempt.success
    assert motion.time[-1] < rig.period
