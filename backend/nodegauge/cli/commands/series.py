"""`nodegauge series`."""

from typing import Annotated

import typer

from nodegauge.cli.answers import every, read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import show_table
from nodegauge.client import Client
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import Refused
from nodegauge.model.traits import CHOICES, Correction, spelled

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="series", help="List series and correct what they are taken to be.")


def _traits(one: Series | Correction) -> dict[str, object]:
    return {trait: getattr(one, trait) for trait in CHOICES}


def _show(client: Client, **wanted: str | None) -> None:
    rows = [
        {"machine": one.machine, "benchmark": one.benchmark, "metric": one.metric, "unit": one.unit}
        | _traits(one)
        | {"results": one.results}
        | {"tags": " ".join(f"{key}={value}" for key, value in sorted(one.tags.items()))}
        for one in every(client, Series, "/series", **wanted)
    ]
    show_table(sorted(rows, key=lambda row: list(map(str, row.values()))), right={"results"})


@group.command("list")
def list_series(
    machine: Annotated[str | None, typer.Option()] = None,
    benchmark: Annotated[str | None, typer.Option()] = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show each series with its traits."""
    with connect(server, token_file) as client:
        _show(client, machine=machine, benchmark=benchmark)


def _help(trait: str) -> str:
    return f"One of {', '.join(CHOICES[trait])}."


@group.command()
def correct(
    benchmark: str,
    machine: Annotated[str, typer.Option()],
    metric: Annotated[str | None, typer.Option(help="By default all of them.")] = None,
    better: Annotated[str | None, typer.Option(help=_help("better"))] = None,
    resource: Annotated[str | None, typer.Option(help=_help("resource"))] = None,
    quantity: Annotated[str | None, typer.Option(help=_help("quantity"))] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go by the files again.")] = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Say which way is better, what a benchmark exercises, or what a metric is."""
    given = {"better": better, "resource": resource, "quantity": quantity}
    said: dict[str, object] = {trait: spelled(trait, word) for trait, word in given.items() if word}
    if undo == bool(said):
        raise Refused("give --better, --resource or --quantity; or else --undo")
    which = {"machine": machine, "benchmark": benchmark, "metric": metric}
    with connect(server, token_file) as client:
        for earlier in every(client, Correction, "/corrections", machine=machine):
            if not undo and (earlier.benchmark, earlier.metric) == (benchmark, metric):
                said = _traits(earlier) | said
        stored = read(Correction, client.put("/api/v1/corrections", which | said))
        _show(client, machine=machine, benchmark=stored.benchmark, metric=stored.metric)
