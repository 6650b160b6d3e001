"""`cvrl board` and `cvrl check`."""

import typer

app = typer.Typer()
