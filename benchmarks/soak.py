"""Learns, or holds at 100 Hz, through the graph, with the recorder, and follows each process's memory.

It fails if one grows by over 3 % after the first tenth, or if the bag lacks a command.

python -m benchmarks.soak [--steps N] [--hold] [--realtime] [--out FOLDER]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from mcap.reader import make_reader

from processes import CVRL, megabytes, played_steps, started

_MARKS, _MOST_GROWTH = 10, 1.03
_STEPS_OF_LEARNING = 1_000_000
_STEPS_OF_HOLDING = 360_000


def recorded_commands(folder: Path) -> int:
    with (folder / 'bag' / 'bag_0.mcap').open('rb') as file:
        index = make_reader(file).get_summary()
    assert index and index.statistics
    counts = index.statistics.channel_message_counts
    return sum(counts[number] for number, channel in index.channels.items() if channel.topic.endswith('/command'))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--steps', type=int, help='by default a million, or an hour of holding')
    parser.add_argument('--hold', action='store_true', help='run the pretrained policy of acrobot_hold')
    parser.add_argument('--realtime', action='store_true', help='at the speed of the clock, and not in lockstep')
    parser.add_argument('--out', type=Path, help='keep the run and its bag here')
    options = parser.parse_args()
    steps = options.steps or (_STEPS_OF_HOLDING if options.hold else _STEPS_OF_LEARNING)
    memory = dict[str, list[float]]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch, 'run')
        command = [*CVRL, 'run', '--forever', '--out', folder]
        command += ['--rig=acrobot_hold', '--policy=pretrained'] if options.hold else []
        command += ['--realtime'] if options.realtime else []
        with started(command, Path(scratch, 'log'), echo=False) as run:
            for mark in range(1, _MARKS + 1):
                while played_steps(folder) < steps * mark / _MARKS:
                    if run.process.poll() is not None:
                        raise SystemExit(f'the run ended early:\n{run.output}')
                    time.sleep(2)
                # Pages of libraries are left out: the kernel takes them back as it likes, which could hide a leak.
                for name, pid in {'cvrl run': run.process.pid, **run.nodes()}.items():
                    memory.setdefault(name, []).append(megabytes(pid, 'RssAnon'))
            run.press_ctrl_c()
            status = run.wait()
        played, recorded = played_steps(folder), recorded_commands(folder)
    print(f'{played:,} steps, {recorded:,} commands in the bag, exit status {status}')
    print('MB of its own after each tenth:')
    for name, sizes in memory.items():
        print(f'{name:<11}', *(f'{size:6.1f}' for size in sizes), f' {sizes[-1] - sizes[0]:+.1f}')
    grew = any(sizes[-1] > _MOST_GROWTH * sizes[0] for sizes in memory.values())
    sys.exit(grew or recorded < played or status != 0)


if __name__ == '__main__':
    main()
