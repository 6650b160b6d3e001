"""`cvrl train`, `run`, `stop` and `evaluate`."""

from typing import Annotated, Any

import typer
from typer import Option

from cvrl_ros.cli.output import Json, show
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.graph.availability import require_ros
from cvrl_ros.interruption import INTERRUPTED_STATUS
from cvrl_ros.option_help import OPTION_HELP as HELP

app = typer.Typer()

RigName = Annotated[str | None, Option(help=HELP['rig'])]
AgentName = Annotated[str | None, Option(help=HELP['agent'])]
Preset = Annotated[str | None, Option(help=HELP['preset'])]
Episodes = Annotated[int | None, Option(help=HELP['episodes'])]
Seed = Annotated[int, Option(help=HELP['seed'], show_default=False)]
Changes = Annotated[list[str] | None, Option('--set', help=HELP['set'])]
Out = Annotated[str | None, Option(help=HELP['out'])]


def _flag(name: str) -> Any:
    return Option(f'--{name}', help=HELP[name])


def _run_options(context: typer.Context) -> Any:
    from cvrl_ros.runs.options import RunOptions, parse_options

    return parse_options({name: value for name, value in context.params.items() if name in HELP}, RunOptions)


def _show_run(summary: dict[str, Any], as_json: bool) -> None:
    from cvrl_ros.runs.summary import summary_text

    show(summary, summary_text(summary), as_json)
    if not summary['finished']:
        raise typer.Exit(INTERRUPTED_STATUS)


@app.command()
def train(
    context: typer.Context,
    rig: RigName = None,
    agent: AgentName = None,
    preset: Preset = None,
    episodes: Episodes = None,
    seed: Seed = 0,
    seeds: Annotated[int, Option(help='Train this many seeds, counting up from --seed.')] = 1,
    set: Changes = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Train in one process, without ROS."""
    from cvrl_ros.runs.folder import RunFolder
    from cvrl_ros.runs.plan import plan_run

    planned = plan_run(_run_options(context), in_process=True, seeds=seeds)
    RunFolder(planned).check()
    from cvrl_ros.experiments import training

    _show_run(training.train(planned), as_json)


@app.command()
def run(
    context: typer.Context,
    rig: RigName = None,
    agent: AgentName = None,
    preset: Preset = None,
    episodes: Episodes = None,
    seed: Seed = 0,
    set: Changes = None,
    out: Out = None,
    policy: Annotated[str | None, Option(help=HELP['policy'])] = None,
    learn: Annotated[bool, _flag('learn')] = False,
    realtime: Annotated[bool, _flag('realtime')] = False,
    port: Annotated[str | None, Option(help=HELP['port'])] = None,
    zero: Annotated[bool, _flag('zero')] = False,
    arm: Annotated[bool, _flag('arm')] = False,
    network: Annotated[bool, _flag('network')] = False,
    record: Annotated[bool, Option(help=HELP['record'], show_default=False)] = True,
    as_json: Json = False,
) -> None:
    """Train or run a policy through the ROS 2 graph, on the simulator or a real rig."""
    from cvrl_ros.graph.supervisor import supervise

    _show_run(supervise(_run_options(context)), as_json)


@app.command()
def stop(
    namespace: Annotated[str, Option(help='Where the plant is, if a run said that it moved.')] = '/',
    network: Annotated[bool, Option('--network', help='Look on other machines too.')] = False,
    as_json: Json = False,
) -> None:
    """Switch the motor off, until the arm service is called."""
    require_ros()
    from cvrl_ros.nodes.stop_client import request_stop

    message = request_stop(namespace, network)
    show({'stopped': True, 'message': message}, message, as_json)


@app.command()
def evaluate(
    policy: Annotated[str, typer.Argument(help='A policy file.')],
    rig: Annotated[str | None, Option(help='Defaults to the rig that the policy was trained on.')] = None,
    episodes: Annotated[int, Option(min=1, max=1_000_000, help='How many attempts.')] = 100,
    min_success: Annotated[float | None, Option(help='Exit with 1 if a smaller share succeeds.')] = None,
    max_steps: Annotated[
        int | None,
        Option(min=1, max=1_000_000, help='End each attempt here. Alone, it implies --min-success 0.5.'),
    ] = None,
    vary: Annotated[bool, Option('--vary', help="Draw each attempt's rig from its variation.")] = False,
    seed: Annotated[int, Option(min=0, max=2**62, help='Chooses the starts.')] = 0,
    as_json: Json = False,
) -> None:
    """Score a policy in simulation, without exploration or learning."""
    from cvrl_ros import load_policy, load_rig

    if min_success is None:
        min_success = 0.5 if max_steps else 0.0
    if not 0 <= min_success <= 1:
        raise BadInput(f'min-success: give a share from 0 to 1, such as 0.8, not {min_success:g}')
    loaded = load_policy(policy)
    chosen = load_rig(rig) if rig else loaded.rig
    loaded.check_fits(chosen)
    from cvrl_ros.experiments import evaluation

    (result,) = evaluation.evaluate([loaded], chosen, episodes, max_steps=max_steps, seed=seed, varied=vary)
    summary = {
        'policy': policy,
        'rig': chosen.name,
        'agent': loaded.agent,
        'episodes': episodes,
        'success_rate': result.success_rate,
        'score': result.score,
        'seconds': result.score * chosen.period,
    }
    text = (
        f'{policy} on {chosen.name}: {result.success_rate:.1%} of {episodes} attempts succeed; '
        f'score {result.score:g} steps ({summary["seconds"]:.1f} s).'
    )
    show(summary, text, as_json)
    if result.success_rate < min_success:
        raise JobFailed(f'{result.success_rate:.1%} of attempts succeed, below the {min_success:.1%} asked for.')
