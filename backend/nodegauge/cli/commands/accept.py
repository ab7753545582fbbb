"""`nodegauge accept`: a machine against its terms, from files or from the server."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.reading import (
    Benchmark,
    Columns,
    FileTimes,
    Format,
    PathTags,
    Recipes,
    Tags,
    given,
)
from nodegauge.cli.waiting import catch_up
from nodegauge.client import Client
from nodegauge.model.errors import Refused, quoted

if TYPE_CHECKING:
    from nodegauge.acceptance.sources import TrialTable
    from nodegauge.cli.survey import Survey
    from nodegauge.model.terms import Terms

app = typer.Typer()

_PATIENCE_SECONDS = 300


def _source(files: list[Path], survey: "Survey", machine: str | None) -> tuple["TrialTable", str]:
    """Results that name no machine are those of the one in question."""
    import polars as pl

    from nodegauge.acceptance.sources import TrialTable
    from nodegauge.cli.tables import read_table, tell_warnings
    from nodegauge.model.measurement import UNNAMED_MACHINE

    table, _, warnings = read_table(files, survey)
    tell_warnings(warnings, survey)
    named = table["machine"].drop_nulls().unique().sort().to_list()
    if not machine and len(named) > 1:
        raise Refused(f"the files hold {', '.join(named[:20])}; name one with --machine")
    machine = machine or (named[0] if named else UNNAMED_MACHINE)
    table = table.with_columns(pl.col("machine").fill_null(machine))
    if machine not in table["machine"]:
        held = ", ".join(named[:20]) or "jobs"
        raise Refused(f"the files hold no result of {quoted(machine)}, only of {held}")
    return TrialTable(table), machine


def _stored(client: Client, name: str, machine: str | None) -> "Terms":
    from nodegauge.cli.commands.terms import find_terms

    return find_terms(client, name, machine)


def _with_flags(terms: "Terms", **flags: str | None) -> "Terms":
    from nodegauge.campaigns.file import checked_terms

    return checked_terms(terms.model_dump() | {key: text for key, text in flags.items() if text})


@app.command()
def accept(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="TERMS [FILE...]",
            help="A file of terms, or the name of stored ones; then results. With no FILE the "
            "server's count.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write the report here, as HTML.")] = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Take no TERMS, and print first ones from the results.")
    ] = False,
    machine: Annotated[str | None, typer.Option(help="In place of that of the terms.")] = None,
    nodes: Annotated[str | None, typer.Option(help="A hostlist, likewise.")] = None,
    since: Annotated[str | None, typer.Option(help="A time or an age, likewise.")] = None,
    path_tags: PathTags = None,
    file_times: FileTimes = False,
    format_: Format = None,
    tag: Tags = None,
    benchmark: Benchmark = None,
    column: Columns = None,
    recipes: Recipes = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Hold a machine against its terms. Exit status 1: a clause fails. 2: the terms are faulty."""
    import pydantic_core

    from nodegauge.acceptance.draft import draft as drafted
    from nodegauge.acceptance.judge import judge, scope_of
    from nodegauge.campaigns.file import read_terms
    from nodegauge.cli.acceptance import read_acceptance, show_acceptance, write_acceptance
    from nodegauge.cli.path_patterns import PathPatterns
    from nodegauge.cli.survey import Survey

    hints, known = given(format_, None, tag, recipes, benchmark, column)
    survey = Survey(hints, PathPatterns(path_tags or []), file_times, known)
    if draft:
        if paths:
            source, machine = _source(paths, survey, machine)
            print(drafted(source, scope_of(source, machine, nodes, since, None)).text, end="")
            return
        if not machine:
            raise Refused("give --machine, or files with its results")
        with connect(server, token_file) as client:
            catch_up(client, machine, "findings", "statistics", seconds=_PATIENCE_SECONDS)
            asked = {"machine": machine, "node": nodes, "since": since}
            print(client.get("/api/v1/terms-draft", **asked)["text"], end="")
        return
    if not paths:
        raise Refused("name a file of terms; `nodegauge accept --draft` prints first ones")

    path, *files = paths
    flags = {"machine": machine, "nodes": nodes, "since": since}
    is_file = files or path.exists() or path.suffix[1:].isalpha() or path.parts[1:]
    terms = _with_flags(read_terms(path.read_bytes(), path.name), **flags) if is_file else None
    if terms and files:
        source, machine = _source(files, survey, terms.machine)
        found = judge(_with_flags(terms, machine=machine), source)
    else:
        with connect(server, token_file) as client:
            terms = terms or _with_flags(_stored(client, str(path), machine), **flags)
            catch_up(client, terms.machine, "findings", seconds=_PATIENCE_SECONDS)
            found = read_acceptance(client.post("/api/v1/acceptances", terms.model_dump()))
    if as_json:
        sys.stdout.buffer.write(pydantic_core.to_json(found, indent=1) + b"\n")
    else:
        show_acceptance(found)
    if report:
        write_acceptance(found, report)
    if not found.passed:
        raise typer.Exit(1)
