import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from cvrl_ros import load_rig
from cvrl_ros.errors import BadInput
from envs.swings import ACROBOT, CART, pump
from rig_builders import rig_file


@pytest.mark.filterwarnings('error', 'ignore:.*is out of date')
@pytest.mark.parametrize(
    ('name', 'options'),
    [(ACROBOT, {}), (ACROBOT, {'rig': 'acrobot_bench', 'vary': True}), (CART, {}), (CART, {'rig': 'cartpole_5hz'})],
)
def test_passes_gymnasiums_checker(name, options):
    env = gymnasium.make(name, port=None, **options).unwrapped
    check_env(env, skip_render_check=True)
    assert env.observation_space.shape == (len(env.rig.sensors),)


def test_steps_are_the_rigs_and_the_goal_terminates():
    env = gymnasium.make(ACROBOT)
    env.reset()
    expected = load_rig('acrobot').rollout(np.zeros(4), [[0, 1]] * 4, 0.05)[-1, :2]
    np.testing.assert_array_equal(env.step(np.int64(2))[0], expected)
    assert pump(env) == (70, 100, True, False, {'is_success': True, 'ending': 'goal'})


def test_running_out_of_time_truncates(tmp_path):
    env = gymnasium.make(ACROBOT, rig=rig_file(tmp_path, 'acrobot', {'goal.max_steps': 5}))
    assert pump(env)[:4] == (5, 0, False, True)


def test_bad_input_is_named():
    with pytest.raises(BadInput, match='Use the other id'):
        gymnasium.make(CART, rig='acrobot')
    with pytest.raises(BadInput, match='is required with a port'):
        gymnasium.make(ACROBOT, port='/dev/null')
    env = gymnasium.make(CART).unwrapped
    env.reset()
    with pytest.raises(BadInput, match='from 0 to 1, not -1'):
        env.step(-1)


@pytest.mark.parametrize('name', [ACROBOT, CART])
def test_stable_baselines3_trains_on_it(name):
    from stable_baselines3 import DQN

    model = DQN('MlpPolicy', name, learning_starts=50, buffer_size=500, seed=0, device='cpu')
    before = [weights.detach().clone() for weights in model.q_net.parameters()]
    model.learn(200)
    assert all((old != new).any() for old, new in zip(before, model.q_net.parameters(), strict=True))
