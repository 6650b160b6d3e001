"""The reproductions and ablations: their grids, their measures, and their verdicts on made-up results."""

import json

import pytest

import cvrl_ros
from cvrl_ros.errors import BadInput
from cvrl_ros.experiments.studies import ablations, papers
from cvrl_ros.experiments.studies.cartpole_page import cartpole_page
from cvrl_ros.experiments.studies.options import StudyOptions
from cvrl_ros.experiments.studies.pages import ablation_page
from cvrl_ros.experiments.sweeps.folder import SweepFolder
from cvrl_ros.experiments.sweeps.outcome import Outcome
from cvrl_ros.experiments.sweeps.plan import make_cell
from cvrl_ros.experiments.sweeps.work import train_and_score
from processes import cvrl


def outcomes(good, runs=20, steps=1000):
    return [
        Outcome(
            seed=seed, episodes=[(10 + seed, 1.0, False)] * (30 + seed), validation_steps=0, success_rate=0,
            untrained_score=9, score=190 if seed < good else 50, good_score=180,
            steps_to_good=steps + seed if seed < good else None, seconds=1,
        )
        for seed in range(runs)
    ]  # fmt: skip


def findings(make_page, study, results, folder):
    page = make_page(SweepFolder(study.sweep, folder), results)
    page.write(folder / 'report.html')
    assert 'nan' not in (folder / 'report.html').read_text().partition('</style>')[2].partition('<script>')[0]
    return [finding.text for finding in page.findings]


def trained(rig, agent, **changes):
    cell = make_cell(cvrl_ros.load_rig(rig), agent, 'tuned', changes)
    return [outcome for outcome, _ in train_and_score(cell, range(3000, 3003), cvrl_ros.__version__)]


def test_the_acrobot_is_reproduced_with_one_command(tmp_path):
    done = cvrl('reproduce', 'acrobot', '--seeds', 8, '--out', tmp_path, '--json')
    assert done.returncode == 0, done.stderr
    said = '\n'.join(json.loads(done.stdout)['findings'])
    assert 'Holds: Q̇-learning learns better than plain Q-learning' in said
    assert 'recipe' not in said
    assert 'Does not hold: 30 of 50 runs of plain Q-learning' in said
    assert (tmp_path / 'report.html').read_text().count('Stroboscopic picture</b>') == 3


def test_the_cart_grid_is_the_papers_and_its_cost_is_known_first():
    quick, slow = (papers.plan_cartpole(StudyOptions(preset=preset)) for preset in (None, 'paper'))
    assert len(quick.sweep.distinct_cells) * len(quick.sweep.seeds) == 380
    assert [quick.sweep.cells[name].settings.time_constants for name in ('mixed-7', 'unmixed-7')] == [(1, 7), (7, 7)]
    assert slow.cost(slow.sweep.cells['mixed-1']) > 30 * quick.cost(quick.sweep.cells['mixed-1'])
    assert list(papers.plan_cartpole(StudyOptions(models='unmixed-10, mixed-5')).sweep.cells) == [
        'mixed-5',
        'unmixed-10',
    ]
    for bad in ({'models': 'mixed-11'}, {'rig': 'acrobot'}, {'set': ('time_constants=[1]',)}):
        with pytest.raises(BadInput):
            papers.plan_cartpole(StudyOptions(**bad))


@pytest.mark.parametrize(
    ('good', 'runs', 'verdicts'),
    [
        (lambda kind, slow: 11 if slow == 1 else 4 if kind == 'unmixed' and slow > 4 else 18, 20, 'HHHHH'),
        (lambda kind, slow: 20, 20, 'HDDHD'),
        (lambda kind, slow: 0 if kind == 'mixed' and slow > 1 else 11, 20, 'NHDDN'),
        (lambda kind, slow: 1, 1, 'HNNNN'),
    ],
)
def test_verdicts_on_the_cart_follow_the_results(good, runs, verdicts, tmp_path):
    results = {name: outcomes(good(name.split('-')[0], int(name.split('-')[1])), runs) for name in papers.MODELS}
    said = findings(cartpole_page, papers.plan_cartpole(StudyOptions()), results, tmp_path)
    assert 'differ from the paper’s recipe' in said[0]
    assert ''.join(text[0] for text in said[1:6]) == verdicts


def test_an_ablation_names_only_clear_differences(tmp_path):
    study = ablations.plan_cartpole_ablation(StudyOptions())
    results = {name: outcomes(19) for name in study.sweep.cells}
    results |= {'tuned: no reservoir': outcomes(2), 'tuned: double DQN': outcomes(19, steps=500)}
    said = findings(ablation_page, study, results, tmp_path)
    assert sum('no clear difference' in text for text in said) == len(results) - 3
    assert any(text.startswith('tuned: no reservoir: end at 180 worse') for text in said)
    assert any(text.startswith('tuned: double DQN: steps to 180 better') for text in said)


@pytest.mark.parametrize('plan', [ablations.plan_acrobot_ablation, ablations.plan_cartpole_ablation])
def test_each_ablation_changes_something(plan):
    sweep = plan(StudyOptions()).sweep
    assert len(sweep.distinct_cells) == len(sweep.cells) > 5


def test_the_dqn_beats_the_hand_rule_and_counts_its_validation():
    runs = trained('acrobot', 'reservoir_dqn')
    assert sorted(run.score for run in runs)[1] < 70 < min(run.untrained_score for run in runs)
    assert all(run.validation_steps > 1000 and run.neighbour_score < 120 for run in runs)


def test_a_cart_run_notes_when_it_first_became_good():
    runs = trained('cartpole', 'reservoir_dqn', episodes=400, stop_score=185, stop_after=0, validation_episodes=50)
    assert any(run.steps_to_good for run in runs)
    assert all(run.steps_to_good <= run.steps for run in runs if run.good)


def test_a_run_that_diverges_is_a_result_and_not_the_end_of_the_sweep():
    runs = trained('cartpole', 'reservoir_dqn', optimiser='sgd', learning_rate=1e6, batch_size=1, update_every=1)
    assert not all(run.episodes for run in runs)
    assert all('diverged' in run.failure and not run.good for run in runs)
