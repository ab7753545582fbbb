"""`nodegauge finding` and `nodegauge explain`."""

import json
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import printable, show_explanation, show_findings
from nodegauge.cli.waiting import catch_up
from nodegauge.model.errors import Refused
from nodegauge.model.times import read_duration, read_time, time_text

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="finding", help="List, acknowledge, mute and annotate findings.")

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FindingId = Annotated[str, typer.Argument(metavar="ID", help="From `nodegauge finding list`.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


@group.command("list")
def list_findings(
    machine: Annotated[str | None, typer.Option()] = None,
    kind: Annotated[str | None, typer.Option(help="As slow-node.")] = None,
    node: Annotated[str | None, typer.Option(help="A name or a hostlist.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also ended and muted ones.")] = False,
    as_json: Json = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show the findings that still hold, the most important first."""
    client = connect(server, token_file)
    catch_up(client, machine, "findings")
    only = {} if everything else {"open": "true", "muted": "false"}
    found = list(client.findings(machine=machine, kind=kind, node=node, **only))
    if as_json:
        print(json.dumps({"findings": found}, indent=1))
        return
    assessments = client.get("/api/v1/assessments", machine=machine)["items"]
    for assessment in assessments:
        print(printable(assessment["summary"]))
    if not assessments:
        print(printable(f"There are no results{f' of {machine}' if machine else ''} yet."))
    show_findings(found)


def _mark(server: Server, token_file: TokenFile, finding: str, **marks: object) -> None:
    path = f"/api/v1/findings/{quote(finding, safe='')}"
    show_findings([connect(server, token_file).patch(path, marks)])


@group.command()
def acknowledge(
    finding: FindingId, undo: Undo = False, server: Server = None, token_file: TokenFile = None
) -> None:
    """Say that somebody is looking into it."""
    _mark(server, token_file, finding, acknowledged=not undo)


@group.command()
def mute(
    finding: FindingId,
    until: Annotated[str | None, typer.Option(help="A time, or a duration such as 7d.")] = None,
    undo: Undo = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Keep it out of lists and alerts for a while."""
    if undo == bool(until):
        raise Refused("give either --until, as 2026-03-01 or 7d, or --undo")
    end = None
    if until:
        is_duration = until[-1].isalpha() and ":" not in until
        end = time_text(
            datetime.now(UTC) + read_duration(until) if is_duration else read_time(until)
        )
    _mark(server, token_file, finding, muted_until=end)


@group.command()
def annotate(
    finding: FindingId,
    note: Annotated[str, typer.Argument(help="It replaces the earlier note; '' removes it.")],
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Put a note on it."""
    _mark(server, token_file, finding, note=note)


@app.command()
def explain(
    job: Annotated[str | None, typer.Argument(help="Its id, or its line of sacct.")] = None,
    machine: Annotated[str | None, typer.Option()] = None,
    node: Annotated[str | None, typer.Option(help="The job's nodes, as a hostlist.")] = None,
    since: Annotated[str | None, typer.Option(help="When it started, in UTC or as 3h.")] = None,
    until: Annotated[str | None, typer.Option(help="When it ended.")] = None,
    as_json: Json = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Why was my job slow? Give its id, its line of sacct, or --node and --since."""
    client = connect(server, token_file)
    catch_up(client, machine, "findings")
    answer = client.get(
        "/api/v1/explanation", job=job, machine=machine, node=node, since=since, until=until
    )
    if as_json:
        print(json.dumps(answer, indent=1))
        return
    show_explanation(answer)
