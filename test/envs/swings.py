"""The environments' ids, and a hand rule that plays an episode."""

ACROBOT, CART = 'cvrl_ros.envs:Acrobot-v0', 'cvrl_ros.envs:TwoPoleCart-v0'


def pump(env):
    """Returns the steps taken and what the last one gave."""
    before = now = env.reset(seed=0)[0]
    for steps in range(1, 1000):
        before, (now, *result) = now, env.step(2 if now[0] < before[0] else 0)
        if result[1] or result[2]:
            return steps, *result
    raise AssertionError('the episode never ended')
