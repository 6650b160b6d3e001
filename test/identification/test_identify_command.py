import json

import numpy as np
import pytest
from typer.testing import CliRunner

from cvrl_ros import load_rig
from cvrl_ros.cli.main import app
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.job import identify, read_log
from cvrl_ros.simulation.judging import tip_height
from cvrl_ros.simulation.model import pack_model
from identification.virtual_logs import csv_text, virtual


@pytest.fixture(scope='module')
def case(tmp_path_factory):
    rig, rows = virtual.bench_like_case(3, seconds=12)
    folder = tmp_path_factory.mktemp('identify')
    (folder / '<log>.csv').write_text(csv_text(rows))
    (folder / 'rezeroed.csv').write_text(csv_text(rows + np.array([0, 0.1, -0.1, 0])))
    (folder / 'rig.html').write_text('mine')
    arguments = ['--rig', 'acrobot_bench', '--out', folder / 'rig.yaml', '--validate', folder / 'rezeroed.csv']
    result = CliRunner().invoke(app, list(map(str, ['identify', folder / '<log>.csv', *arguments, '--json'])))
    return rig, folder, json.loads(result.stdout)


def test_the_file_has_the_true_dynamics_and_the_templates_limits(case):
    true, folder, summary = case
    fitted, template = load_rig(folder / 'rig.yaml'), load_rig('acrobot_bench')
    assert virtual.term_error(virtual.terms_of(fitted), virtual.terms_of(true)) < 0.005
    assert fitted.delay == pytest.approx(true.delay, abs=0.001)
    for new, old in zip(fitted.joint_list, true.joint_list, strict=True):
        assert new.coulomb_friction == pytest.approx(old.coulomb_friction, rel=0.02)
        assert (new.soft_limit, new.hard_limit, new.encoder) == (old.soft_limit, old.hard_limit, old.encoder)
    assert (fitted.efforts, fitted.period, fitted.hardware) == (template.efforts, template.period, template.hardware)
    assert fitted.variation.dynamics == 0.02 and fitted.variation.zero_error > 0.05
    assert max(errors['0.5'] for errors in summary['errors'].values()) < 0.03
    assert summary['warnings'] == []


def test_the_template_sets_the_goal_and_not_the_dynamics(case):
    _, folder, _ = case
    summary = identify(str(folder / '<log>.csv'), 'acrobot', str(folder / 'large.yaml'))
    small, large = load_rig(folder / 'rig.yaml'), load_rig(folder / 'large.yaml')
    np.testing.assert_allclose(virtual.terms_of(large), virtual.terms_of(small), rtol=1e-6)
    assert tip_height(pack_model(large)[0], np.pi, 0.0) == pytest.approx(2)
    assert 'acts as if 0.2 m long' in summary['warnings'][0]
    assert "scale disagrees with the template's masses" in summary['warnings'][1]


def test_a_validation_log_with_another_delay_draws_a_warning_that_says_so(case):
    _, folder, _ = case
    rows = np.loadtxt(folder / '<log>.csv', delimiter=',', skiprows=1)
    rows[:, 3] = np.roll(rows[:, 3], -6)
    (folder / 'late.csv').write_text(csv_text(rows))
    summary = identify(
        str(folder / '<log>.csv'), 'acrobot_bench', str(folder / 'v.yaml'), None, str(folder / 'late.csv')
    )
    assert f'seems to act after {1000 * summary["terms"]["delay"]["value"] + 60:.0f} ms' in summary['warnings'][0]


def test_nothing_is_overwritten(case):
    _, folder, summary = case
    assert (folder / 'rig.html').read_text() == 'mine'
    assert summary['report'] == str(folder / 'rig-2.html')
    before = (folder / 'rig.yaml').read_text()
    with pytest.raises(BadInput, match='never overwritten'):
        identify(str(folder / '<log>.csv'), str(folder / 'rig.yaml'), str(folder / 'rig.yaml'))
    assert (folder / 'rig.yaml').read_text() == before


def test_the_report_shows_both_logs_with_names_as_text(case):
    page = (case[1] / 'rig-2.html').read_text()
    assert '&lt;log&gt;.csv' in page and 'rezeroed.csv' in page and 'predicted' in page


def test_a_cart_is_no_template(tmp_path):
    with pytest.raises(BadInput, match='only an Acrobot'):
        identify('log.csv', 'cartpole', str(tmp_path / 'rig.yaml'))


def test_a_real_rig_is_predicted_better_than_by_its_owners_model(shared_data, tmp_path):
    identify(str(shared_data / 'rig-logs/C1_both.csv'), 'acrobot', str(tmp_path / 'rig.yaml'))
    for name, until in virtual.HELD_OUT.items():
        log = read_log(shared_data / 'rig-logs' / name)
        ours, owners = (
            virtual.open_loop_errors(load_rig(rig), log, until) for rig in (tmp_path / 'rig.yaml', 'acrobot_bench')
        )
        assert np.all(ours < np.minimum(owners, [0.05, 0.15]))


def test_one_sine_on_a_real_rig_is_refused(shared_data, tmp_path):
    with pytest.raises(BadInput, match='too little excitation'):
        identify(str(shared_data / 'rig-logs/C1_elbow.csv'), 'acrobot_bench', str(tmp_path / 'rig.yaml'))
    assert not list(tmp_path.iterdir())
