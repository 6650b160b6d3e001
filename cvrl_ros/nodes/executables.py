"""The entry point of each node. Signals are caught before anything slow is imported."""

import ctypes
import gc
import signal
import sys
from pkgutil import resolve_name
from typing import NoReturn

from cvrl_ros.errors import CvrlError
from cvrl_ros.graph.availability import require_ros
from cvrl_ros.system.interpreter import enter_venv
from cvrl_ros.system.interruption import SIGNALS, Interruption
from cvrl_ros.system.priority import keep_blas_on_one_thread

_PR_SET_PDEATHSIG = 1


def _execute(module: str, *arguments: str) -> NoReturn:
    enter_venv()
    with Interruption() as interruption:
        interruption.ignore_afterwards()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)  # Whoever starts a node holds them back until now.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGCONT)  # A suspended node could not see its starter go.
        keep_blas_on_one_thread()
        gc.disable()  # until `Session.finish_start`: collecting takes a sixth of the start-up, and frees little
        try:
            require_ros()
            resolve_name(f'cvrl_ros.nodes.{module}:main')(*arguments)
        except CvrlError as error:
            print(f'error: {error}', file=sys.stderr)
            sys.exit(error.exit_status)
    sys.exit(0)


def simulator() -> None:
    _execute('simulator')


def acrobot_driver() -> None:
    _execute('driver', 'acrobot')


def cartpole_driver() -> None:
    _execute('driver', 'cartpole')


def plant_bridge() -> None:
    _execute('plant_bridge')


def agent() -> None:
    _execute('agent', 'agent')


def qdot_agent() -> None:
    _execute('agent', 'qdot_agent')


def reservoir_dqn_agent() -> None:
    _execute('agent', 'reservoir_dqn_agent', 'reservoir_dqn')


def recorder() -> None:
    _execute('recorder')


def bag_player() -> None:
    _execute('bag_player')
