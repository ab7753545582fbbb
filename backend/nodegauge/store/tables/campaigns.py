"""Campaigns, the agents and jobs that carry them out, and what they did and told."""

from typing import Any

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
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from nodegauge.store.tables import metadata


def _machine(**options: Any) -> Column[int]:
    reference = ForeignKey("machines.id", ondelete="CASCADE")
    return Column("machine_id", reference, nullable=False, **options)


def _campaign(**options: Any) -> Column[int]:
    reference = ForeignKey("campaigns.id", ondelete="CASCADE")
    return Column("campaign_id", reference, nullable=False, **options)


def _time(name: str, nullable: bool = True) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=nullable)


campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _machine(),
    Column("name", Text, nullable=False),
    Column("settings", JSONB, nullable=False),
    Column("paused", Boolean, nullable=False, server_default=false()),
    _time("started_at", nullable=False),
    _time("finished_at"),
    _time("planned_at"),
    Column("silent_seconds", Double, nullable=False, server_default="0"),
    Column("stalled_seconds", Double, nullable=False, server_default="0"),
    Column("benchmarks", ARRAY(Text), nullable=False, server_default="{}"),
    Column("repeats", Integer, nullable=False, server_default="0"),
    _time("rests_until"),
    UniqueConstraint("machine_id", "name"),
)

terms = Table(
    "terms",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _machine(),
    Column("name", Text, nullable=False),
    Column("settings", JSONB, nullable=False),
    UniqueConstraint("machine_id", "name"),
)

# Nodes are named here as the scheduler names them: one that was never measured has no id.
campaign_progress = Table(
    "campaign_progress",
    metadata,
    _campaign(primary_key=True),
    Column("node", Text, primary_key=True),
    Column("memory_mode", Text, primary_key=True),
    _time("measured_at"),
    _time("withdrawn_at"),
    _time("failed_at"),
    Column("failures", Integer, nullable=False),
    Column("reason", Text),
    Column("upload", BigInteger),
)

# `nodes` is the latest report that had any, from `nodes_at`. The planner sets `planned`, and each
# report clears it: an agent gets new work only from a plan that knew its report.
agents = Table(
    "agents",
    metadata,
    _machine(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("scheduler", Text, nullable=False),
    Column("pools", Boolean, nullable=False),
    Column("permits", ARRAY(Text), nullable=False),
    Column("problem", Text),
    _time("seen_at", nullable=False),
    Column("nodes", JSONB, nullable=False, server_default="[]"),
    _time("nodes_at"),
    Column("planned", Boolean, nullable=False),
    Column("suites", JSONB, nullable=False, server_default="{}"),  # by name
)

# `withdrawing` is the reason, while an agent is to take the job back. `outcomes` wait there from
# the job's end until its uploads have been read and it is `settled` into the progress.
jobs = Table(
    "jobs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _campaign(),
    Column("name", Text, nullable=False, unique=True),
    Column("nodes", ARRAY(Text), nullable=False),
    Column("take", Integer),
    Column("purpose", Text, nullable=False),
    Column("partition", Text),
    Column("memory_mode", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("withdrawing", Text),
    Column("agent", Text),
    Column("scheduler_id", Text),
    Column("token_id", BigInteger),
    _time("created_at", nullable=False),
    _time("seen_at"),
    _time("ended_at"),
    Column("node_seconds", Double, nullable=False, server_default="0"),
    Column("detail", Text),
    Column("outcomes", JSONB, nullable=False, server_default="[]"),
    Column("settled", Boolean, nullable=False, server_default=false()),
    Index(None, "campaign_id", "created_at"),
    Index("jobs_unsettled_ix", "campaign_id", postgresql_where=text("NOT settled")),
)

remedies = Table(
    "remedies",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _campaign(index=True),
    Column("node", Text, nullable=False),
    Column("finding", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text, nullable=False),
    _time("changed_at", nullable=False),
    Column("note", Text),
)

# Only ever appended to. It names the campaign, so as to outlive it. A finding's are its thread.
audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _machine(),
    _time("time", nullable=False),
    Column("campaign", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("node", Text),
    Column("detail", Text),
    Column("finding", BigInteger, index=True),
    Index(None, "machine_id", "id"),
)

# The outbox. An alert is `open` until the row that tells of its end has been added.
alerts = Table(
    "alerts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _machine(),
    Column("key", Text, nullable=False),
    Column("ends", Boolean, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("subject", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("address", Text, nullable=False),
    _time("created_at", nullable=False),
    _time("sent_at"),
    _time("tried_at"),
    Column("tries", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    Index(None, "machine_id", postgresql_where=text("open")),
    Index(None, "sent_at"),
)

# One signing secret for each address, however many campaigns tell it.
webhooks = Table(
    "webhooks",
    metadata,
    Column("address", Text, primary_key=True),
    Column("secret", Text, nullable=False),
)
