"""`nodegauge machine`."""

from typing import Annotated

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.policy import Occasions, SmallestLoss, Spacing, changes
from nodegauge.cli.showing import printable, show_table
from nodegauge.model.verdict import Policy

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="machine", help="List and rename machines, and set their policy.")


@group.command("list")
def list_machines(server: Server = None, token_file: TokenFile = None) -> None:
    """Show the machines that have results."""
    with connect(server, token_file) as client:
        machines = list(client.items("/api/v1/machines"))
    rows = [
        {
            "nodes": f"{one['nodes']:,}",
            "series": f"{one['series']:,}",
            "last result": one["last_result"] and f"{one['last_result'][:16]}Z",
            "name": one["name"] + "".join(f" ({origin})" for origin in one["origins"]),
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
    print(printable(f"A node of {machine} is to be drained for {Policy(**answer).text}."))
