"""`nodegauge token`. It works on the database, so the first token needs no other."""

import sys
from typing import Annotated

import typer

from nodegauge.cli.connect import DataDir
from nodegauge.cli.showing import show_table
from nodegauge.model.access import ROLES, Role
from nodegauge.model.errors import Refused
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
    """Show the tokens, without their secrets."""
    from nodegauge.cli.database import current_database
    from nodegauge.store import tokens

    with current_database(data_dir) as connection:
        found = tokens.listing(connection)
    rows = []
    for token in found:
        end = f"{token.expires_at:%Y-%m-%d %H:%M}Z" if token.expires_at else "never"
        limits = {"machine": token.machine or "all", "ends": "revoked" if token.revoked_at else end}
        rows.append({"id": token.id, "role": token.role, **limits, "name": token.name})
    show_table(rows)


@group.command()
def revoke(
    token: Annotated[str, typer.Argument(help="Its id, or its name.")], data_dir: DataDir = None
) -> None:
    """Revoke a token at once, and the browser sessions that were opened with it."""
    from nodegauge.cli.database import current_database
    from nodegauge.store import tokens

    with current_database(data_dir) as connection:
        live = [one for one in tokens.listing(connection) if not one.revoked_at]
        meant = [one for one in live if str(one.id) == token]
        meant = meant or [one for one in live if one.name == token]
        if len(meant) != 1:
            raise Refused(
                f"{len(meant)} tokens in force match; give the id from `nodegauge token list`"
            )
        tokens.revoke(connection, meant[0].id)
    print(f"Revoked token {meant[0].id}.")
