"""`cvrl identify`."""

from typing import Annotated

import typer
from typer import Option

from cvrl_ros.cli.output import Json, show, warn

app = typer.Typer()


@app.command()
def identify(
    log: Annotated[str, typer.Argument(help="A CSV file, a bag, or a run's folder.")],
    rig: Annotated[str, Option(help='The template: a rig file or name that gives the limits, timing and goal.')],
    out: Annotated[str, Option(help='The new rig file. Its report is written beside it.')],
    columns: Annotated[
        str | None,
        Option(
            help="A CSV file's TIME,ANGLE1,ANGLE2,[TORQUE1,]TORQUE2, in s, rad and N·m. "
            'A lone torque is on the driven joint.'
        ),
    ] = None,
    validate: Annotated[str | None, Option(help='Another log, to test the fitted model on.')] = None,
    topic: Annotated[str | None, Option(help="A bag's JointState topic, if several have these joints.")] = None,
    joints: Annotated[str | None, Option(help="A,B: the log's names for the shoulder and the elbow.")] = None,
    as_json: Json = False,
) -> None:
    """Fit an Acrobot's or Pendubot's dynamics to a log of its angles and commanded torque."""
    from cvrl_ros.identification import job

    summary = job.identify(log, rig, out, columns, validate, topic, joints)
    warn(summary['warnings'])
    show(summary, job.summary_text(summary), as_json)
