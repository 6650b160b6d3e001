import io
import json
import math
from pathlib import Path

import numpy as np
import pytest

from cvrl_ros import load_policy, load_rig
from cvrl_ros.agents.catalogue import choose_settings, make_agent
from cvrl_ros.agents.policy import Policy
from cvrl_ros.agents.policy_file import decode_policy, encode_policy, write_policy
from cvrl_ros.errors import BadInput
from cvrl_ros.experiments.evaluation import evaluate
from rig_builders import changed_rig


def noisy_policy(rig='acrobot', preset='paper'):
    rig = load_rig(rig)
    settings = choose_settings('qdot', rig, preset, {})
    shape = make_agent('qdot', rig, settings, 0, learning=False).policy_arrays()['values'].shape
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return Policy('qdot', rig, settings, {'values': real + 1j * imaginary, 'experience': np.array([7])})


def rewritten(header_changes=(), **array_changes):
    """A policy file's bytes. An array given as None is left out."""
    arrays = dict(np.load(io.BytesIO(encode_policy(noisy_policy()))))
    arrays['header'] = np.array(json.dumps(json.loads(str(arrays['header'])) | dict(header_changes)))
    content = io.BytesIO()
    np.savez(content, **{name: array for name, array in (arrays | array_changes).items() if array is not None})
    return content.getvalue()


@pytest.mark.parametrize(('rig', 'preset'), [('acrobot', 'paper'), ('acrobot', 'tuned'), ('acrobot_bench', 'tuned')])
def test_round_trip(tmp_path, rig, preset):
    policy, path = noisy_policy(rig, preset), tmp_path / 'policy.npz'
    write_policy(path, policy)
    loaded = load_policy(path)
    assert (loaded.agent, loaded.rig, loaded.settings) == (policy.agent, policy.rig, policy.settings)
    np.testing.assert_equal(dict(loaded.frozen_agent().policy_arrays()), policy.arrays)
    readings = [(math.sin(step), math.cos(step / 2)) for step in range(40)]
    efforts = [policy.act(reading) for reading in readings]
    assert len(set(efforts)) == 3
    for seed in (None, 0):
        loaded.reset(seed)
        assert [loaded.act(reading) for reading in readings] == efforts
    assert path.stat().st_size < 4e6


def test_a_file_cut_off_anywhere_is_refused():
    content = encode_policy(noisy_policy())
    for length in (*range(0, len(content), 97), len(content) - 1):
        with pytest.raises(BadInput, match=r'cut\.npz: not a whole policy file'):
            decode_policy(content[:length], 'cut.npz')


def test_pickled_content_is_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / 'ran',)

    for name in ('values', 'header'):
        with pytest.raises(BadInput, match='not a whole policy file'):
            decode_policy(rewritten(**{name: np.array([Touch()])}), 'policy.npz')
    assert not (tmp_path / 'ran').exists()


@pytest.mark.parametrize(
    ('header', 'arrays', 'message'),
    [
        ({}, {'values': np.full((100, 3), complex(0, math.nan))}, 'values: holds NaN'),
        ({}, {'values': np.full((100, 3), 'text')}, 'values: holds NaN or other things'),
        ({}, {'values': np.zeros((99, 3))}, r'`values` should have the shape \(100, 3\)'),
        ({}, {'values': None}, '`values` should have the shape'),
        ({}, {'experience': np.array([-1])}, '`experience` should hold one whole number'),
        ({}, {'experience': np.zeros(3, int)}, '`experience` should hold one whole number'),
        ({}, {'header': None}, 'not a whole policy file'),
        ({'format_version': 2}, {}, 'format_version: is 2.* Upgrade'),
        ({'agent': 'sarsa'}, {}, 'agent: there is no `sarsa`'),
        ({'settings': {'episodes': 1}}, {}, 'settings: alpha: is missing'),
    ],
)
def test_a_wrong_file_is_refused_by_name(header, arrays, message):
    with pytest.raises(BadInput, match=f'wrong.npz: {message}'):
        decode_policy(rewritten(header, **arrays), 'wrong.npz').frozen_agent()


@pytest.mark.parametrize(
    ('changes', 'field'),
    [
        ({'senses_velocities': True}, 'sensors'),
        ({'efforts': [-2, 0, 2]}, 'efforts'),
        ({'timing.period': 0.1}, 'period'),
    ],
)
def test_a_policy_fits_other_masses_but_not_other_sensors_efforts_or_rates(changes, field):
    policy = noisy_policy()
    policy.check_fits(changed_rig('acrobot', {'joints.elbow.mass': 1.2}))
    with pytest.raises(BadInput, match=f'policy: {field}: trained on'):
        policy.check_fits(changed_rig('acrobot', changes))


def test_a_policy_leaves_further_efforts_unused_and_cannot_learn_them():
    policy = noisy_policy()
    wider = changed_rig('acrobot', {'efforts': [-2, -1, 0, 1, 2]})
    on_own, on_wider = (evaluate([policy], rig, 2, max_steps=50)[0].episodes for rig in (policy.rig, wider))
    assert on_own == on_wider
    with pytest.raises(BadInput, match='policy: efforts: trained on'):
        policy.check_fits(wider, learning=True)


@pytest.mark.parametrize('reading', [[0.0], [0.0] * 4, [0.0, math.nan]])
def test_a_wrong_reading_is_refused(reading):
    with pytest.raises(BadInput, match='reading: give one finite number'):
        noisy_policy().act(reading)
