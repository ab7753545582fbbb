"""Findings, what they are concluded from, and what people said about machines and runs."""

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
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    false,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from nodegauge.store.tables import metadata
from nodegauge.store.tables.measurements import runs

# Results without a time are judged apart. They are few, and this finds them without a scan.
undated_runs = Index("runs_undated_ix", runs.c.id, postgresql_where=~runs.c.dated)


def _machine_id() -> Column[int]:
    return Column("machine_id", ForeignKey("machines.id", ondelete="CASCADE"), nullable=False)


def _key(table: str) -> Column[int]:
    name = "machine_id" if table == "machines" else "series_id"
    return Column(name, ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True)


# The dated results of a series that has results of many cores, as `reduce_cores` leaves them.
reduced_results = Table(
    "reduced_results",
    metadata,
    Column("time", DateTime(timezone=True), nullable=False),
    Column("value", Double, nullable=False),
    Column("scatter", Double, nullable=False),
    Column("lag", Double, nullable=False),
    Column("run_id", BigInteger, nullable=False),
    Column("series_id", ForeignKey("series.id", ondelete="CASCADE"), nullable=False),
    Column("core", SmallInteger),
    Index(None, "series_id", "time"),
)

# One window of a series, as the analysis left it. Times are in seconds, as they are there.
examinations = Table(
    "examinations",
    metadata,
    _key("series"),
    Column("start", Double, primary_key=True),
    Column("end", Double),
    Column("carry", Text, nullable=False),
    Column("signals", Text, nullable=False),
)

# The nodes of a series as its last examination saw them. The arrays repeat the bands in `frame`.
standings = Table(
    "standings",
    metadata,
    _key("series"),
    Column("dated", Boolean, primary_key=True),
    Column("latest", Text, nullable=False),
    Column("frame", LargeBinary, nullable=False),
    Column("nodes", ARRAY(Text), nullable=False),
    Column("expected", ARRAY(Double), nullable=False),
    Column("limit", ARRAY(Double), nullable=False),
)

# A series whose examination raised an exception, and the time that is still to be examined.
failures = Table(
    "failures",
    metadata,
    _key("series"),
    Column("since", DateTime(timezone=True), nullable=False),
    Column("until", DateTime(timezone=True), nullable=False),
)

# `name`, `method` and the number of `series` are those that the judgment rests on, so that a
# change of any is noticed.
assessments = Table(
    "assessments",
    metadata,
    _key("machines"),
    Column("name", Text, nullable=False),
    Column("method", Integer, nullable=False),
    Column("series", Integer, nullable=False),
    Column("judged_at", DateTime(timezone=True), nullable=False),
    Column("coverage", JSONB, nullable=False),
    Column("standings", Text, nullable=False),
    Column("seconds", Double, nullable=False, server_default="0"),  # that the judgment took
)

verdicts = Table(
    "verdicts",
    metadata,
    _key("machines"),
    Column("node", Text, primary_key=True),
    Column("verdict", Text, nullable=False),
    Column("since", DateTime(timezone=True)),
    Column("reason", Text, nullable=False),
    Column("measured_at", DateTime(timezone=True)),
    Column("judged_at", DateTime(timezone=True)),
    Column("good_until", DateTime(timezone=True)),
    Column("retest", Boolean, nullable=False),
    Column("diagnosis", Text),
    Column("differences", JSONB, nullable=False, server_default="[]"),
)

# `judged_at` is that of the assessment when the replay began.
replays = Table(
    "replays",
    metadata,
    _key("machines"),
    Column("wanted", Boolean, nullable=False),
    Column("judged_at", DateTime(timezone=True)),
    Column("made_at", DateTime(timezone=True)),
    Column("seconds", Double),
    Column("replay", JSONB),
    Column("policy", JSONB),
)

# A finding that the data no longer supports is `withdrawn` but kept, so that its id and its marks
# come back with it. The columns before `finding` repeat parts of it, for queries.
findings = Table(
    "findings",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _machine_id(),
    Column("kind", Text, nullable=False),
    Column("nodes", ARRAY(Text), nullable=False),
    Column("since", DateTime(timezone=True)),
    Column("until", DateTime(timezone=True)),
    Column("importance", Double, nullable=False),
    Column("finding", JSONB, nullable=False),
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    Column("acknowledged", Boolean, nullable=False, server_default=false()),
    Column("muted_until", DateTime(timezone=True)),
    Column("note", Text),
    Column("repair", Text),
    Column("owner", Text),
    Column("ticket", Text),
    Column("repair_since", DateTime(timezone=True)),
    Column("tested_until", DateTime(timezone=True)),
    Index(None, "machine_id"),
)

# A run is named by node and time, which survive the reprocessing of its upload.
exclusions = Table(
    "exclusions",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("node_id", ForeignKey("nodes.id", ondelete="CASCADE"), nullable=False),
    Column("time", DateTime(timezone=True), nullable=False),
    Column("reason", Text, nullable=False),
    UniqueConstraint("node_id", "time"),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _machine_id(),
    Column("time", DateTime(timezone=True), nullable=False),
    Column("kind", Text, nullable=False),
    Column("nodes", ARRAY(Text), nullable=False),
    Column("note", Text, nullable=False),
    Index(None, "machine_id"),
)
