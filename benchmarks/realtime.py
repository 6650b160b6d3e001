"""Observation-to-command latency and missed periods, in real time through the graph.

python -m benchmarks.realtime [--seconds S] [--rigs R ...] [--plant board|simulator] [--learn]
    [--agent A] [--drive D] [--rate HZ]

--drive gives each rig the `hardware:` section of that drive's template, and --rate another control rate.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from cvrl_ros import load_rig
from cvrl_ros.rigs.loading import describe_rig
from cvrl_ros.system.priority import Priority, real_time
from nodes.boards import prove_watchdog
from processes import CVRL
from rig_builders import rig_file

_START_SECONDS, _WITNESS_SECONDS = 120.0, 0.004


@contextmanager
def _running(*arguments: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*CVRL, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _stalls(core: int, seconds: float) -> list[tuple[float, float]]:
    """When, and by how much, a bare loop that outranks all our processes woke late: the machine's own stalls."""
    os.sched_setaffinity(0, {core})
    stalls, end = [], time.time() + seconds
    with real_time(Priority.BOARD + 1):
        while (before := time.time()) < end:
            time.sleep(_WITNESS_SECONDS)
            if (late := time.time() - before - _WITNESS_SECONDS) > _WITNESS_SECONDS:
                stalls.append((before, late))
    return stalls


class Monitor:
    """Times are DDS's own: from the plant's publishing an observation to a subscriber's receiving its command."""

    def __init__(self, session: Any) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from std_srvs.srv import Trigger

        from cvrl_ros.nodes import topics
        from cvrl_ros.nodes.messages import stamp_of, status_values

        self.observed: dict[int, int] = {}
        self.commanded: dict[int, int] = {}
        self.status: dict[str, str] = {}
        self.misses: list[float] = []
        """When each was reported, which is up to a second later."""
        self._has_played = False

        def on_observation(message: Any, info: dict[str, int]) -> None:
            self.observed[stamp_of(message)] = info['source_timestamp']

        def on_command(message: Any, info: dict[str, int]) -> None:
            if message.header.frame_id:
                self.commanded[stamp_of(message)] = info['received_timestamp']
                self._has_played = True

        def on_diagnostics(message: Any) -> None:
            before = self.status.get('missed_periods', '0')
            self.status.update(status_values(message, 'plant'))
            self.misses += [time.time()] * (int(self.status['missed_periods']) - int(before))
            if self._has_played and self.status.get('state') == 'disarmed':
                arm.call_async(Trigger.Request())  # A cart waits for this before each episode.

        # The session's own executor gives callbacks no times.
        self._session, self._executor = session, SingleThreadedExecutor()
        self.node = rclpy.create_node('_realtime_listener')
        self._executor.add_node(self.node)
        arm = self.node.create_client(Trigger, 'arm')
        callbacks = (on_observation, on_command, on_diagnostics)
        for topic, callback in zip((topics.OBSERVATION, topics.COMMAND, topics.DIAGNOSTICS), callbacks, strict=True):
            self.node.create_subscription(topic.type, topic.name, callback, topic.qos)

    def watch(self, run: subprocess.Popen[bytes], seconds: float) -> None:
        deadline, started = time.monotonic() + _START_SECONDS, False
        while time.monotonic() < deadline and run.poll() is None and self._session.running:
            self._executor.spin_once(0.1)
            if self.commanded and not started:
                deadline, started = time.monotonic() + seconds, True
        if time.monotonic() < deadline or not started:
            raise SystemExit('the run ended early or never started')

    def latencies(self) -> list[float]:
        """In milliseconds."""
        return [(self.commanded[stamp] - self.observed[stamp]) / 1e6 for stamp in self.commanded.keys() & self.observed]

    def report(self, period: float, stalls: list[tuple[float, float]]) -> str:
        long = [when for when, late in stalls if late > period / 2]
        explained = sum(any(0 < miss - when < 1.1 + period for when in long) for miss in self.misses)
        answered = self.commanded.keys() & self.observed.keys()
        if not (latencies := self.latencies()):
            raise SystemExit('the monitor saw no observation with its command; is the computer busy?')
        median, high, worst = np.percentile(latencies, [50, 99, 100])
        sent = np.diff([when for stamp, when in sorted(self.observed.items()) if stamp >= min(answered)]) / 1e9
        return (
            f'{len(latencies)} commands; latency median {median:.2f} ms, 99th percentile {high:.2f} ms, '
            f'worst {worst:.2f} ms; {self.status["missed_periods"]} missed periods, '
            f'{self.status["late_commands"]} late commands, '
            f'{np.sum(sent > 1.5 * period)} of {len(sent)} observations over half a period late. '
            f'The machine stalled a core {len(long)} times for over half a period, at most for '
            f'{1000 * max((late for _, late in stalls), default=0):.0f} ms; {explained} of the misses came with one'
        )


def _changed(rig: str, drive: str | None, rate: float | None, folder: Path) -> str:
    changes: dict[str, Any] = {}
    if drive:
        changes['hardware'] = describe_rig(load_rig(f'acrobot_{drive}'))['hardware']
    if rate:
        changes |= {'timing.period': 1 / rate, 'timing.encoder_rate': rate, 'timing.integration_step': 0.2 / rate}
        shipped = load_rig(rig)
        changes['goal.max_steps'] = round(shipped.goal.max_steps * shipped.period * rate)
    return str(rig_file(folder, rig, changes)) if changes else rig


def _measure(rig: str, plant: str, agent: list[str], seconds: float) -> str:
    from cvrl_ros.nodes.session import open_session

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        options: list[str | Path] = ['--rig', rig, '--episodes', '100000', '--out', folder / 'run']
        options += agent
        if plant == 'board':
            board = stack.enter_context(_running('board', '--rig', rig, '--link', folder / 'port'))
            while board.poll() is None and not (folder / 'port').exists():
                time.sleep(0.05)
            hardware = load_rig(rig).hardware
            if hardware and hardware.drive == 'cubemars':
                prove_watchdog(rig, folder / 'port')
            options += ['--port', folder / 'port', '--zero', '--arm']
        else:
            options += ['--realtime']
        monitor = Monitor(stack.enter_context(open_session('_realtime_monitor')))
        stack.callback(monitor.node.destroy_node)
        cores = os.sched_getaffinity(0)
        witnesses = stack.enter_context(ProcessPoolExecutor(len(cores), get_context('spawn')))
        watching = [witnesses.submit(_stalls, core, seconds + 10) for core in cores]
        with _running('run', *options) as run:
            monitor.watch(run, seconds)
        return monitor.report(load_rig(rig).period, [stall for each in watching for stall in each.result()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seconds', type=float, default=20.0, help='for each rig')
    parser.add_argument('--rigs', nargs='+', default=['acrobot_bench', 'cartpole'])
    parser.add_argument('--plant', choices=['board', 'simulator'], default='board')
    parser.add_argument('--learn', action='store_true', help='learn online, in place of running the pretrained policy')
    parser.add_argument('--agent', help='one that needs no policy, such as pump')
    parser.add_argument('--drive', choices=['moteus', 'cubemars'])
    parser.add_argument('--rate', type=float, help='no policy is pretrained for another, so give --agent too')
    options = parser.parse_args()
    agent = (
        ['--agent', options.agent] if options.agent else ['--learn'] if options.learn else ['--policy', 'pretrained']
    )
    for name in options.rigs:
        with tempfile.TemporaryDirectory() as folder:
            rig = _changed(name, options.drive, options.rate, Path(folder))
            result = _measure(rig, options.plant, agent, options.seconds)
            setting = f'{1 / load_rig(rig).period:g} Hz, {options.drive or options.plant}, {options.seconds:g} s'
        print(f'{name} at {setting}: {result}', flush=True)


if __name__ == '__main__':
    main()
