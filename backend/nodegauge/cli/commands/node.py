"""`nodegauge node`."""

import json
from typing import Annotated

import typer

from nodegauge.cli.answers import read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import minute_text, printable, show_table
from nodegauge.cli.waiting import catch_up
from nodegauge.model.errors import Refused
from nodegauge.model.hostlist import compress
from nodegauge.model.verdict import Verdict

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="node", help="Show each node's verdict.")


@group.command("list")
def list_nodes(
    machine: Annotated[str | None, typer.Option()] = None,
    verdict: Annotated[
        str | None,
        typer.Option(help="Only these of good, watch, drain and unknown, as watch,drain."),
    ] = None,
    node: Annotated[str | None, typer.Option(help="A name or a hostlist.")] = None,
    as_hostlist: Annotated[
        bool, typer.Option("--hostlist", help="Print one hostlist, as for sbatch --exclude.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show the nodes, each with its verdict and the reason."""
    if as_hostlist and as_json:
        raise Refused("give either --hostlist or --json")
    with connect(server, token_file) as client:
        if machine:  # a mistyped name must not look like a machine without bad nodes
            client.get("/api/v1/policy", machine=machine)
        catch_up(client, machine, "findings")
        wanted = {"machine": machine, "verdict": verdict, "node": node}
        answer = list(client.items("/api/v1/verdicts", limit=10_000, **wanted))
    found = read(list[Verdict], answer)
    several = len({one.machine for one in found}) > 1
    if as_json:
        print(json.dumps({"verdicts": answer}, indent=1))
    elif not as_hostlist:
        show_table(
            [
                {"machine": one.machine if several else None, "node": one.node}
                | {"verdict": one.verdict, "since": minute_text(one.since)}
                | {"reason": one.reason}
                for one in found
            ]
        )
    elif several:
        raise Refused("these nodes are of several machines; give --machine")
    else:
        print(printable(compress(one.node for one in found)))
