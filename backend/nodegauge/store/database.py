"""Connections to PostgreSQL."""

import re
from collections.abc import Iterable
from typing import Any, cast

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import ColumnElement, Connection, Engine, any_, create_engine, event, literal
from sqlalchemy.dialects.postgresql import ARRAY

from nodegauge.model.errors import Refused

POOL_SIZE = 8


def conninfo(url: str) -> str:
    """libpq's connection string for a database URL. No `options`: PgBouncer refuses them."""
    try:
        given = conninfo_to_dict(re.sub(r"^postgresql\+\w+:", "postgresql:", url))
    except psycopg.ProgrammingError:
        # libpq's own message would repeat the password.
        raise Refused(
            "the database URL cannot be read; write it like postgresql://USER:PASSWORD@HOST/NAME"
        ) from None
    defaults = {"connect_timeout": "5", "application_name": "nodegauge", "client_encoding": "utf8"}
    return make_conninfo("", **(defaults | given))


def _set_up(connection: Connection) -> None:
    """For each transaction anew, since a pooler may give the next one another session."""
    # JIT compilation costs more than it saves on queries that should take 300 ms.
    connection.exec_driver_sql("SET LOCAL timezone = 'UTC'; SET LOCAL jit = off")


def open_engine(url: str) -> Engine:
    target = conninfo(url)
    engine = create_engine(
        "postgresql+psycopg://",
        # A prepared statement's generic plan cannot know that one series holds half the rows.
        creator=lambda: psycopg.connect(target, prepare_threshold=None),
        pool_size=POOL_SIZE,
        max_overflow=POOL_SIZE,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    event.listen(engine, "begin", _set_up)
    return engine


def is_pooled(connection: psycopg.BaseConnection[Any], session: object) -> bool:
    """`session` is `pg_backend_pid()`. A pooler greets its clients with a made-up number."""
    return connection.info.backend_pid != session


def driver(connection: Connection) -> psycopg.Connection[Any]:
    """The psycopg connection underneath, in the same transaction, for COPY."""
    return cast("psycopg.Connection[Any]", connection.connection.driver_connection)


def among(column: ColumnElement[Any], values: Iterable[object]) -> ColumnElement[bool]:
    """`IN` takes a parameter for each value, and a statement can have only 65,535 of them."""
    return column == any_(literal(list(values), ARRAY(column.type)))


def first_line(error: BaseException) -> str:
    """What the database said, without the statement and the hints that follow."""
    return (str(getattr(error, "orig", None) or error).strip() or repr(error)).splitlines()[0]
