"""What the "summarize" task derives from measurements, so that pages need not read them all."""

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from nodegauge.store.tables import metadata

# A weighted sample of one UTC day of a series, as `store.results.samples.RECORD`s.
day_samples = Table(
    "day_samples",
    metadata,
    Column("series_id", ForeignKey("series.id", ondelete="CASCADE"), primary_key=True),
    Column("day", DateTime(timezone=True), primary_key=True),
    Column("results", Integer, nullable=False),
    Column("sample", LargeBinary, nullable=False),
)

series_summaries = Table(
    "series_summaries",
    metadata,
    Column("series_id", ForeignKey("series.id", ondelete="CASCADE"), primary_key=True),
    Column("results", BigInteger, nullable=False),
    Column("nodes", Integer, nullable=False),
    Column("first", DateTime(timezone=True), nullable=False),
    Column("last", DateTime(timezone=True), nullable=False),
    Column("summarized_at", DateTime(timezone=True), nullable=False),
    Column("context", ARRAY(Text), nullable=False),
    Column("node_ids", ARRAY(Integer), nullable=False),
)

node_summaries = Table(
    "node_summaries",
    metadata,
    Column("node_id", ForeignKey("nodes.id", ondelete="CASCADE"), primary_key=True),
    Column("last_result", DateTime(timezone=True)),
    Column("rack", Text),
    Column("switch", Text),
)
