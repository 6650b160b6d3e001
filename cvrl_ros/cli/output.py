"""How commands print their results."""

import json
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option('--json', help='Print the summary as one JSON object.')]


def show(summary: dict[str, Any], text: str, as_json: bool) -> None:
    print(json.dumps(summary) if as_json else text)
