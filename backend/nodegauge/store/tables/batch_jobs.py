"""The jobs of each machine's batch system. `store.workload.batch_jobs` is their only writer."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    text,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY

from nodegauge.store.tables import metadata

# Most jobs that ran at some moment began within a day of it. The others have an index of their own.
IS_LONG = "until - start > interval '1 day'"

# `until` is `end`, or for a running job the time up to which it is believed to run. `sources` are
# the uploads that list it, and 0 for an agent. `kind` stands for name, user and size.
batch_jobs = Table(
    "batch_jobs",
    metadata,
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), primary_key=True),
    Column("start", DateTime(timezone=True), primary_key=True),
    Column("id", Text, primary_key=True, index=True),
    Column("end", DateTime(timezone=True)),
    Column("until", DateTime(timezone=True), nullable=False),
    Column("kind", BigInteger),
    Column("size", Integer, nullable=False),
    Column("nodes", Text, nullable=False),
    Column("members", ARRAY(Text), nullable=False),
    Column("sources", ARRAY(BigInteger), nullable=False),
    *(Column(name, Text) for name in ("state", "partition", "name", "user", "alias", "origin")),
    Index(None, "machine_id", "until", "start", postgresql_where=text(IS_LONG)),
    Index(None, "alias", postgresql_where=text("alias IS NOT NULL")),
    Index(None, "kind", "start"),
    Index(None, "members", postgresql_using="gin"),
)

# `reported_at` is an agent's last look.
job_settings = Table(
    "job_settings",
    metadata,
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), primary_key=True),
    Column("recording", Boolean, nullable=False, server_default=true()),
    Column("keep", Double),
    Column("time_zone", Text),
    Column("reported_at", DateTime(timezone=True)),
)

# A row tells the judge to seek the suspects of a machine's spells anew. It deletes those it read.
job_changes = Table(
    "job_changes",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("machine_id", Integer, nullable=False),
)

# What the jobs say of a machine's spells, as the analysis left it, and a digest of its grounds.
attributions = Table(
    "attributions",
    metadata,
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), primary_key=True),
    Column("grounds", Text, nullable=False),
    Column("found", Text, nullable=False),
)
