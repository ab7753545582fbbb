"""`nodegauge export`: measurements as CSV or Parquet."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.model.errors import Refused

app = typer.Typer()

Filter = Annotated[str | None, typer.Option()]


@app.command()
def export(
    output: Annotated[
        Path | None, typer.Option(help="The file to write; by default standard output.")
    ] = None,
    format_: Annotated[
        Literal["csv", "parquet"] | None,
        typer.Option("--format", help="By default parquet for a .parquet file, else csv."),
    ] = None,
    machine: Filter = None,
    node: Annotated[str | None, typer.Option(help="A name or a hostlist.")] = None,
    benchmark: Filter = None,
    metric: Filter = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE")] = None,
    since: Annotated[
        str | None, typer.Option(help="As 2026-03-01T04:00:00Z or 7d; included.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Not included.")] = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Write measurements as a table that can be uploaded again."""
    format_ = format_ or ("parquet" if output and output.suffix.lower() == ".parquet" else "csv")
    if format_ == "parquet" and not output and sys.stdout.isatty():
        raise Refused("Parquet is not for a terminal; give --output FILE")
    filters = {"machine": machine, "node": node, "benchmark": benchmark, "metric": metric}
    query = {**filters, "tag": tag, "since": since, "until": until, "format": format_}
    with connect(server, token_file) as client:
        if output is None:
            client.download("/api/v1/exports", sys.stdout.buffer, **query)
            return
        # A download that breaks must not leave half a table under the right name.
        is_plain = output.is_file() or not output.exists()
        partial = output.with_name(f".{output.name}.partial") if is_plain else output
        try:
            with partial.open("wb") as file:
                client.download("/api/v1/exports", file, **query)
            if is_plain:
                partial.replace(output)
        finally:
            if is_plain:
                partial.unlink(missing_ok=True)
