"""The questions of `cvrl setup`, and what it proposes from the answers."""

import io
import math

import pytest

from cvrl_ros.commissioning import proposal
from cvrl_ros.commissioning.request import opened_folder, read_request
from cvrl_ros.errors import BadInput, JobFailed
from rig_builders import changed_rig, rig_file

TYPED = 'elbow 20 400 15 600 1 2 30 200 15 500 1 unlimited two_inputs 20 12 300 1.5 6 12 unknown'.split()  # noqa: SIM905


def request(folder, rig=None, task=None, most=math.inf):
    return read_request(folder, rig and str(rig), task, 'port', False, 3, 25, most)


@pytest.fixture
def typing(monkeypatch):
    return lambda lines: monkeypatch.setattr('sys.stdin', io.StringIO(''.join(f'{line}\n' for line in lines)))


def test_a_ruler_a_scale_and_a_data_sheet_give_a_rig(tmp_path, typing):
    typing(TYPED)
    asked = request(tmp_path)
    shoulder, elbow = asked.rig.joint_list
    motor = asked.rig.hardware.motor
    assert (shoulder.mass, shoulder.length, shoulder.resolution) == pytest.approx((0.4, 0.2, math.tau / 2400))
    assert elbow.inertia == pytest.approx(0.2 * 0.3**2 / 12)  # It balances in its middle, as an even rod does.
    assert (motor.bridge, motor.resistance) == ('two_inputs', 2)
    assert motor.effort_per_amp(elbow) == pytest.approx(12 / (10 * math.pi), rel=1e-3)
    assert math.tau < shoulder.soft_limit.position < shoulder.hard_limit.position < 2 * math.tau
    assert elbow.hard_limit.position is None
    assert asked.allowed_effort == pytest.approx(1.5 * motor.effort_per_amp(elbow), abs=0.001)


def test_answers_are_kept_over_an_interruption_and_can_be_corrected(tmp_path, typing):
    typing(TYPED[:4])
    with pytest.raises(BadInput, match='shoulder_pulses: has no answer'):
        request(tmp_path)
    typing(TYPED[4:])
    first = request(tmp_path)
    answers = tmp_path / 'answers.yaml'
    answers.write_text(answers.read_text().replace('shoulder_mass: 400', 'shoulder_mass: 500'))
    corrected = request(tmp_path)
    assert (first.rig.joints.shoulder.mass, corrected.rig.joints.shoulder.mass) == (0.4, 0.5)
    assert first.digest != corrected.digest


@pytest.mark.parametrize(
    ('at', 'wrong', 'named'), [(1, '0.2', 'length'), (2, '0.4', 'mass'), (3, 'nan', 'balance'), (16, '6000', 'speed')]
)
def test_an_answer_in_another_unit_is_refused(tmp_path, typing, at, wrong, named):
    typing([*TYPED[:at], wrong, *TYPED[at + 1 :]])
    with pytest.raises(BadInput, match=f'_{named}: give a number'):
        request(tmp_path)


def test_only_what_a_file_lacks_is_asked_for(tmp_path, typing):
    typing(['250'])
    assert not request(tmp_path, 'acrobot_template').was_asked
    assert (
        request(tmp_path, rig_file(tmp_path, 'acrobot_template', {'joints.elbow.mass': None})).rig.joints.elbow.mass
        == 0.25
    )


def test_the_effort_keeps_to_the_rating_the_driver_and_the_owners_cap(tmp_path):
    assert request(tmp_path, 'acrobot_template').allowed_effort == pytest.approx(0.16)
    assert request(tmp_path, 'acrobot_template', 'hold').allowed_effort == pytest.approx(0.24)
    assert request(tmp_path, 'acrobot_bench', most=0.7).allowed_effort == 0.7
    small_driver = rig_file(tmp_path, 'acrobot_bench', {'hardware.motor.full_scale_current': 2})
    assert request(tmp_path, small_driver).allowed_effort == 1


def test_a_goal_lies_inside_the_cables_or_they_are_blamed():
    rig = changed_rig('acrobot_template', {'joints.elbow.soft_limit.position': 1.0})
    assert proposal.goal_heights(rig, 'reach') == [0.25, 0.125]
    assert proposal.goal_heights(
        changed_rig('acrobot_template', {'joints.elbow.soft_limit.position': 0.4}), 'reach'
    ) == [0.125]
    with pytest.raises(JobFailed, match='too few turns for `hold`'):
        proposal.goal_heights(rig, 'hold')


def test_a_lower_link_that_is_too_light_is_given_the_weight_that_it_lacks():
    light = {'joints.elbow.mass': 0.01, 'joints.elbow.centre_of_mass': 0.35, 'joints.elbow.coulomb_friction': 0.005}
    grams = float(proposal.light_link_advice(changed_rig('acrobot_template', light)).split()[-5])
    weighted = changed_rig('acrobot_template', light | {'joints.elbow.mass': 0.01 + grams / 1000})
    assert not proposal.light_link_advice(weighted)


@pytest.mark.parametrize(
    ('rig', 'task', 'named'), [('cartpole_template', None, 'kind'), ('acrobot_bench', 'up', 'task')]
)
def test_what_cannot_be_set_up_is_refused(tmp_path, rig, task, named):
    with pytest.raises(BadInput, match=f'{named}:'):
        request(tmp_path, rig, task)


def test_somebody_elses_files_are_not_written_over(tmp_path):
    (tmp_path / 'rig.yaml').touch()
    with pytest.raises(BadInput, match=r'already holds rig\.yaml'), opened_folder(tmp_path):
        pass
