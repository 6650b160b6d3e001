"""`cvrl analyze` and `cvrl replay`."""

import typer

app = typer.Typer()
