"""`nodegauge token`. It works on the database, so the first token needs no other."""

import sys
from typing import Annotated

import typer

from nodegauge.cli.connect import DataDir
from nodegauge.cli.showing import show_table
from nodegauge.model.access import ROLES, Role, Token
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.times import read_duration

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="token", help="Make, list and revoke tokens.")

RoleOption = Annotated[
    Role, typer.Option(help="; ".join(f"{role} {may}" for role, may in ROLES.items()) + ".")
]
OnlyMachine = Annotated[str | None, typer.Option(help="Limit it to this machine.")]


@group.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: RoleOption = "read",
    machine: OnlyMachine = None,
    expires: Annotated[str | None, typer.Option(help="Its lifetime, as 90d.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    from nodegauge.cli.database import current_database
    from nodegauge.store import tokens

    lifetime = read_duration(expires) if expires else None
    with current_database(data_dir) as connection:
        token, secret = tokens.create(connection, name, role, machine, lifetime)
    print(f"Made token {token.id} with the role {role}:", file=sys.stderr)
    print(secret)


@group.command()
def link(
    name: Annotated[str, typer.Argument(help="Who will use it.")] = "admin",
    role: RoleOption = "admin",
    machine: OnlyMachine = None,
    data_dir: DataDir = None,
) -> None:
    """Print a link that signs a browser in. It works for an hour."""
    from nodegauge.cli.database import current_database
    from nodegauge.cli.host.folder import DataFolder
    from nodegauge.cli.host.supervisor import sign_in_link
    from nodegauge.cli.settings import read_settings

    address = DataFolder.at(data_dir).address
    url = read_settings().public_url or (address.exists() and address.read_text().strip())
    if not url:
        raise Refused("the server's address is not known; start it, or set NODEGAUGE_PUBLIC_URL")
    with current_database(data_dir) as connection:
        print(sign_in_link(connection, url, name, role, machine))


@group.command("list")
def list_tokens(data_dir: DataDir = None) -> None:
    """Show the tokens, and the links and browser sessions in force, without their secrets."""
    from nodegauge.cli.database import current_database
    from nodegauge.store import tokens

    with current_database(data_dir) as connection:
        found = tokens.listing(connection)
    rows = []
    for token in found:
        end = f"{token.expires_at:%Y-%m-%d %H:%M}Z" if token.expires_at else "never"
        limits = {"machine": token.machine or "all", "ends": "revoked" if token.revoked_at else end}
        rows.append(
            {"id": token.id, "kind": token.kind, "role": token.role, **limits, "name": token.name}
        )
    show_table(rows)


@group.command()
def revoke(
    token: Annotated[list[str], typer.Argument(help="Ids or names, of tokens or sessions.")],
    data_dir: DataDir = None,
) -> None:
    """Revoke tokens at once, with the browser sessions that were opened with them."""
    from nodegauge.cli.database import current_database
    from nodegauge.store import tokens

    with current_database(data_dir) as connection:
        live = [one for one in tokens.listing(connection) if not one.revoked_at]
        meant = [_meant(live, which) for which in token]
        for one in meant:
            tokens.revoke(connection, one.id)
    for one in meant:
        print(f"Revoked {one.kind} {one.id}.")


def _meant(live: list[Token], which: str) -> Token:
    named = [one for one in live if one.name == which]
    meant = [one for one in live if str(one.id) == which]
    meant = meant or [one for one in named if one.kind == "token"] or named
    if len(meant) != 1:
        raise Refused(
            f"{len(meant)} tokens in force match {quoted(which)}; "
            "give the id from `nodegauge token list`"
        )
    return meant[0]
