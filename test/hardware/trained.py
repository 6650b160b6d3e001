"""Policies for tests, each trained once in a process, and as briefly as works."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from cvrl_ros.experiments.training import train
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run

_SHORT_CUTS = {
    'acrobot_bench': ('episodes=3000',),
    'cartpole': ('stop_after=0', 'stop_score=170', 'validation_episodes=30'),
}


@functools.cache
def policy_file(rig):
    folder = tempfile.mkdtemp(prefix='cvrl-policy-')
    atexit.register(shutil.rmtree, folder)
    train(plan_run(RunOptions(rig=rig, out=folder, set=_SHORT_CUTS[rig]), in_process=True))
    return Path(folder, 'policy.npz')
