"""Whole sweeps by the command line: two workers against one, ten times the seeds or episodes, and a reproduction."""

import os
import subprocess
import tempfile
import time

from processes import CVRL

SWEEPS = {
    'Q̇-learning': ['--rig', 'acrobot_bench', '--episodes', '10000', '--grid', 'alpha=0.6,0.8', '--seeds', '24'],
    'the DQN': ['--rig', 'cartpole', '--episodes', '400', '--grid', 'gamma=0.98,0.99', '--seeds', '8'],
}


def seconds(*words: str, **variables: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [*CVRL, *words, '--out', folder]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
        return time.perf_counter() - started


def main() -> None:
    for name, options in SWEEPS.items():
        seconds('sweep', *options, '--episodes', '1', '--seeds', '1')  # compiles
        one, two = (seconds('sweep', *options, '--workers', workers) for workers in '12')
        print(f'{name}: {one:.1f} s with one worker, {two:.1f} s with two; {one / two:.2f}x', flush=True)
    small = seconds('sweep', '--preset', 'paper', '--seeds', '50', '--episodes', '200')
    for grown, seeds, episodes in (('seeds', '500', '200'), ('episodes', '50', '2000')):
        large = seconds('sweep', '--preset', 'paper', '--seeds', seeds, '--episodes', episodes)
        print(f'ten times the {grown}: {large:.1f} s against {small:.1f} s; {large / small:.1f}x', flush=True)
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (seconds('reproduce', 'acrobot', NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f'reproduce acrobot: {warm:.1f} s, or {cold:.1f} s if it must compile first')


if __name__ == '__main__':
    main()
