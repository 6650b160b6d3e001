"""`cvrl stop`."""

from typing import Annotated

import typer
from typer import Option

from cvrl_ros.bags.options import printable
from cvrl_ros.cli.output import Json, show
from cvrl_ros.errors import JobFailed
from cvrl_ros.system.stop_switch import Holder, Outcome, press_switches
from cvrl_ros.system.stop_words import EMERGENCY_ADVICE, NOTHING_TO_STOP, describe_stop

app = typer.Typer()


@app.command()
def stop(
    context: typer.Context,
    namespace: Annotated[
        str | None, Option(help='Of the simulations, stop only the one here. Every real rig is always stopped.')
    ] = None,
    network: Annotated[
        bool, Option('--network', help='Also call the stop service in that namespace, or /, on other machines.')
    ] = False,
    as_json: Json = False,
) -> None:
    """Switch off every rig that your programs drive on this machine."""

    def is_there(holder: Holder) -> bool:
        return bool(holder.namespace) and holder.namespace.strip('/') == (namespace or '').strip('/')

    done: dict[Holder, Outcome] = context.obj or {}

    def is_wanted(holder: Holder) -> bool:
        return holder not in done and (bool(holder.port) or not namespace or is_there(holder))

    outcomes = done | press_switches(is_wanted)
    lines = [printable(describe_stop(holder, outcome)) for holder, outcome in outcomes.items()]
    problem = 'a motor was not seen to go off.' if Outcome.UNCONFIRMED in outcomes.values() else ''
    if network:
        from cvrl_ros.graph.availability import require_ros

        require_ros()
        from cvrl_ros.nodes.stop_client import request_stop

        service = f'/{(namespace or "").strip("/")}/stop'.replace('//', '/')
        if request_stop(service):
            lines.append(f'Called {service} over the network.')
        else:
            problem = problem or f"nothing answered {service}. Check the run's ROS_DOMAIN_ID."
    elif namespace and not any(map(is_there, outcomes)):
        lines.append(printable(f'Nothing of yours runs in {namespace}.'))
    message = '\n'.join(lines) or NOTHING_TO_STOP
    rigs = [holder._asdict() | {'outcome': outcome} for holder, outcome in outcomes.items()]
    if lines or as_json or not problem:
        show({'stopped': not problem, 'message': message, 'rigs': rigs}, message, as_json)
    if problem:
        raise JobFailed(f'{problem} {EMERGENCY_ADVICE}')
