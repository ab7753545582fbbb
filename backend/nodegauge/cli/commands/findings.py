"""`nodegauge finding` and `nodegauge explain`."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from nodegauge.cli.answers import every, fetch, read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import (
    printable,
    show_explanation,
    show_findings,
    show_table,
)
from nodegauge.cli.waiting import catch_up
from nodegauge.model.errors import Refused
from nodegauge.model.explanation import Explanation
from nodegauge.model.finding import Assessment, MarkedFinding
from nodegauge.model.listing import Page
from nodegauge.model.repair import AuditEntry, RepairState
from nodegauge.model.times import read_duration, read_time, time_text

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="finding", help="List and mark findings, and follow their repairs.")

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FindingIds = Annotated[
    list[str], typer.Argument(metavar="ID...", help="From `nodegauge finding list`.")
]
Note = Annotated[str | None, typer.Option(help="A note to go with it.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


@group.command("list")
def list_findings(
    machine: Annotated[str | None, typer.Option()] = None,
    kind: Annotated[str | None, typer.Option(help="As slow-node.")] = None,
    node: Annotated[str | None, typer.Option(help="A name or a hostlist.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also ended and muted ones.")] = False,
    repair: Annotated[
        RepairState | None, typer.Option(help="Only those at this step, ended and muted ones too.")
    ] = None,
    ids: Annotated[bool, typer.Option("--ids", help="Print only ids, for other commands.")] = False,
    as_json: Json = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show the findings that still hold, the most important first."""
    client = connect(server, token_file)
    catch_up(client, machine, "findings")
    only = {} if everything or repair not in (None, "open") else {"open": "true", "muted": "false"}
    found = list(client.findings(machine=machine, kind=kind, node=node, repair=repair, **only))
    findings = read(list[MarkedFinding], found)
    if ids:
        print(*(one.id for one in findings))
        return
    if as_json:
        print(json.dumps({"findings": found}, indent=1))
        return
    assessments = every(client, Assessment, "/assessments", machine=machine)
    for assessment in assessments:
        print(printable(assessment.summary))
    if not assessments:
        print(printable(f"There are no results{f' of {machine}' if machine else ''} yet."))
    show_findings(findings)


def _mark(
    server: Server, token_file: TokenFile, findings: list[str], note: str | None, **marks: object
) -> None:
    marks["ids"] = [one for text in findings for one in text.replace(",", " ").split()]
    marks |= {} if note is None else {"note": note}
    marked = connect(server, token_file).patch("/api/v1/findings", marks)
    show_findings(read(Page[MarkedFinding], marked).items)


@group.command()
def acknowledge(
    finding: FindingIds,
    undo: Undo = False,
    note: Note = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Say that somebody is looking into it."""
    _mark(server, token_file, finding, note, acknowledged=not undo)


@group.command()
def mute(
    finding: FindingIds,
    until: Annotated[str | None, typer.Option(help="A time, or a duration such as 7d.")] = None,
    undo: Undo = False,
    note: Note = None,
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
    _mark(server, token_file, finding, note, muted_until=end)


@group.command()
def annotate(
    finding: FindingIds,
    note: Annotated[str, typer.Argument(help="The earlier ones stay in the thread.")],
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Add a note."""
    _mark(server, token_file, finding, note)


@group.command()
def repair(
    finding: FindingIds,
    owner: Annotated[str | None, typer.Option(help="Who sees to it.")] = None,
    ticket: Annotated[str | None, typer.Option(help="A web address or a number.")] = None,
    done: Annotated[bool, typer.Option("--done", help="It waits for its test now.")] = False,
    undo: Undo = False,
    note: Note = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Say that it is in repair, or that the repair is done. A passed test closes it."""
    if done and undo:
        raise Refused("give --done or --undo, not both")
    given = {"owner": owner, "ticket": ticket}
    marks = {name: value for name, value in given.items() if value is not None}
    state = "open" if undo else "awaiting-test" if done else "in-repair"
    _mark(server, token_file, finding, note, repair=state, **marks)


@group.command()
def log(
    finding: Annotated[int, typer.Argument(metavar="ID", min=0)],
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show a finding's thread: notes and the steps of its repair."""
    client = connect(server, token_file)
    show_findings([fetch(client, MarkedFinding, f"/findings/{finding}", withdrawn=True)])
    entries = reversed(every(client, AuditEntry, "/audit", finding=finding))
    show_table(
        [
            {"time": f"{one.time:%Y-%m-%dT%H:%M:%SZ}", "actor": one.actor}
            | {"action": one.action, "detail": one.detail}
            for one in entries
        ]
    )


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
    show_explanation(read(Explanation, answer))
