"""From a hidden rough rig to a stand: excite it, identify it, train by the default command, and judge on the rig.

Each stage leaves a file in the rig's folder, and is skipped if that is there. The excitation passes through the driver
and the virtual board, on simulated time.
"""

import argparse
import itertools
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.identification import term_error, terms_of
from benchmarks.rough_rigs import REPORTING_SEEDS, attempt, hidden_rig
from cvrl_ros import load_policy, load_rig
from cvrl_ros.agents.catalogue import choose_settings, make_agent
from cvrl_ros.agents.excitation import ExcitationSettings, excitation_task
from cvrl_ros.control.observation import Observation
from cvrl_ros.hardware.virtual.board import VirtualBoard
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.identification.job import identify
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.loading import describe_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.runs.runner import EpisodeRunner
from cvrl_ros.storage.files import write_atomically
from cvrl_ros.storage.yaml_text import dump_yaml
from hardware.bench import Bench

_LONGEST_LOG_SECONDS = 60.0
_PUSH_TIME = 8.0
_PUSHED_SECONDS = 12.0
_PUSH_STEP = 0.1
_STRONGEST_PUSH = 5.0


def excite(template: Rig, truth: Rig, seed: int) -> str:
    """What `cvrl excite` records, as CSV."""
    settings = choose_settings('excite', template, 'tuned', {})
    assert isinstance(settings, ExcitationSettings)
    rig = excitation_task(template, settings)
    bench = Bench(rig, board=VirtualBoard(truth, seed=seed, roughness=Roughness.draw(seed)))
    runner = EpisodeRunner(rig, make_agent('excite', rig, settings, seed, learning=False), range(1), bench, id)
    frames = []

    def record(observation: Observation) -> None:
        frames.append(bench.loop.frame)
        runner.consume(observation)

    bench.run(_LONGEST_LOG_SECONDS, record, lambda: runner.finished or not bench.loop.gate.armed)
    if bench.loop.gate.fault:
        raise RuntimeError(f'{truth.name}: {bench.loop.gate.fault}')
    rows = ['time,shoulder,elbow,effort']
    for frame, following in itertools.pairwise(frames):
        seconds = (frame.time_ns - frames[0].time_ns) * 1e-9
        rows.append(','.join(f'{number:.6f}' for number in (seconds, *frame.positions, following.effort)))
    return '\n'.join(rows) + '\n'


def fit_errors(fitted: Rig, truth: Rig, roughness: Roughness) -> dict[str, float]:
    """Each in the units of its key in `variation`. The lag of the current loop counts as delay."""
    found = terms_of(fitted)
    true = terms_of(truth)
    return {
        'dynamics': term_error(true, found),
        'friction': float(max(abs(true.coulomb / found.coulomb - 1))),
        'delay': abs(roughness.delay + roughness.current_lag - fitted.delay),
        'zero_error': roughness.zero_error,
    }


def train(fitted: Path, out: Path, seed: int, changes: list[str]) -> float:
    """Returns its CPU seconds, which other work on the machine does not inflate."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, '-m', 'cvrl_ros', 'train', '--rig', str(fitted), '--out', str(out), '--seed', str(seed)]
    command += [f'--set={change}' for change in changes]
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def judge(policy_file: Path, truth: AcrobotRig, seed: int, attempts: int) -> dict[str, Any]:
    policy = load_policy(policy_file)
    roughness = Roughness.draw(seed)
    # The excitation's zero was drawn from the rig's seed, and no attempt shares it.
    first = 1000 * (seed + 1)
    results = [attempt(policy, truth, roughness, first + number) for number in range(attempts)]

    def survives(torque: float) -> bool:
        pushes = ((_PUSH_TIME, torque), (_PUSH_TIME, -torque))
        return all(attempt(policy, truth, roughness, first, _PUSHED_SECONDS, push).held for push in pushes)

    push = 0.0
    while push < _STRONGEST_PUSH and survives(push + _PUSH_STEP):
        push += _PUSH_STEP
    return {'attempts': [result._asdict() for result in results], 'largest_push': push}


def study_rig(name: str, seed: int, folder: Path, attempts: int, changes: list[str]) -> dict[str, Any] | None:
    """With no attempts, it stops once the rig is identified."""
    template = load_rig(name)
    truth = hidden_rig(template, seed)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / 'truth.yaml', dump_yaml(describe_rig(truth)).encode())
    if not (log := folder / 'log.csv').exists():
        write_atomically(log, excite(template, truth, seed).encode())
    if not (fitted := folder / 'fitted.yaml').exists():
        identify(str(log), name, str(fitted))
    rig = load_rig(fitted)
    errors = fit_errors(rig, truth, Roughness.draw(seed))
    cells = (f'{key} {error:.3f} of {getattr(rig.variation, key):.3f}' for key, error in errors.items())
    print(f'rig {seed}: error and variation: {", ".join(cells)}', flush=True)
    if not attempts:
        return None
    if not (timing := folder / 'training_seconds.json').exists():
        write_atomically(timing, json.dumps(train(fitted, folder / 'run', seed, changes)).encode())
    if not (verdict := folder / f'verdict_{attempts}.json').exists():
        write_atomically(verdict, json.dumps(judge(folder / 'run/policy.npz', truth, seed, attempts)).encode())
    result: dict[str, Any] = json.loads(verdict.read_text()) | {'training_seconds': json.loads(timing.read_text())}
    print(f'rig {seed}: {sum(each["held"] for each in result["attempts"])} of {attempts} held', flush=True)
    return result


def summarise(results: list[dict[str, Any]], template: Rig) -> None:
    attempts = [each for result in results for each in result['attempts']]
    held = [each for each in attempts if each['held']]
    limited = sum(each['passed_limit'] for each in attempts)
    print(f'{len(held)} of {len(attempts)} attempts held, on {len(results)} rigs; {limited} passed a soft limit')
    print(f'training took at most {max(result["training_seconds"] for result in results):.0f} s of CPU')
    if not held:
        return
    assert template.hardware
    motor = template.hardware.motor
    rated = motor.rated_current * motor.effort_per_amp(template.joint_list[template.driven_index])
    torque = math.sqrt(statistics.mean(each['holding_torque'] ** 2 for each in held))
    pushes = [result['largest_push'] for result in results]
    print(f'up after a median of {statistics.median(each["up_since"] for each in held):.1f} s')
    print(f'holding torque {torque:.2f} N·m RMS, which is {(torque / rated) ** 2:.0%} of the rated heat')
    print(f'largest push on the shoulder: median {statistics.median(pushes):.1f} N·m, least {min(pushes):.1f}')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('out', type=Path, help='a folder for the stages; give it again to resume')
    parser.add_argument('--template', default='acrobot_hold')
    parser.add_argument('--seeds', type=int, nargs='+', default=REPORTING_SEEDS, help='of the hidden rigs')
    parser.add_argument('--attempts', type=int, default=10, help='for each rig; 0 stops before the training')
    parser.add_argument('--set', nargs='+', default=[], help='KEY=VALUE: settings of the agent; use another folder')
    given = parser.parse_args()
    results = [
        study_rig(given.template, seed, given.out / f'rig_{seed}', given.attempts, given.set) for seed in given.seeds
    ]
    if given.attempts:
        summarise([result for result in results if result], load_rig(given.template))


if __name__ == '__main__':
    main()
