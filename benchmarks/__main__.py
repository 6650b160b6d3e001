"""Runs each speed benchmark in a process of its own, so that none inherits another's threads or memory."""

import subprocess
import sys

NAMES = (
    'interfaces',
    'physics',
    'vector_envs',
    'startup',
    'lockstep',
    'realtime',
    'servos',
    'view',
    'sweeps',
    'dqn_updates',
    'dqn_race',
    'bag_analysis',
    'identification',
)

failed = []
for name in NAMES:
    print(f'\n# python -m benchmarks.{name}', flush=True)
    if subprocess.run([sys.executable, '-m', f'benchmarks.{name}'], check=False).returncode:
        failed.append(name)
sys.exit(f'failed: {", ".join(failed)}' if failed else 0)
