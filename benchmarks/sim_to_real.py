"""Excite, identify, train and swing up, on virtual rigs whose numbers the tools never see.

The rig is reached through the driver's code, the gate and the virtual board, on simulated time.
"""

import argparse
import random
import resource
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from cvrl_ros import load_policy, load_rig
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from hardware.bench import Bench
from processes import cvrl
from rig_builders import varied_bench

TEMPLATE = 'acrobot_bench'
FIVE_SECONDS = 25


def excite(hidden: Any, seed: int, log: Path) -> Bench:
    run, frames = plan_run(RunOptions(rig=TEMPLATE, agent='excite')), []
    bench = Bench(run.rig, true_rig=hidden, step_us=1000)
    watch = bench.plant.homing.watch

    def record(frame: Any) -> None:
        frames.append([(frame.time_ns % 10**13) * 1e-9, *frame.positions, frame.effort])
        watch(frame)

    bench.plant.homing.watch = record
    bench.play(run.new_agent(seed))
    rows = np.array(frames)
    rows[:-1, 3] = rows[1:, 3]  # a frame has the effort before it, and a row the effort after
    np.savetxt(log, rows, delimiter=',', header='time,shoulder,elbow,effort', comments='')
    return bench


def cpu_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if (result := cvrl(*arguments)).returncode:
        raise SystemExit(result.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def trial(seed: int, attempts: int, folder: Path) -> tuple[int, int, float, float]:
    """Swing-ups within 5 s, trips, seconds of robot time and seconds of computing."""
    hidden, fitted = varied_bench(random.Random(seed).uniform), folder / 'fitted.yaml'
    shaken = excite(hidden, seed, folder / 'log.csv')
    computing = cpu_seconds('identify', folder / 'log.csv', '--rig', TEMPLATE, '--out', fitted)
    computing += cpu_seconds('train', '--rig', fitted, '--out', folder / 'run')
    bench = Bench(load_rig(fitted), true_rig=hidden, step_us=1000)
    episodes = bench.play(load_policy(folder / 'run' / 'policy.npz').frozen_agent(), attempts)
    swung = sum(episode.success and episode.steps <= FIVE_SECONDS for episode in episodes)
    return swung, sum(bool(each.loop.gate.fault) for each in (shaken, bench)), shaken.now, computing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (('--rigs', 20), ('--attempts', 20), ('--seed', 5000)):
        parser.add_argument(name, type=int, default=default)
    options, results = parser.parse_args(), []
    for seed in range(options.seed, options.seed + options.rigs):
        with tempfile.TemporaryDirectory() as folder:
            results.append(trial(seed, options.attempts, Path(folder)))
        print('rig {}: {} swing-ups, {} trips, {:.0f} s of robot time, {:.0f} s of CPU'.format(seed, *results[-1]))
    swung, trips, robot, computing = zip(*results, strict=True)
    print(
        f'{sum(swung)} of {options.rigs * options.attempts} attempts swing up within 5 s (worst rig {min(swung)}); '
        f'{sum(trips)} trips; at most {max(robot):.0f} s of robot time and {max(computing):.0f} s of CPU'
    )


if __name__ == '__main__':
    main()
