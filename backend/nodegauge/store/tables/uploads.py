"""Uploads: the raw bytes that everything else derives from."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from nodegauge.store.tables import metadata

# `digest` covers bytes and hints. `only_machine` is the limit of the sender's token. `machines`
# are those in the file once it is read, and until then the one that the sender named. A `bulk`
# upload is an old file, so its arrival does not date it.
# `body_digest` covers the bytes alone. An upload that `repeats` another has no measurements.
uploads = Table(
    "uploads",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("received_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("size", BigInteger, nullable=False),
    Column("measurements", Integer, nullable=False, server_default="0"),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("status", Text, nullable=False, server_default="pending"),
    Column("name", Text),
    Column("hints", JSONB, nullable=False),
    Column("only_machine", Text),
    Column("machines", ARRAY(Text), nullable=False),
    Column("format", Text),
    Column("warnings", ARRAY(Text), nullable=False, server_default="{}"),
    Column("error", Text),
    Column("bulk", Boolean, nullable=False, server_default=false()),
    Column("jobs", Integer, nullable=False, server_default="0"),
    Column("body_digest", LargeBinary, index=True),
    Column("repeats", BigInteger),
    Index(None, "name", postgresql_where=text("bulk")),
    Index(None, "repeats", postgresql_where=text("repeats IS NOT NULL")),
    Index(None, "status", "id", postgresql_where=text("status <> 'done'")),
)

# The bytes, in parts, so that no process needs several copies of a large file in memory.
upload_parts = Table(
    "upload_parts",
    metadata,
    Column("upload_id", ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# Tries that were begun and did not end. They are committed apart from the work, so that a file
# which kills its worker leaves a trace.
upload_tries = Table(
    "upload_tries",
    metadata,
    Column("upload_id", ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
    Column("count", Integer, nullable=False),
)

# When a task last came all the way from beat through the broker to a worker.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen_at", DateTime(timezone=True), nullable=False),
)
