"""What a cycle for two servos costs the host, and how soon the motor is off after a kill, a freeze or an unplug.

python -m benchmarks.servos [--drives D ...] [--repeats N]
"""

import argparse
import io
import os
import signal
import statistics
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from cvrl_ros.control.plant import PlantFault
from cvrl_ros.hardware.drive import drive_for
from cvrl_ros.hardware.port import SerialLine
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.system.priority import Priority, real_time
from nodes.boards import has_effort, serving
from processes import wait_for
from rig_builders import changed_rig

_CYCLES = 2000
_EFFORT = 0.15
_UNPLUG_SECONDS = 2


def _cycles(rig: Rig, port: Path) -> Generator[float, None, None]:
    """Drives with a new torque on each sample. Yields the processor time of all the drive's calls for each."""
    kind = drive_for(rig)
    with closing(kind(rig, SerialLine(str(port), kind.baud_rate), time)) as drive, real_time(Priority.PLANT):
        cost = 0.0
        effort = _EFFORT
        while True:
            start = time.thread_time()
            try:
                sample = drive.poll()
            except PlantFault:
                continue
            if sample and drive.off:
                drive.accept_zero()
                drive.arm()
            elif sample:
                effort = -effort
                drive.output(effort if drive.watchdog_proven else drive.proof_effort())
            pause = drive.seconds_until_sample()
            cost += time.thread_time() - start
            if sample:
                if drive.live and drive.watchdog_proven:
                    yield cost
                cost = 0.0
            time.sleep(pause)


def _drive_for_ever(rig: Rig, port: Path) -> None:
    for _ in _cycles(rig, port):
        pass


@contextmanager
def _board(rig: Rig, *options: str) -> Iterator[Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        serving(Path(folder), rig.name, *options) as board,
    ):
        yield board


def cycle_cost(rig: Rig) -> str:
    with _board(rig) as board, closing(cycles := _cycles(rig, board.port)):
        costs = [1000 * next(cycles) for _ in range(_CYCLES)]
    high = statistics.quantiles(costs, n=100)[-1]
    return f'a cycle at 200 Hz costs {statistics.median(costs):.2f} ms (median), {high:.2f} ms (99th percentile)'


def _seconds_until_off(rig: Rig, board: Any, blow: signal.Signals | None) -> float:
    """By the board's log. Without a blow it awaits the unplug, and counts from when the port was last seen."""
    host = get_context('fork').Process(target=_drive_for_ever, args=(rig, board.port))
    host.start()
    try:
        since = len(board.rows())
        wait_for(lambda: any(abs(row['effort']) > 0.9 * _EFFORT for row in board.rows()[since:][-1:]))
        struck_at = time.time()
        if blow:
            os.kill(host.pid or 0, blow)
        while not blow and (now := time.time()) and board.port.exists():
            struck_at = now
            time.sleep(0.001)
        board.wait_seconds(0.4)
        return float(max(row['time'] for row in board.rows() if has_effort(row)) + 0.005 - struck_at)
    finally:
        host.kill()
        host.join()


def cut_off_times(rig: Rig, repeats: int) -> Iterator[str]:
    with _board(rig) as board:
        blows = signal.SIGKILL, signal.SIGSTOP
        times = {blow.name: [_seconds_until_off(rig, board, blow) for _ in range(repeats)] for blow in blows}
    with _board(rig, '--fault', f'unplug@{_UNPLUG_SECONDS}') as board:
        times['an unplug'] = [_seconds_until_off(rig, board, None)]
    for cause, seconds in times.items():
        yield f'off within {1000 * max(seconds):.0f} ms of {cause} ({len(seconds)} tried)'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--drives', nargs='+', choices=['moteus', 'cubemars'], default=['moteus', 'cubemars'])
    parser.add_argument('--repeats', type=int, default=5)
    options = parser.parse_args()
    for drive in options.drives:
        rig = changed_rig(f'acrobot_{drive}', {'timing.encoder_rate': 200, 'timing.integration_step': 0.001})
        for result in (cycle_cost(rig), *cut_off_times(rig, options.repeats)):
            print(f'{drive}: {result}', flush=True)


if __name__ == '__main__':
    main()
