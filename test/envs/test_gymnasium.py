import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from cvrl_ros import load_rig
from cvrl_ros.errors import BadInput, JobFailed
from nodes.boards import serving
from rig_builders import rig_file

ACROBOT, CART = 'cvrl_ros.envs:Acrobot-v0', 'cvrl_ros.envs:TwoPoleCart-v0'


def pump(env):
    """Returns the steps taken and what the last one gave."""
    before = now = env.reset(seed=0)[0]
    for steps in range(1, 1000):
        before, (now, *result) = now, env.step(2 if now[0] < before[0] else 0)
        if result[1] or result[2]:
            return steps, *result
    raise AssertionError('the episode never ended')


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


def test_a_real_rig_needs_arming_and_is_cut_off_from_a_caller_that_stalls(tmp_path):
    rig = rig_file(tmp_path, 'acrobot_bench', {'goal.max_steps': 3})
    with serving(tmp_path, rig) as board, gymnasium.make(ACROBOT, rig=rig, port=board.port, zero=True) as env:
        with pytest.raises(JobFailed, match='not armed'):
            env.reset()
        assert not any(row['effort'] for row in board.rows())
        env.unwrapped.arm()
        assert pump(env)[3]
        env.reset()
        assert env.step(2)[0][1] > 0.1
        assert board.seconds_until_off() < 0.4
        board.wait_seconds(1.5)
        with pytest.raises(JobFailed, match='stopped answering'):
            env.step(2)
