"""Lockstep through the graph beside a bare rclpy ping-pong, with the time and memory of a whole run."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from cvrl_ros.graph.confinement import confining_variables
from processes import CVRL, megabytes, played_steps, started

SECONDS = 3.0


def play_ping_pong(role: str, executor_name: str) -> None:
    """One side of the peer: it answers each message with a new one, and does nothing else."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.experimental import EventsExecutor
    from rclpy.task import Future
    from sensor_msgs.msg import JointState

    rclpy.init()
    node, times, enough = rclpy.create_node(role), list[float](), Future()
    executor = EventsExecutor() if executor_name == 'events' else SingleThreadedExecutor()
    executor.add_node(node)
    content: dict[str, Any] = {'name': ['shoulder', 'elbow'], 'position': [0.1, 0.2]}
    if role == 'pong':
        content = {'name': ['elbow'], 'effort': [1.0]}
    publisher = node.create_publisher(JointState, role, 10)

    def answer(message: Any) -> None:
        publisher.publish(JointState(header=message.header, **content))
        times.append(time.perf_counter())
        if role == 'ping' and times[-1] - times[0] > SECONDS and not enough.done():
            enough.set_result(None)

    node.create_subscription(JointState, 'pong' if role == 'ping' else 'ping', answer, 10)
    while role == 'ping' and not times:
        publisher.publish(JointState(**content))
        executor.spin_until_future_complete(Future(), timeout_sec=0.5)
    while not enough.done():
        executor.spin_until_future_complete(enough, timeout_sec=0.5)
    print((len(times) - 1) / (times[-1] - times[0]), flush=True)
    os._exit(0)


def ping_pong_rate(executor_name: str) -> float:
    command, environment = [sys.executable, '-m', __spec__.name, executor_name], os.environ | confining_variables()
    with subprocess.Popen([*command, 'pong'], env=environment) as pong:
        try:
            return float(subprocess.check_output([*command, 'ping'], env=environment, timeout=30))
        finally:
            pong.kill()


def timed_run(*options: str) -> tuple[float, int, dict[str, int]]:
    """Seconds, steps, and each node's peak memory in MB."""
    memory, start = dict[str, int](), time.perf_counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with started([*CVRL, 'run', '--out', folder / 'run', *options], folder / 'log', echo=False) as run:
            while run.process.poll() is None:
                with suppress(OSError, IndexError):  # The node has just ended.
                    memory |= {node: round(megabytes(pid, 'VmHWM')) for node, pid in run.nodes().items()}
                time.sleep(0.05)
            if run.process.returncode:
                raise SystemExit(run.output)
        return time.perf_counter() - start, played_steps(folder / 'run'), memory


def lockstep_rate(*options: str) -> float:
    """From the difference between two lengths of run, which leaves out start-up."""
    (short, few, _), (long, many, _) = (timed_run('--preset=paper', f'--episodes={n}', *options) for n in (2, 25))
    return (many - few) / (long - short)


def main() -> None:
    timed_run('--episodes=1')  # compiles
    seconds, steps, memory = timed_run()
    print(f"`make demo`'s run: {seconds:.1f} s for {steps} steps; peak MB {memory}")
    bare, fastest = ping_pong_rate('default'), ping_pong_rate('events')
    print(f"ping-pong: {bare:.0f} round trips/s with rclpy's default executor, {fastest:.0f} with its events executor")
    for name, rate in (('no recorder', lockstep_rate('--no-record')), ('recording', lockstep_rate())):
        print(f'lockstep, {name}: {rate:.0f} steps/s; {rate / bare:.0%} and {rate / fastest:.0%} of those')


if __name__ == '__main__':
    play_ping_pong(sys.argv[2], sys.argv[1]) if sys.argv[1:] else main()
