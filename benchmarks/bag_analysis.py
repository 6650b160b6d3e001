"""`cvrl analyze` on long bags at 100 Hz, beside `rosbags` merely decoding them. Whole processes, by CPU time.

python -m benchmarks.bag_analysis [--hours 1 10]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cvrl_ros.analysis.bag_writer import BagWriter

_DECODE = """
import pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""
_RECORD = 'import sys; from benchmarks.bag_analysis import record; record(sys.argv[1], float(sys.argv[2]))'
_BAGS = {'run': 'a whole Q̇ run', 'joints': 'its joint_states alone'}


def record(folder: str, hours: float) -> None:
    """The bench rig learning, as the recorder would hear it in real time."""
    sys.path.append(str(Path(__file__).parents[1] / 'test'))
    from analysis.sample_runs import SampleRun

    with ExitStack() as stack:
        run, joints = (stack.enter_context(BagWriter(Path(folder, name))) for name in _BAGS)
        topics, start = set(), 0
        for topic, type_name, time, data in SampleRun(rig='acrobot_bench', episodes=10**6, realtime=True):
            if time - (start := start or time) > hours * 3600e9:
                return
            for writer in (run, joints) if topic == '/joint_states' else (run,):
                if topic not in topics:
                    writer.add_topic(topic, type_name)
                writer.write(topic, time, data)
            topics.add(topic)


def _cost(*arguments: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    one_thread = os.environ | {'OMP_NUM_THREADS': '1', 'OPENBLAS_NUM_THREADS': '1'}
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, env=one_thread) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f'{arguments} failed')
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--hours', type=float, nargs='+', default=[1.0])
    for hours in parser.parse_args().hours:
        with tempfile.TemporaryDirectory() as folder:
            # A child starts with its parent's peak memory, so this process stays small.
            _cost('-c', _RECORD, folder, hours)
            for name, what in _BAGS.items():
                bag, out = Path(folder, name), Path(folder, f'{name}-analysis')
                peer, _ = _cost('-c', _DECODE, bag)
                seconds, memory = _cost('-m', 'cvrl_ros', 'analyze', bag, '--out', out)
                print(
                    f'{hours:g} h, {what}: cvrl analyze {seconds:.1f} s, rosbags {peer:.1f} s ({seconds / peer:.2f}×); '
                    f'{memory:.0f} MB; report {(out / "report.html").stat().st_size / 1e6:.2f} MB',
                    flush=True,
                )


if __name__ == '__main__':
    main()
