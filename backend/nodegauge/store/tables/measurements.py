"""Measurements, and the machines, nodes, series and runs that they point to."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    column,
    false,
    func,
    table,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from nodegauge.store.tables import metadata

machines = Table(
    "machines",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("policy", JSONB, nullable=False, server_default="{}"),
)

# Names that a machine had before. Collectors and stored files may still use them.
former_names = Table(
    "former_names",
    metadata,
    Column("name", Text, primary_key=True),
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), nullable=False),
)

# What a measurement was taken on: one node, a hostlist (`members` then lists it), or, with an
# empty name, something unknown. A hostlist can be too long for an index, hence the digest.
nodes = Table(
    "nodes",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Uuid, nullable=False),
    Column("members", ARRAY(Text)),
    UniqueConstraint("machine_id", "digest"),
    Index(None, "name", postgresql_using="hash"),
    Index(None, "members", postgresql_using="gin"),
)

# A series of one machine. `digest` covers benchmark, metric, unit and tags, so it is the same for
# the same series on every machine. `origin` is "simulated" or "published" once it holds such data.
series = Table(
    "series",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), nullable=False),
    Column("benchmark", Text, nullable=False),
    Column("metric", Text, nullable=False),
    Column("unit", Text, nullable=False),
    Column("better", Text, nullable=False),
    Column("tags", JSONB, nullable=False),
    Column("digest", Uuid, nullable=False),
    Column("origin", Text),
    Column("resource", Text, nullable=False),
    Column("quantity", Text, nullable=False),
    UniqueConstraint("machine_id", "digest"),
    Index(None, "benchmark", "metric"),
)


def _traits() -> list[Column[str]]:
    return [Column(name, Text) for name in ("better", "resource", "quantity")]


# The traits in which an upload differs from the guess. They go with their upload.
declarations = Table(
    "declarations",
    metadata,
    Column("series_id", ForeignKey("series.id", ondelete="CASCADE"), primary_key=True),
    Column("upload_id", BigInteger, primary_key=True, index=True),
    *_traits(),
)

# By name, so that they outlive their series. An empty `metric` stands for all of the benchmark's.
corrections = Table(
    "corrections",
    metadata,
    Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), primary_key=True),
    Column("benchmark", Text, primary_key=True),
    Column("metric", Text, primary_key=True),
    *_traits(),
)

# Runs and measurements have no foreign keys, which would make COPY five times slower.
# `store.incoming.ingest` is their only writer.

# The measurements of one upload that share node, time and context. A run is `dated` unless its
# time is merely that of the upload. Its id is its upload's times RUNS_PER_UPLOAD plus the position
# of its first row, so an upload's rows are one range of ids and need no index of their own.
RUNS_PER_UPLOAD = 2**22
runs = Table(
    "runs",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("upload_id", BigInteger, nullable=False),
    Column("time", DateTime(timezone=True), nullable=False),
    Column("node_id", Integer, nullable=False),
    Column("dated", Boolean, nullable=False),
    Column("job", Text),
    Column("context", JSONB, nullable=False),
    Column("state", Uuid),
    Index(None, "node_id", "time"),
    Index(None, "node_id", "dated", "time", postgresql_where=text("context ? 'switch'")),
    Index(None, "job", postgresql_where=text("job IS NOT NULL")),
)

# The keys of a context that stay the same from run to run and node to node, kept out of `runs`.
states = Table(
    "states",
    metadata,
    Column("digest", Uuid, primary_key=True),
    Column("keys", JSONB, nullable=False),
)

# A view of `runs` in which each context has its state again.
whole_runs = table("whole_runs", *(column(c.name, c.type) for c in runs.c if c.name != "state"))

# Widest columns first, so that no padding is stored. `position` is the row's place in its upload.
measurements = Table(
    "measurements",
    metadata,
    Column("time", DateTime(timezone=True), nullable=False),
    Column("value", Double, nullable=False),
    Column("run_id", BigInteger, nullable=False, index=True),
    Column("series_id", Integer, nullable=False),
    Column("node_id", Integer, nullable=False),
    Column("position", Integer, nullable=False),
    Column("spread", REAL),
    Column("repetitions", Integer),
    Index(None, "series_id", "time", postgresql_include=["value", "run_id", "node_id"]),
)

# A result of many cores is stored as the run and the measurements of its first core, with every
# core's figures here. Each next core's run id and position are `stride` further.
core_values = Table(
    "core_values",
    metadata,
    Column("run_id", BigInteger, nullable=False, index=True),
    Column("series_id", Integer, nullable=False),
    Column("stride", Integer, nullable=False),
    Column("cores", ARRAY(SmallInteger), nullable=False),
    Column("values", ARRAY(Double), nullable=False),
    Column("spreads", ARRAY(REAL), nullable=False),
    Column("repetitions", ARRAY(Integer), nullable=False),
    PrimaryKeyConstraint("series_id", "run_id"),
)

# A view of `measurements` with a row for each core. Its `core`, if not null, replaces the run's.
each_measurement = table(
    "each_measurement",
    *(column(c.name, c.type) for c in measurements.c),
    column("core", SmallInteger),
)

# Machines that may have series and nodes without results, since an upload of theirs was deleted.
prunings = Table("prunings", metadata, Column("machine_id", Integer, nullable=False))

# What has changed and who has yet to react. Whoever adds or removes measurements appends a row
# per series and reader, in the same transaction; a reader deletes its rows as it catches up.
# On a large machine a row of "findings" is first `glanced` at. If it changes nothing that anyone
# waits for, it goes to the reader LATER, which is the machine's next whole judgment.
CHANGE_READERS, LATER = ("findings", "summaries"), "later"
changes = Table(
    "changes",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("since", DateTime(timezone=True), nullable=False),
    Column("until", DateTime(timezone=True), nullable=False),
    Column("received_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("series_id", Integer, nullable=False),
    Column("removal", Boolean, nullable=False, server_default=false()),
    Column("reader", Text, nullable=False),
    Column("glanced", Boolean, nullable=False, server_default=false()),
    Index(None, "reader", "series_id"),
)
