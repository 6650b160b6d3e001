"""The live view's targets, while a policy holds the virtual board's arm up at 100 Hz. It needs Chromium.

The browser draws on the same cores, in software. Give 3600 seconds to see that the memory stays flat for an hour.

python -m benchmarks.view [--seconds S]
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.realtime import Monitor
from browser import CHROMIUM, chromium, view_address
from nodes.boards import serving
from processes import CVRL, megabytes, started, wait_for

_RIG = 'acrobot_hold'
_ROUNDS = 4
_STOPS = 5
_MOST_GROWTH_MB = 2.0
_MOST_SLOWING_MS = 0.5
_COUNT_FRAMES = """
    window.drawn = 0;
    new MutationObserver(() => window.drawn++).observe(document.querySelector('#stage .link'), {attributes: true});
"""


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf('SC_CLK_TCK')


class _Trial:
    def __init__(self, stack: ExitStack) -> None:
        from cvrl_ros.nodes.session import open_session

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.browser = stack.enter_context(chromium(folder))
        self.board = stack.enter_context(serving(folder, _RIG))
        self.monitor = Monitor(stack.enter_context(open_session('_view_monitor')))
        stack.callback(self.monitor.node.destroy_node)
        command = [*CVRL, 'run', '--rig', _RIG, '--policy=pretrained', '--forever', '--out', folder / 'run']
        command += ['--port', self.board.port, '--zero', '--arm', '--view']
        self.run = stack.enter_context(started(command, folder / 'run.log'))
        self.address = view_address(self.run)
        (self.viewer,) = (pid for pid, words in self.run.members().items() if 'view' in words)
        self.latencies(1.0)

    def latencies(self, seconds: float) -> list[float]:
        """Those of the next seconds."""
        self.monitor.observed.clear()
        self.monitor.commanded.clear()
        self.monitor.watch(self.run.process, seconds)
        return self.monitor.latencies()

    def unwatched(self, seconds: float) -> list[float]:
        self.browser.open('about:blank')
        os.kill(self.viewer, signal.SIGSTOP)
        try:
            return self.latencies(seconds)
        finally:
            os.kill(self.viewer, signal.SIGCONT)

    def watched(self, seconds: float) -> dict[str, Any]:
        opened = time.monotonic()
        self.browser.open(self.address)
        wait_for(lambda: self.browser.attribute('#stage .link', 'd'))
        start, cpu = time.monotonic(), _cpu_seconds(self.viewer)
        self.browser.evaluate(_COUNT_FRAMES)
        latencies = self.latencies(seconds)
        frames = self.browser.evaluate('window.drawn')
        passed = time.monotonic() - start
        return {
            'first': start - opened,
            'rate': frames / passed,
            'cpu': 100 * (_cpu_seconds(self.viewer) - cpu) / passed,
            'memory': megabytes(self.viewer, 'VmRSS'),
            'latencies': latencies,
        }

    def stop_seconds(self) -> float:
        """From the click to the last of the board's log that has any effort. The monitor then arms it again."""
        self.latencies(1.0)
        wait_for(lambda: self.board.rows()[-1]['effort'])
        clicked = time.time()
        self.browser.click('#stop')
        self.board.wait_seconds(1.0)
        return max(row['time'] for row in self.board.rows() if row['effort']) - clicked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seconds', type=float, default=40.0, help='with the page open')
    seconds = parser.parse_args().seconds / _ROUNDS
    if not CHROMIUM:
        raise SystemExit('Install chromium.')
    with ExitStack() as stack:
        trial = _Trial(stack)
        without, rounds = [], []
        for _ in range(_ROUNDS):
            without += trial.unwatched(min(seconds, 30.0))
            rounds.append(trial.watched(seconds))
        stop = max(trial.stop_seconds() for _ in range(_STOPS))
        peak = megabytes(trial.viewer, 'VmHWM')
    first = max(each['first'] for each in rounds)
    rate, cpu = (np.mean([each[name] for each in rounds]) for name in ('rate', 'cpu'))
    growth = rounds[-1]['memory'] - rounds[0]['memory']
    before = np.percentile(without, 99)
    after = np.percentile(np.concatenate([each['latencies'] for each in rounds]), 99)
    results = {
        f'First picture, slowest of {_ROUNDS}: {first:.2f} s': first < 1,
        f'Frames a second: {rate:.1f}': rate >= 30,
        f"The view's share of a core: {cpu:.1f} %": cpu < 10,
        f'Its memory: {peak:.0f} MB at most': peak < 100,
        f'Its growth after the first quarter: {growth:+.1f} MB': growth < _MOST_GROWTH_MB,
        f'Stop, slowest of {_STOPS}: {stop:.3f} s': stop < 0.3,
        f"The loop's 99th percentile: {after:.2f} ms, and {before:.2f} ms unwatched": after < before + _MOST_SLOWING_MS,
    }
    for text, met in results.items():
        print(text if met else f'{text}  MISSED')
    sys.exit(not all(results.values()))


if __name__ == '__main__':
    main()
