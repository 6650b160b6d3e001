"""Whole sweeps by the command line: two workers against one, and ten times the seeds or episodes."""

import subprocess
import sys
import tempfile
import time

SWEEPS = {
    'Q̇-learning': ['--rig', 'acrobot_bench', '--episodes', '10000', '--grid', 'alpha=0.6,0.8', '--seeds', '24'],
    'the DQN': ['--rig', 'cartpole', '--episodes', '400', '--grid', 'gamma=0.98,0.99', '--seeds', '8'],
}


def seconds(*options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, '-m', 'cvrl_ros', 'sweep', '--out', folder, *options]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def main() -> None:
    for name, options in SWEEPS.items():
        seconds(*options, '--episodes', '1', '--seeds', '1')  # compiles
        one, two = (seconds(*options, '--workers', workers) for workers in '12')
        print(f'{name}: {one:.1f} s with one worker, {two:.1f} s with two; {one / two:.2f}x', flush=True)
    small = seconds('--preset', 'paper', '--seeds', '50', '--episodes', '200')
    for grown, seeds, episodes in (('seeds', '500', '200'), ('episodes', '50', '2000')):
        large = seconds('--preset', 'paper', '--seeds', seeds, '--episodes', episodes)
        print(f'ten times the {grown}: {large:.1f} s against {small:.1f} s; {large / small:.1f}x', flush=True)


if __name__ == '__main__':
    main()
