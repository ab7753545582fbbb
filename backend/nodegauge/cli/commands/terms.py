"""`nodegauge terms`."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter

from nodegauge.cli.answers import every, read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import printable, show_table
from nodegauge.client import Client
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.terms import StoredTerms, Terms

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="terms", help="Keep the terms that a machine is accepted by.")

Which = Annotated[str, typer.Argument(metavar="NAME")]
Machine = Annotated[str | None, typer.Option(help="Only this machine's.")]

_PATH = "/api/v1/terms"


def _find(client: Client, name: str, machine: str | None) -> object:
    known = client.items(_PATH, machine=machine)
    meant = [one for one in known if read(StoredTerms, one).name == name]
    if not meant:
        raise Refused(f"there are no terms {quoted(name)}; see `nodegauge terms list`")
    if len(meant) > 1:
        raise Refused(f"several machines have terms {quoted(name)}; give --machine")
    return meant[0]


def find_terms(client: Client, name: str, machine: str | None) -> Terms:
    """Refuses a field that it does not know: without it they would be other terms."""
    return TypeAdapter(StoredTerms).validate_python(_find(client, name, machine)).terms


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
        stored = read(StoredTerms, client.post(_PATH, terms.model_dump()))
    print(printable(f"Stored the terms {stored.name} of {stored.machine}."))


@group.command("list")
def list_terms(
    machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Show what terms are stored."""
    with connect(server, token_file) as client:
        rows = [
            {
                "machine": one.machine,
                "name": one.name,
                "clauses": len(one.terms.clauses),
            }
            for one in every(client, StoredTerms, "/terms", machine=machine)
        ]
    show_table(rows)


@group.command()
def show(
    name: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Print stored terms as a file."""
    import yaml

    with connect(server, token_file) as client:
        terms = find_terms(client, name, machine)
    print(yaml.safe_dump(terms.model_dump(exclude_defaults=True), sort_keys=False), end="")


@group.command()
def delete(
    name: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Delete stored terms."""
    with connect(server, token_file) as client:
        client.delete(f"{_PATH}/{read(StoredTerms, _find(client, name, machine)).id}")
    print(printable(f"Deleted {name}."))
