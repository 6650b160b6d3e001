"""`cvrl view`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cvrl_ros import load_rig
from cvrl_ros.bags.options import BAG_HELP as HELP
from cvrl_ros.bags.options import check_bag_path, split_joints
from cvrl_ros.cli.output import warn
from cvrl_ros.errors import BadInput
from cvrl_ros.system.interruption import Interruption, process_is_gone

app = typer.Typer()


@app.command()
def view(
    bag: Annotated[Path | None, Argument(help=f'{HELP["bag"]} Left out, it shows what is running.')] = None,
    namespace: Annotated[str | None, Option(help='Of several runs, show the one here.')] = None,
    topic: Annotated[str | None, Option(help=HELP['topic'])] = None,
    joints: Annotated[str, Option(help=HELP['joints'], show_default=False)] = '',
    rig: Annotated[str | None, Option(help=HELP['rig'])] = None,
    starter: Annotated[int | None, Option(hidden=True, help='The id of a process with whose end it ends.')] = None,
) -> None:
    """Serve a page that shows a running rig, or plays a bag, until Ctrl-C. Needs no ROS."""
    if bag and namespace:
        raise BadInput('namespace: chooses among runs that are going on. In a bag, choose with --topic.')
    if not bag and (topic or joints or rig):
        raise BadInput('topic, joints and rig say what to take from a bag. Name one, or leave them out.')
    if bag:
        check_bag_path(bag := bag.expanduser())
    from cvrl_ros.view.server import ViewServer
    from cvrl_ros.view.snapshot import Source

    with ExitStack() as opened:
        source: Source
        if bag:
            from cvrl_ros.view.recorded import RecordedSource

            source = recorded = RecordedSource(bag, topic, split_joints(joints), load_rig(rig) if rig else None)
            warn(recorded.warnings)
        else:
            from cvrl_ros.view.live import LiveSource

            source = opened.enter_context(closing(LiveSource(namespace)))
        interruption = opened.enter_context(Interruption())
        interruption.ignore_afterwards()
        ViewServer(source).serve(
            lambda address: print(f'Watch it at {address}', flush=True),
            lambda: not (interruption.requested or (starter and process_is_gone(starter))),
        )
