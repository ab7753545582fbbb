"""`nodegauge report`: a machine's evaluation as one HTML file."""

import re
from pathlib import Path
from typing import Annotated

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.waiting import catch_up

app = typer.Typer()


@app.command()
def report(
    machine: Annotated[str, typer.Option(help="The machine to evaluate.")],
    against: Annotated[str | None, typer.Option(help="A machine to compare it with.")] = None,
    since: Annotated[
        str | None, typer.Option(help="Leave out results before this time, as 2026-03-01 or 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Leave out results from this time on.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="The file to write; by default report-MACHINE.html.")
    ] = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Write a machine's tables, figures, outliers and findings into one self-contained file."""
    from nodegauge_dash.report import write_report

    with connect(server, token_file) as client:
        catch_up(client, machine, "findings", "statistics", seconds=300)
        text = write_report(client, machine, against, since, until)
    output = output or Path(re.sub(r"[^\w.-]+", "_", f"report-{machine}.html"))
    output.write_text(text, encoding="utf-8")
    print(output)
