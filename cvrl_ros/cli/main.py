"""The `cvrl` command. Each command imports its work only when it runs, so that help and errors are quick."""

import re
import sys
from itertools import pairwise

import typer

from cvrl_ros.cli import bags, evaluation, hardware, identification, learning, setup, stopping, studies, view
from cvrl_ros.errors import BadInput, CvrlError

app = typer.Typer(
    help='Learn to control an Acrobot or a two-pole cart, in simulation or over ROS 2.',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (setup, learning, view, stopping, evaluation, studies, hardware, identification, bags):
    app.add_typer(group.app)


def _refuse_empty_values(words: list[str]) -> None:
    """An unset variable must not turn into a default, or into the working folder."""
    for before, word in pairwise(words):
        if re.fullmatch(r'(--[\w-]+=)?\s*', word):
            option = word.partition('=')[0].strip() or before
            name = option if option.startswith('--') else f'the argument after `{before}`'
            raise BadInput(f'{name}: is empty, as an unset variable would be. Give a value, or leave it out.')


def main(stopped: object = None) -> None:
    """`stopped` is what `cvrl stop` has done already."""
    try:
        if sys.argv[1:2] != ['stop']:  # Nothing may stand between an operator and a stop.
            _refuse_empty_values(sys.argv[1:])
        app(prog_name='cvrl', obj=stopped)
    except CvrlError as error:
        print(f'error: {error}', file=sys.stderr)
        sys.exit(error.exit_status)
