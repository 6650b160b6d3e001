"""`cvrl analyze` on long bags at 100 Hz, beside `rosbags` merely decoding them. Whole processes, by CPU time.

python -m benchmarks.bag_analysis [--ten-hours]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cvrl_ros.bags.writer import BagWriter

_DECODE = """
import pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""
_RECORD = 'import sys; from benchmarks.bag_analysis import record; record(*sys.argv[1:])'
_RUNS = {'learning': {'rig': 'acrobot_bench'}, 'holding': {'rig': 'pendubot_hold', 'policy': 'pretrained'}}


def record(kind: str, hours: str, run_bag: str, joints_bag: str = '') -> None:
    """One of `_RUNS`, as the recorder would hear it in real time."""
    from analysis.sample_runs import SampleRun

    with ExitStack() as stack:
        writers = [stack.enter_context(BagWriter(bag)) for bag in (run_bag, joints_bag) if bag]
        topics, end = set(), 0
        for topic, type_name, time, data in SampleRun(**_RUNS[kind], episodes=10**6, realtime=True):
            if time > (end := end or time + round(float(hours) * 3600e9)):
                return
            for writer in writers if topic == '/joint_states' else writers[:1]:
                if topic not in topics:
                    writer.add_topic(topic, type_name)
                writer.write(topic, time, data)
            topics.add(topic)


def process_cost(*arguments: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    one_thread = os.environ | {'OMP_NUM_THREADS': '1', 'OPENBLAS_NUM_THREADS': '1'}
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, env=one_thread) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f'{arguments} failed')
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _analyse(bag: Path) -> tuple[float, str]:
    out = bag.with_suffix('.analysis')
    seconds, memory = process_cost('-m', 'cvrl_ros', 'analyze', bag, '--out', out)
    return seconds, f'{seconds:.1f} s, {memory:.0f} MB, report {(out / "report.html").stat().st_size / 1e6:.2f} MB'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--ten-hours', action='store_true', help='also a ten-hour bag: five minutes and 1 GB of TMPDIR')
    ten_hours = parser.parse_args().ten_hours
    with tempfile.TemporaryDirectory() as folder:
        run, joints, holding, long_run = (Path(folder, name) for name in ('run', 'joints', 'holding', 'long_run'))
        # A child starts with its parent's peak memory, so this process stays small.
        process_cost('-c', _RECORD, 'learning', 1, run, joints)
        process_cost('-c', _RECORD, 'holding', 1, holding)
        for bag, what in ((holding, 'holding at 100 Hz'), (joints, 'joint_states alone'), (run, 'a whole run')):
            (peer, _), (hour, text) = process_cost('-c', _DECODE, bag), _analyse(bag)
            print(f'1 h, {what}: {text}; {hour / peer:.2f}× the {peer:.1f} s of rosbags', flush=True)
        if ten_hours:
            process_cost('-c', _RECORD, 'learning', 10, long_run)
            seconds, text = _analyse(long_run)
            print(f'10 h, a whole run: {text}; {seconds / hour:.1f}× the time of one hour')


if __name__ == '__main__':
    main()
