"""`nodegauge event` and `nodegauge exclusion`: what people know and the measurements do not."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated

import typer

from nodegauge.cli.answers import every, read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import show_table
from nodegauge.model.finding import EventKind, Exclusion, RecordedEvent
from nodegauge.model.times import time_text

app = typer.Typer()
events = typer.Typer(no_args_is_help=True)
exclusions = typer.Typer(no_args_is_help=True)
app.add_typer(events, name="event", help="Record maintenance and replaced hardware.")
app.add_typer(exclusions, name="exclusion", help="Leave bad runs out of the analysis.")

Machine = Annotated[str, typer.Option()]
AnyMachine = Annotated[str | None, typer.Option()]
Ids = Annotated[list[int], typer.Argument(metavar="ID...", min=0)]


@events.command("add")
def add_event(
    note: Annotated[str, typer.Argument(help="What was done.")],
    machine: Machine,
    time: Annotated[str | None, typer.Option(help="A time, or as 2d; by default now.")] = None,
    node: Annotated[str | None, typer.Option(help="A name or a hostlist; by default all.")] = None,
    kind: Annotated[
        EventKind,
        typer.Option(help="A replacement starts its nodes' history afresh."),
    ] = "maintenance",
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Record an event. Findings that begin with it offer it as a cause."""
    time = time or time_text(datetime.now(UTC))
    event = {"machine": machine, "time": time, "kind": kind, "node": node, "note": note}
    recorded = read(RecordedEvent, connect(server, token_file).post("/api/v1/events", event))
    print(f"Recorded event {recorded.id}.")


@events.command("list")
def list_events(
    machine: AnyMachine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Show the recorded events."""
    found = every(connect(server, token_file), RecordedEvent, "/events", machine=machine)
    show_table(
        [asdict(one) | {"time": time_text(one.time), "node": one.node or "all"} for one in found]
    )


@events.command("delete")
def delete_event(event: Ids, server: Server = None, token_file: TokenFile = None) -> None:
    """Forget events."""
    with connect(server, token_file) as client:
        for one in event:
            client.delete(f"/api/v1/events/{one}")
            print(f"Deleted event {one}.")


@exclusions.command("add")
def add_exclusion(
    reason: Annotated[str, typer.Argument(help="What was wrong with the run.")],
    machine: Machine,
    time: Annotated[str, typer.Option(help="The run's exact time.")],
    node: Annotated[str | None, typer.Option(help="The run's node, if it has one.")] = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Leave a run out of findings and statistics. Its measurements stay."""
    run = {"machine": machine, "node": node, "time": time, "reason": reason}
    made = read(Exclusion, connect(server, token_file).post("/api/v1/exclusions", run))
    print(f"Made exclusion {made.id}.")


@exclusions.command("list")
def list_exclusions(
    machine: AnyMachine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Show the excluded runs."""
    found = every(connect(server, token_file), Exclusion, "/exclusions", machine=machine)
    show_table([asdict(one) | {"time": time_text(one.time)} for one in found])


@exclusions.command("delete")
def delete_exclusion(exclusion: Ids, server: Server = None, token_file: TokenFile = None) -> None:
    """Count these runs again."""
    with connect(server, token_file) as client:
        for one in exclusion:
            client.delete(f"/api/v1/exclusions/{one}")
            print(f"Deleted exclusion {one}.")
