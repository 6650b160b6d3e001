"""`cvrl setup` on hidden rough rigs, on simulated time, judged by further attempts behind the driver.

Each rig's verdict is kept in its folder, so the same command carries on after an interruption.
"""

import argparse
import contextlib
import itertools
import json
import math
import resource
import shutil
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from cvrl_ros.commissioning.live_run import LiveRun
from cvrl_ros.errors import CvrlError
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from cvrl_ros.storage.files import write_atomically
from hardware.hidden_rigs import HiddenRig, WatchedBoard, set_up, station_for

_ATTEMPTS = {'reach': 20, 'hold': 10}
_NEEDED = {'reach': 19, 'hold': 9}
_STAND_SECONDS = 30.0
_HARD_LIMIT = 'passed its hard limit'


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


def judge(summary: dict[str, Any], board: WatchedBoard, folder: Path, attempts: int) -> dict[str, Any]:
    """With the files of the launch line. A success counts only if the true tip agrees, and a trip fails the rest."""
    options = RunOptions(rig=summary['rig'], policy=summary['policy'], port='wire', episodes=attempts, out=str(folder))
    run = plan_run(options)
    goal: Any = run.rig.goal
    upper, lower = (joint.length for joint in board.truth.joint_list)
    ends = []
    successes = 0

    def note(episode: Any) -> None:
        nonlocal successes
        now = board.time_us * 1e-6
        seconds = episode.steps * run.rig.period
        ends.append((now - seconds, now))
        poses = [pose for time, *pose in board.poses if time > now - seconds]
        # The zero may be a degree out at each joint.
        line = goal.height - math.radians(1) * (upper + 2 * lower)
        up = [-upper * math.cos(first) - lower * math.cos(first + second) > line for first, second in poses]
        longest = max((len(list(spell)) for is_up, spell in itertools.groupby(up) if is_up), default=0)
        successes += episode.success and longest * board.step_us * 1e-6 > (_STAND_SECONDS if goal.holds else 0)
        board.poses.clear()

    trip = ''
    try:
        LiveRun(run, station_for(board), note).play()
    except CvrlError as error:
        trip = str(error)
    return {
        'successes': successes,
        'attempts': attempts,
        'trip': trip,
        'seconds_up': [end - start for start, end in ends],
        'seconds_down': [start - end for (_, end), (start, _) in itertools.pairwise(ends)],
    }


def study(seed: int, task: str, folder: Path, attempts: int) -> dict[str, Any]:
    if (kept := folder / 'verdict.json').exists():
        return json.loads(kept.read_text())
    shutil.rmtree(folder, ignore_errors=True)
    hidden = HiddenRig.drawn(seed)
    hidden.write_answers(folder)
    board = hidden.board()
    verdict: dict[str, Any] = {'seed': seed, 'error': '', 'trip': '', 'successes': 0, 'attempts': attempts}
    started = cpu_seconds()
    with (folder / 'log.txt').open('w') as log, contextlib.redirect_stderr(log):
        try:
            summary = set_up(board, folder, task=task)
        except CvrlError as error:
            verdict['error'] = str(error)
        # That includes simulating the rig, so the sum of the two is an upper bound on the real time.
        verdict |= {'robot_seconds': board.time_us * 1e-6, 'cpu_seconds': cpu_seconds() - started}
        second = hidden.board(1)
        if not verdict['error']:
            verdict['rounds'] = 1 + ('try again' in summary['steps'])
            trained = summary['steps'].get('train again') or summary['steps']['train']
            verdict['height_share'] = trained['height'] / sum(joint.length for joint in hidden.truth.joint_list)
            verdict |= judge(summary, second, folder / 'judged', attempts) if attempts else {}
    verdict['effort_share'] = max(board.largest_share, second.largest_share)
    cables = [math.tau * hidden.answers[f'{name}_cable_turns'] for name in hidden.truth.joint_names]
    verdict['cable_share'] = float((np.maximum(board.farthest, second.farthest) / cables).max())
    write_atomically(kept, json.dumps(verdict).encode())
    return verdict


def summarise(verdicts: list[dict[str, Any]], task: str) -> None:
    finished = [each for each in verdicts if not each['error']]
    good = [each for each in finished if each['successes'] * _ATTEMPTS[task] >= _NEEDED[task] * each['attempts']]
    hard = sum(_HARD_LIMIT in each['error'] + each['trip'] for each in verdicts)
    print(f'{len(good)} of {len(verdicts)} rigs pass; setup finished on {len(finished)}; {hard} passed a hard limit')
    print(f'the true effort reached {max(each["effort_share"] for each in verdicts):.2f} times the largest')
    print(f'up to any trip, a joint used {max(each["cable_share"] for each in verdicts):.0%} of its cable')
    columns = {
        'robot time': [each['robot_seconds'] for each in verdicts],
        'robot time and CPU time together': [each['robot_seconds'] + each['cpu_seconds'] for each in verdicts],
        'an attempt': [seconds for each in finished for seconds in each.get('seconds_up', ())],
        'the way down': [seconds for each in finished for seconds in each.get('seconds_down', ())],
    }
    for name, seconds in columns.items():
        if seconds:
            print(f'{name}: a median of {statistics.median(seconds):.1f} s, and at most {max(seconds):.1f}')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('out', type=Path)
    parser.add_argument('--task', choices=list(_ATTEMPTS), default='reach')
    parser.add_argument('--seeds', type=int, nargs='+', default=range(2000, 2050), help='lower ones were tuned on')
    parser.add_argument('--attempts', type=int, help='by default 20, or for hold 10')
    given = parser.parse_args()
    attempts = _ATTEMPTS[given.task] if given.attempts is None else given.attempts
    verdicts = []
    for seed in given.seeds:
        verdict = study(seed, given.task, given.out / f'{given.task}-{seed}', attempts)
        verdicts.append(verdict)
        print(
            f'{seed}: {verdict["successes"]} of {verdict["attempts"]}, after {verdict["robot_seconds"]:.0f} s of robot '
            f'time and {verdict["cpu_seconds"]:.0f} s of CPU. {verdict["error"] or verdict["trip"]}',
            flush=True,
        )
    summarise(verdicts, given.task)


if __name__ == '__main__':
    main()
