"""Replays real runs of the graph: both agents learning, in lockstep and through `cvrl board` with late frames.

python -m benchmarks.bag_replay [--seconds S]
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from analysis.sample_bags import read_mcap, write_mcap
from analysis.sample_runs import label, with_altered_command
from processes import CVRL, started, wait_for

_LOCKSTEP = {'qdot': ['--rig=acrobot'], 'reservoir_dqn': ['--rig=cartpole', '--episodes=100']}
_ON_BOARD = {'qdot': [], 'reservoir_dqn': ['--set=batch_size=16', '--set=epsilon_episodes=2']}
# The board switches off after 100 ms without the driver. The agent is held for more than a period.
_DRIVER_PAUSE_SECONDS, _AGENT_PAUSE_SECONDS = 0.04, 0.3


def _summary(*arguments: object) -> Any:
    result = subprocess.run([*CVRL, *map(str, arguments), '--json'], capture_output=True, text=True, check=False)
    if not result.stdout:
        raise SystemExit(result.stderr)
    return json.loads(result.stdout)


def _pause(process_id: int, seconds: float) -> None:
    os.kill(process_id, signal.SIGSTOP)
    try:
        time.sleep(seconds)
    finally:
        os.kill(process_id, signal.SIGCONT)


def _run_on_board(agent: str, folder: Path, seconds: float) -> None:
    """While the driver is paused, the board's frames queue up, and then all arrive late."""
    rig, port = '--rig=acrobot_bench', folder / 'port'
    command = [*CVRL, 'run', rig, f'--agent={agent}', *_ON_BOARD[agent], '--port', port, '--out', folder / 'run']
    with started([*CVRL, 'board', rig, '--link', port], folder / 'board.log'):
        wait_for(port.exists)
        with started([*command, '--learn', '--zero', '--arm', '--episodes=1000'], folder / 'run.log') as run:
            run.wait_for_output('episode 1/')
            driver, host = run.node('acrobot_driver'), run.node(f'{agent}_agent')
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline and {driver, host} <= run.members().keys():
                _pause(driver, _DRIVER_PAUSE_SECONDS)
                _pause(host, _AGENT_PAUSE_SECONDS)
                time.sleep(1)
            if run.process.poll() is None:
                run.press_ctrl_c()
            run.wait()


def _check(folder: Path) -> str:
    bag = folder / 'run' / 'bag'
    replayed = _summary('replay', bag)
    analysed = _summary('analyze', bag, '--out', folder / 'analysis')
    messages = read_mcap(bag / 'bag_0.mcap')
    places = [text for topic, text in map(label, messages) if topic.endswith('/command') and text]
    place = random.Random(0).choice([text for text in places if not text.endswith('/0')])
    altered = write_mcap(folder / 'altered.mcap', with_altered_command(messages, place))
    found = _summary('replay', altered)['first_difference']
    if replayed['differing'] or not found:
        raise SystemExit(f'the replay differs, or the command altered at {place} was not caught: {replayed}')
    caught = f'caught at {found["episode"]}/{found["step"]}'
    return (
        f'{replayed["confirmed"]:,} of {replayed["commands"]:,} commands confirmed in {analysed["episodes"]} episodes '
        f'({analysed["late_commands"]} late, faults: {analysed["faults"] or "none"}); one altered at {place}, {caught}'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seconds', type=float, default=40.0, help='of late frames, for each agent')
    seconds = parser.parse_args().seconds
    for mode in ('lockstep', 'board'):
        for agent in _LOCKSTEP:
            # The helpers of the tests print each process's log when it ends.
            with tempfile.TemporaryDirectory() as name, redirect_stdout(sys.stderr):
                if mode == 'board':
                    _run_on_board(agent, Path(name), seconds)
                else:
                    _summary('run', *_LOCKSTEP[agent], '--out', Path(name, 'run'))
                result = _check(Path(name))
            print(f'{agent}, {mode}: {result}', flush=True)


if __name__ == '__main__':
    main()
