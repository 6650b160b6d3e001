import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cvrl_ros import load_rig
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.fit import Fit
from cvrl_ros.identification.judgement import trusted_fit
from cvrl_ros.identification.mistakes import likeliest_mistakes, likely_torque_units
from cvrl_ros.identification.rig_file import describe_fitted_rig
from cvrl_ros.identification.terms import BOUNDS, Terms
from cvrl_ros.rigs.loading import parse_rig
from identification.virtual_logs import swings, virtual


@pytest.mark.parametrize(('seed', 'fault'), [(0, 'saturation'), (2, 'crash'), (3, 'noisy stamps')])
def test_rigs_of_any_size_are_recovered_from_faulty_logs(seed, fault):
    rig, rows = virtual.any_case(seed, fault)
    fit = trusted_fit(virtual.as_log(rows), rig)
    assert virtual.term_error(fit.terms, virtual.terms_of(rig)) < 0.02
    assert fit.terms.delay == pytest.approx(rig.delay, abs=0.002)
    assert np.isfinite(fit.terms.torque_limit) == (fault == 'saturation')


def test_a_fault_that_lasts_most_of_the_run_is_cut_off():
    rig, rows = virtual.bench_like_case(1, seconds=12)
    rows[350:, 3] = rows[:349:-1, 3]
    fit = trusted_fit(virtual.as_log(rows), rig)
    assert virtual.term_error(fit.terms, virtual.terms_of(rig)) < 0.02
    assert 'Only the first' in fit.log.warnings[0]


def test_a_long_log_is_fitted_on_lively_pieces_from_all_over_it():
    rows = swings(100_000)
    rows[:50_000, 1:3] *= 0.01
    excerpt = virtual.as_log(rows).excerpt()
    assert 20_000 < len(excerpt.time) <= 30_000
    assert 470 < excerpt.time[0] < 530 and excerpt.time[-1] > 970


def test_a_reversed_motor_is_refused():
    rig, rows = virtual.any_case(1, 'none')
    with pytest.raises(BadInput, match='the torque counts the other way round'):
        trusted_fit(virtual.as_log(rows[:: len(rows) // 400] * [1, 1, 1, -1]), rig)


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        (lambda rows: rows * [1, 1, -1, 1], 'the elbow counts the other way round'),
        (lambda rows: rows * [1, 4, 4, 1], 'both angles are about 4 times'),
        (lambda rows: rows + np.outer(rows[:, 1], [0, 0, 1, 0]), 'measured from the vertical'),
    ],
)
def test_the_likeliest_mistake_is_the_one_that_was_made(change, cause):
    _, rows = virtual.any_case(1, 'none')
    assert cause in likeliest_mistakes(virtual.as_log(change(rows[:: len(rows) // 400])))[0][0]


@pytest.mark.parametrize(
    ('factor', 'cause'), [(8.4, 'in lbf·in'), (130, 'in ozf·in'), (0.18, '6:1 gearbox'), (0.02, 'about 50:1')]
)
def test_a_torque_of_the_wrong_scale_gets_its_likely_unit(factor, cause):
    assert cause in likely_torque_units(factor, load_rig('acrobot_bench')).partition(', or')[0]


@given(
    sizes=st.tuples(*[st.floats(-4, 1)] * 4),
    couplings=st.tuples(st.floats(*BOUNDS[:, 2]), st.floats(*BOUNDS[:, 3])).filter(lambda k: k[0] > k[1] + 0.05),
    friction=st.tuples(*[st.floats(0, 0.02)] * 4),
)
def test_any_positive_definite_fit_becomes_a_rig_with_the_same_terms(sizes, couplings, friction):
    terms = Terms.at(np.array([*sizes[:2], *couplings, *sizes[2:], *friction, 0.01, *[0] * 8]))
    terms = terms._replace(torque_limit=np.inf)
    fit = Fit(
        virtual.as_log(swings()),
        terms,
        frozenset(),
        Terms(*np.zeros((len(terms), 1))),
        0,
        0,
        0,
        0.4,
        np.empty((0, 2)),
        0,
    )
    if terms.longest_step() > 1e-5:
        rig = parse_rig({'name': 'fitted', **describe_fitted_rig(fit, load_rig('acrobot'))}, 'fit')
        np.testing.assert_allclose(virtual.terms_of(rig)[:11], terms[:11], rtol=1e-5, atol=1e-6 * terms.mean_inertia)
