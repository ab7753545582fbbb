"""`nodegauge machine`."""

from typing import Annotated

import typer

from nodegauge.cli.answers import every, read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.policy import Occasions, SmallestLoss, Spacing, changes
from nodegauge.cli.showing import minute_text, printable, show_table
from nodegauge.model.catalogue import Machine
from nodegauge.model.verdict import Policy

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="machine", help="List and rename machines, and set their policy.")


@group.command("list")
def list_machines(server: Server = None, token_file: TokenFile = None) -> None:
    """Show the machines that have results."""
    with connect(server, token_file) as client:
        machines = every(client, Machine, "/machines")
    rows = [
        {
            "nodes": f"{one.nodes:,}",
            "series": f"{one.series:,}",
            "last result": minute_text(one.last_result),
            "name": one.name + "".join(f" ({origin})" for origin in one.origins),
        }
        for one in machines
    ]
    show_table(rows, right={"nodes", "series"})


@group.command()
def rename(old: str, new: str, server: Server = None, token_file: TokenFile = None) -> None:
    """Rename a machine. Results that arrive under the old name still reach it."""
    with connect(server, token_file) as client:
        client.patch("/api/v1/machines", {"name": new}, machine=old)
    print(f"{old} is now {new}.")


@group.command()
def policy(
    machine: str,
    smallest_loss: SmallestLoss = None,
    occasions: Occasions = None,
    spacing: Spacing = None,
    defaults: Annotated[bool, typer.Option("--defaults", help="Restore those not given.")] = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show or change when a machine's nodes are to be drained."""
    given = dict.fromkeys(Policy.__slots__ if defaults else ()) | changes(
        smallest_loss, occasions, spacing
    )
    with connect(server, token_file) as client:
        if given:
            answer = client.patch("/api/v1/policy", given, machine=machine)
        else:
            answer = client.get("/api/v1/policy", machine=machine)
    print(printable(f"A node of {machine} is to be drained for {read(Policy, answer).text}."))
