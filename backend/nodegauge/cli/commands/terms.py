"""`nodegauge terms`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import printable, show_table
from nodegauge.client import Client
from nodegauge.model.errors import Refused, quoted

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="terms", help="Keep the terms that a machine is accepted by.")

Which = Annotated[str, typer.Argument(metavar="NAME")]
Machine = Annotated[str | None, typer.Option(help="Only this machine's.")]

_PATH = "/api/v1/terms"


def find_terms(client: Client, name: str, machine: str | None) -> dict[str, Any]:
    meant = [one for one in client.items(_PATH, machine=machine) if one["name"] == name]
    if not meant:
        raise Refused(f"there are no terms {quoted(name)}; see `nodegauge terms list`")
    if len(meant) > 1:
        raise Refused(f"several machines have terms {quoted(name)}; give --machine")
    return meant[0]


@group.command()
def apply(
    file: Annotated[Path, typer.Argument(help="YAML, JSON or TOML.")],
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Store terms with their machine, in place of those of the same name."""
    from nodegauge.campaigns.file import read_terms

    terms = read_terms(file.read_bytes(), file.name)
    with connect(server, token_file) as client:
        stored = client.post(_PATH, terms.model_dump())
    print(printable(f"Stored the terms {stored['name']} of {stored['machine']}."))


@group.command("list")
def list_terms(
    machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Show what terms are stored."""
    with connect(server, token_file) as client:
        rows = [
            {
                "machine": one["machine"],
                "name": one["name"],
                "clauses": len(one["terms"]["clauses"]),
            }
            for one in client.items(_PATH, machine=machine)
        ]
    show_table(rows)


@group.command()
def show(
    name: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Print stored terms as a file."""
    import yaml

    from nodegauge.model.terms import Terms

    with connect(server, token_file) as client:
        terms = Terms.model_validate(find_terms(client, name, machine)["terms"])
    print(yaml.safe_dump(terms.model_dump(exclude_defaults=True), sort_keys=False), end="")


@group.command()
def delete(
    name: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Delete stored terms."""
    with connect(server, token_file) as client:
        client.delete(f"{_PATH}/{find_terms(client, name, machine)['id']}")
    print(printable(f"Deleted {name}."))
