"""Bringing a database to this version's schema, and refusing one that is at another."""

import importlib
import pkgutil
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData, func, select

from nodegauge import __version__
from nodegauge.model.errors import Refused
from nodegauge.store import tables
from nodegauge.store.inventory import traits


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(tables.__path__, f"{tables.__name__}."):
        importlib.import_module(module.name)
    return tables.metadata


def alembic_config(connection: Connection) -> Config:
    package = Path(__file__).parent.parent
    folder = package / "migrations"
    if not folder.is_dir():  # in a checkout it lies at the root
        folder = package.parent.parent / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise Refused(
            f"the database (schema {found}) is newer than nodegauge {__version__}; upgrade with "
            "`pip install --upgrade`, or bring back an older backup with `nodegauge restore`"
        )
    return found == scripts.get_current_head()


def check(connection: Connection) -> None:
    if not _is_current(connection):
        raise Refused(
            f"the database is older than nodegauge {__version__}; run `nodegauge migrate`"
        )


def migrate(connection: Connection) -> bool:
    """Upgrade the schema; True if there was something to do. Several hosts may try at once."""
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("migrate"))))
    if _is_current(connection):
        return False
    command.upgrade(alembic_config(connection), "head")
    traits.adopt(connection)
    return True
