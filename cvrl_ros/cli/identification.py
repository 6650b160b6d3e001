"""`cvrl identify`."""

import typer

app = typer.Typer()
