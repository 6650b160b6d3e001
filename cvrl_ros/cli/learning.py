"""`cvrl train`, `run` and `excite`."""

from typing import Annotated, Any

import typer
from typer import Option

from cvrl_ros.cli.output import Json, show, warn
from cvrl_ros.cli.run_options import taking
from cvrl_ros.runs.option_help import BRIDGE_OPTIONS, OPTION_HELP, OPTIONS, TRAINING_OPTIONS
from cvrl_ros.system.interruption import INTERRUPTED_STATUS
from cvrl_ros.view.starting import viewing

app = typer.Typer()


def _checked(given: dict[str, Any]) -> Any:
    from cvrl_ros.runs.options import RunOptions, parse_options

    return parse_options(given, RunOptions)


def _show_run(summary: dict[str, Any], options: Any, as_json: bool) -> None:
    from cvrl_ros.runs.success import require_success
    from cvrl_ros.runs.summary import has_ended, summary_text

    show(summary, summary_text(summary), as_json)
    if not has_ended(summary):
        raise typer.Exit(INTERRUPTED_STATUS)
    require_success(summary, options)


def _run_graph(given: dict[str, Any], as_json: bool) -> None:
    from cvrl_ros.graph.supervisor import supervise

    options = _checked(given)
    with viewing(options.view):
        _show_run(supervise(options), options, as_json)


@app.command()
@taking(*TRAINING_OPTIONS, 'min_success', 'view')
def train(
    seeds: Annotated[int, Option(help='Train this many seeds, counting up from --seed.')] = 1,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Train in one process, without ROS."""
    from cvrl_ros.runs.folder import RunFolder
    from cvrl_ros.runs.plan import plan_run

    options = _checked(given)
    planned = plan_run(options, in_process=True, seeds=seeds)
    RunFolder(planned).check()
    if planned.learns and planned.kind.doubts:
        warn(planned.kind.doubts(planned.rig))
    from cvrl_ros.experiments import training
    from cvrl_ros.simulation.numba_start import start_numba

    with viewing(options.view):
        start_numba('the agent and the simulator')
        _show_run(training.train(planned), options, as_json)


@app.command()
@taking(*OPTIONS)
def run(as_json: Json = False, **given: Any) -> None:
    """Train or run a policy through the ROS 2 graph, on the simulator or a real rig."""
    _run_graph(given, as_json)


@app.command()
@taking('zero', 'arm', 'out', 'seed', 'namespace', 'view', *BRIDGE_OPTIONS)
def excite(
    rig: Annotated[str, Option(help='The template: its limits and largest effort count, and its physics need not.')],
    port: Annotated[str | None, Option(help=f'{OPTION_HELP["port"]} Left out, the simulator is excited.')] = None,
    seconds: Annotated[float | None, Option(help='How long to play torque: 5 to 50, by default 40.')] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Shake an Acrobot gently, inside its limits, and record a bag for `cvrl identify`."""
    changes = () if seconds is None else (f'seconds={seconds}',)
    # A bag from lockstep is too coarse to identify from.
    _run_graph(given | {'rig': rig, 'port': port, 'agent': 'excite', 'set': changes, 'realtime': not port}, as_json)


@app.command(hidden=True)
def plan_launch(request: str) -> None:
    """Answer a launch file, whose Python may lack our dependencies."""
    from cvrl_ros.graph.launch_planning import answer

    print(answer(request))
