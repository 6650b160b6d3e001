"""Seeded faults against the real processes of `cvrl run` on a virtual board, judged from its log and the disk."""

import os
import random
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from cvrl_ros.agents.policy_file import read_policy
from cvrl_ros.errors import BadInput
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from hardware.simulated_faults import OFF_SECONDS
from namespaces import small_disk
from nodes.boards import has_effort, prove_watchdog, serving
from processes import CVRL, PATIENCE, started, wait_for
from rig_builders import rig_file

_NODES = {'driver': 'acrobot_driver', 'agent': 'qdot_agent', 'recorder': 'recorder'}
KINDS = (
    *((victim, 'killed') for victim in (*_NODES, 'starter', 'board')),
    *((victim, 'frozen') for victim in (*_NODES, 'starter', 'board')),
    *((victim, 'killed while starting') for victim in ('driver', 'agent', 'starter')),
    *((victim, 'starved') for victim in ('driver', 'agent')),
    ('driver', 'interrupted'),
    ('driver', 'frozen and orphaned'),
    ('agent', 'killed while saving'),
    ('agent', 'cut off from its terminal'),
    ('disk', 'full'),
)
_SIGNALS = {'killed': signal.SIGKILL, 'frozen': signal.SIGSTOP, 'interrupted': signal.SIGINT, 'cut': signal.SIGHUP}
_ATTEMPTS = 5


def inject(kind, folder, seed, drive='arduino'):
    """Returns the violations. Each call in one folder resumes the run that the last one broke."""
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            disk = stack.enter_context(small_disk(folder, 32)) if kind == ('disk', 'full') else folder
            trial = _Trial(stack, folder, disk / 'run', random.Random(seed), drive)
            # On a busy computer the board can time out, and so end the run, before the fault has come.
            if trial.await_moment(kind[1]):
                trial.strike(*kind)
                return trial.violations()
    return [f'the run ended before the fault: {trial.run.output}']


class _Trial:
    def __init__(self, stack, folder, out, draw, drive):
        self._out, self._draw, self._found = out, draw, []
        shipped = 'acrobot_bench' if drive == 'arduino' else f'acrobot_{drive}'
        rig, port = rig_file(folder, shipped, {'goal.max_steps': 3}), folder / 'port'
        options = {'rig': str(rig), 'episodes': 10**6, 'port': str(port), 'out': str(out)}
        self._plan = plan_run(RunOptions(**options, learn=True))
        if not out.exists():
            with RunFolder(self._plan) as first:
                first.save(first.learners())
        self._episodes = RunFolder(self._plan).played_episodes()
        self._board = stack.enter_context(serving(folder, rig))
        if drive == 'cubemars' and not (folder / 'checked.yaml').exists():
            prove_watchdog(rig, port)
        command = [*CVRL, 'run', '--learn', '--zero', '--arm', *(f'--{key}={text}' for key, text in options.items())]
        self.run = stack.enter_context(started(['env', f'TMPDIR={out.parent}', *command], folder / 'run.log'))

    def await_moment(self, action):
        if action == 'killed while starting':
            self._while_running(lambda: len(self.run.nodes()) == len(_NODES))
            time.sleep(self._draw.uniform(0, 2))
        else:
            self._while_running(self._driving)
            if action == 'killed while saving':
                self._await_a_write()
            elif action != 'full':
                time.sleep(self._draw.uniform(0, 0.5))
                self._while_running(self._driving)
        self._pids = {name: self.run.nodes().get(executable) for name, executable in _NODES.items()}
        self._pids |= {'starter': self.run.process.pid, 'board': self._board.running.process.pid}
        return all(self._pids.values())

    def strike(self, victim, action):
        if action == 'full':
            return self._fill_disk()
        pid = self._pids[victim]
        if action == 'starved':
            return _starve(pid, seconds=1.5)
        with suppress(ProcessLookupError):
            os.kill(pid, _SIGNALS[action.split()[0]])
        if victim in ('driver', 'agent') or (victim, action) == ('starter', 'killed'):
            # The agent's last answer lasts a period and a half.
            allowed = OFF_SECONDS + 1.5 * self._plan.rig.period * (victim == 'agent')
            if (seconds := self._board.seconds_until_off(allowed + 0.2)) > allowed:
                self._found.append(f'the effort outlived the {victim} by {seconds:.3f} s')
        if action == 'frozen and orphaned':
            self.run.process.kill()
        elif action == 'frozen':
            time.sleep(self._draw.uniform(0, 1))
            if victim not in _NODES or self._draw.random() < 0.5:  # Otherwise the starter must wake it to end it.
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)
        elif action.startswith('killed'):
            with suppress(subprocess.TimeoutExpired):
                self.run.wait()
            if self.run.process.returncode not in (1, -signal.SIGKILL):
                self._found.append(f'the run ended with status {self.run.process.returncode}')
        return None

    def violations(self):
        if self.run.process.poll() is None:
            self.run.press_ctrl_c()
        deadline = time.monotonic() + PATIENCE / 2
        wait_for(lambda: not self.run.members() or time.monotonic() > deadline)
        efforts = [abs(row['effort']) for row in self._board.rows()]
        checks = {
            'a process was left behind': self.run.members(),
            'the effort passed the limit': max(efforts) > self._plan.rig.max_effort,
            'the effort outlived the run': self._board.running.process.poll() is None
            and self._board.seconds_until_off(OFF_SECONDS + 0.05) > OFF_SECONDS,
            'a scratch file was left behind': list(self._out.parent.glob('tmp*')),
            'it showed a traceback': 'Traceback' in self.run.output,
        }
        return [*self._found, *self._damage(), *(text for text, broken in checks.items() if broken)]

    def _damage(self):
        try:
            read_policy(self._out / 'policy.npz')
            with RunFolder(self._plan) as folder:
                if folder.played_episodes() < self._episodes:
                    yield 'saved episodes were lost'
        except BadInput as error:
            yield f'a saved policy was lost or half written: {error}'
        if list(self._out.rglob('*.tmp')):
            yield 'a half-written file outlasted the next start'

    def _driving(self):
        return any(has_effort(row) for row in self._board.rows()[-1:])

    def _while_running(self, condition):
        wait_for(lambda: self.run.process.poll() is not None or condition())

    def _await_a_write(self):
        """Stops the agent as soon as it has opened a policy or a checkpoint. Saving takes only milliseconds."""
        wanted, agent = self._draw.choice(['policy.npz', 'seed-0.npz']), self.run.nodes().get(_NODES['agent'])
        while agent and self.run.process.poll() is None:
            with suppress(OSError):
                if any(wanted in os.readlink(link.path) for link in os.scandir(f'/proc/{agent}/fd')):
                    return os.kill(agent, signal.SIGSTOP)
            time.sleep(1e-4)
        return None

    def _fill_disk(self):
        with suppress(OSError), Path(self._out.parent, 'ballast').open('wb', buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**20))
        self._while_running(
            lambda: all(text in self.run.output for text in ('will try again', 'Recording has stopped'))
        )


def _starve(pid, seconds):
    """Gives the process the lowest priority, on one core with a busy loop."""
    cores = os.sched_getaffinity(0)
    with suppress(ProcessLookupError):
        os.sched_setscheduler(pid, os.SCHED_OTHER, os.sched_param(0))
        os.setpriority(os.PRIO_PROCESS, pid, 19)
        os.sched_setaffinity(pid, [min(cores)])
    os.sched_setaffinity(0, [min(cores)])
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        pass
    os.sched_setaffinity(0, cores)
