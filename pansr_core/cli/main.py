"""Puts the commands together, and turns errors that users can act on into one message."""

import sys

import typer

from pansr_core.cli.train import train
from pansr_core.errors import PansrError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.callback(help="PanSR panoptic segmentation for boats.")(lambda: None)
for command in (train,):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="pansr")
    except (PansrError, OSError) as error:
        sys.exit(f"pansr: {error}")
