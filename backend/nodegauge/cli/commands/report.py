"""`nodegauge report`: a machine's evaluation, or a paper repeated on it, as one HTML file."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.reading import Recipes, Tags, given
from nodegauge.cli.showing import printable
from nodegauge.cli.waiting import catch_up
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.selection import Period
from nodegauge.model.times import read_moment

if TYPE_CHECKING:
    from nodegauge.model.paper import Repetition

app = typer.Typer()


def _from_files(
    files: list[Path],
    paper: str,
    machine: str | None,
    against: str | None,
    period: Period,
    tag: list[str] | None,
    recipes: Path | None,
) -> "Repetition":
    import polars as pl

    from nodegauge.cli.path_patterns import PathPatterns
    from nodegauge.cli.survey import Survey
    from nodegauge.cli.tables import read_table, tell_warnings
    from nodegauge.model.measurement import UNNAMED_MACHINE
    from nodegauge.papers.outline import load
    from nodegauge.papers.repeating import repeat
    from nodegauge.papers.results import ResultTable

    load(paper)
    hints, known = given(None, machine, tag, recipes)
    survey = Survey(hints, PathPatterns([]), False, known)
    table, _, warnings = read_table(files, survey)
    tell_warnings(warnings, survey)
    table = table.with_columns(pl.col("machine").fill_null(UNNAMED_MACHINE))
    names = sorted(table["machine"].unique())
    held = f"the files hold results of {', '.join(map(quoted, names)) or 'no machine'}"
    if not machine and len(names) != 1:
        raise Refused(f"{held}; choose one with --machine")
    for name in filter(None, [machine, against]):
        if name not in names:
            raise Refused(f"{held}, and none of {quoted(name)}")
    return repeat(paper, ResultTable(table, period), machine or names[0], against)


def _write(text: str, output: Path | None, name: str) -> None:
    output = output or Path(re.sub(r"[^\w.-]+", "_", f"{name}.html"))
    output.write_text(text, encoding="utf-8")
    print(output)


def _write_repetition(repetition: "Repetition", output: Path | None) -> None:
    from nodegauge_dash.report.repetition import write_repetition

    _write(write_repetition(repetition), output, f"{repetition.paper.name}-{repetition.machine}")
    print(printable(repetition.summary), file=sys.stderr)


@app.command()
def report(
    files: Annotated[
        list[Path] | None, typer.Argument(help="With --paper: results to use, and no server.")
    ] = None,
    machine: Annotated[str | None, typer.Option(help="The machine to evaluate.")] = None,
    paper: Annotated[
        str | None,
        typer.Option(help="Repeat this paper's figures: theta, cori-mpi, cori-io or maia."),
    ] = None,
    against: Annotated[str | None, typer.Option(help="A machine to compare it with.")] = None,
    since: Annotated[
        str | None, typer.Option(help="Leave out results before this time, as 2026-03-01 or 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Leave out results from this time on.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            help="The file to write; by default report-MACHINE.html or PAPER-MACHINE.html."
        ),
    ] = None,
    tag: Tags = None,
    recipes: Recipes = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Write a machine's tables, figures, outliers and findings into one self-contained file."""
    if files and not paper:
        raise typer.BadParameter("files need --paper; for the full report, import them first")
    if files and paper:
        period = Period(read_moment(since), read_moment(until))
        repetition = _from_files(files, paper, machine, against, period, tag, recipes)
        _write_repetition(repetition, output)
        return
    if tag:
        raise typer.BadParameter("it adds a tag to files, and none is named", param_hint="--tag")
    if not machine:
        raise typer.BadParameter("name the machine to evaluate", param_hint="--machine")
    from nodegauge_dash.report import write_report
    from nodegauge_dash.report.repetition import fetch_repetition

    with connect(server, token_file) as client:
        if paper:
            catch_up(client, machine, "statistics", seconds=300)
            repetition = fetch_repetition(client, paper, machine, against, since, until)
            _write_repetition(repetition, output)
        else:
            catch_up(client, machine, "findings", "statistics", seconds=300)
            _write(
                write_report(client, machine, against, since, until), output, f"report-{machine}"
            )
