"""`cvrl setup`."""

import math
import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from cvrl_ros.cli.output import Json, show
from cvrl_ros.errors import BadInput
from cvrl_ros.runs.option_help import OPTION_HELP
from cvrl_ros.system.interruption import INTERRUPTED_STATUS, Interruption
from cvrl_ros.system.telemetry import TelemetryWriter
from cvrl_ros.view.starting import viewing

app = typer.Typer()


@app.command()
def setup(
    port: Annotated[str, Option(help=OPTION_HELP['port'])],
    out: Annotated[Path, Option(help='The folder for every step. Give it again to carry on.')],
    rig: Annotated[str | None, Option(help='A rig file or name. Only what it lacks is asked for.')] = None,
    task: Annotated[str | None, Option(help="reach, or hold. Defaults to the rig file's, or reach.")] = None,
    arm: Annotated[bool, Option('--arm', help='Let the motor move. Your word that the rig hangs clear.')] = False,
    by_hand: Annotated[bool, Option(help='After any questions, ask for each joint to be moved by hand.')] = True,
    max_effort: Annotated[float | None, Option(help="In N·m, if the rig bears less than the motor's rating.")] = None,
    attempts: Annotated[int, Option(min=1, max=100, help='How many must succeed in a row on the rig.')] = 3,
    seconds: Annotated[float, Option(min=5, max=50, help='How long to shake the rig.')] = 25,
    view: Annotated[bool, Option('--view', help=OPTION_HELP['view'])] = False,
    as_json: Json = False,
) -> None:
    """Take a wired Acrobot or Pendubot to a policy that has been tried on it."""
    if max_effort is not None and not 0 < max_effort < math.inf:
        raise BadInput(f'max-effort: give a torque above 0, in N·m, not {max_effort:g}.')
    from cvrl_ros.commissioning.request import opened_folder, read_request
    from cvrl_ros.hardware.port import require_port

    require_port(port)
    folder = out.expanduser()
    with opened_folder(folder), ExitStack() as watched:
        request = read_request(folder, rig, task, port, arm, attempts, seconds, max_effort or math.inf)
        watched.enter_context(viewing(view))
        job = watched.enter_context(TelemetryWriter('job'))
        from cvrl_ros.commissioning.journal import Journal
        from cvrl_ros.commissioning.steps import Setup
        from cvrl_ros.hardware.guide import enter_pressed
        from cvrl_ros.hardware.serial_plant import SerialPlant
        from cvrl_ros.hardware.station import Station
        from cvrl_ros.simulation.numba_start import start_numba
        from cvrl_ros.system.stop_switch import stopped_since_start

        start_numba("the driver's brake, the agent and the simulator")
        journal = Journal(folder, lambda line: job.tell(step=f'Setup, step {line}'))
        with Interruption() as interruption:
            station = Station(
                lambda each: SerialPlant(each, port, tell=journal.say),
                lambda: interruption.requested,
                lambda: stopped_since_start(os.getpid()),
                journal.say,
            )
            operator = enter_pressed if by_hand and request.was_asked and os.isatty(0) else None
            summary = Setup(request, station, journal, operator).run()
        show(summary, _text(summary, port), as_json)
        if summary['state'] == 'stopped':
            raise typer.Exit(INTERRUPTED_STATUS)


def _text(summary: dict[str, Any], port: str) -> str:
    if summary['state'] == 'waiting':
        return 'Nothing has moved. To go on, let the links hang, stand clear, and repeat the command with --arm.'
    if summary['state'] == 'stopped':
        return 'Stopped early. To carry on, repeat the command.'
    files = ['--rig', summary['rig'], '--policy', summary['policy']]
    run = shlex.join(['cvrl', 'run', *files, '--port', port, '--zero', '--arm', '--forever'])
    return f'Ready. To demonstrate until you stop it:\n  {summary["launch"]}\nOr, without `ros2`:\n  {run}'
