"""The entry point."""

import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from nodegauge import __version__
from nodegauge.cli import commands
from nodegauge.client import ApiError
from nodegauge.model.errors import Refused


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nodegauge {__version__}")
        raise typer.Exit


def create_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def nodegauge(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version.")
        ] = False,
    ) -> None:
        """Which nodes are slow, since when, and why."""

    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        app.add_typer(importlib.import_module(module.name).app)
    return app


def main() -> None:
    # At the default of 700, looking for garbage among what is being imported slows every start.
    gc.set_threshold(20_000)
    try:
        create_app()(prog_name="nodegauge")
    except (Refused, ApiError) as error:
        print(f"nodegauge: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"nodegauge: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
