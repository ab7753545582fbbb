"""The jobs of batch systems, and each machine's settings for them."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0008"
down_revision = "0007"

_TIME = sa.DateTime(timezone=True)


def _of_machine(table: str, *columns: sa.Column[Any], key: tuple[str, ...] = ()) -> None:
    op.create_table(
        table,
        sa.Column("machine_id", sa.Integer(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["machine_id"], ["machines.id"], name=f"{table}_machine_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("machine_id", *key, name=f"{table}_pk"),
    )


def _index(*columns: str, **options: Any) -> None:
    op.create_index(f"batch_jobs_{'_'.join(columns)}_ix", "batch_jobs", list(columns), **options)


def upgrade() -> None:
    op.add_column("uploads", sa.Column("jobs", sa.Integer(), nullable=False, server_default="0"))
    texts = ("state", "partition", "name", "user", "alias", "origin")
    _of_machine(
        "batch_jobs",
        sa.Column("start", _TIME, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("end", _TIME),
        sa.Column("until", _TIME, nullable=False),
        sa.Column("kind", sa.BigInteger()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("nodes", sa.Text(), nullable=False),
        sa.Column("members", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("sources", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        *(sa.Column(name, sa.Text()) for name in texts),
        key=("start", "id"),
    )
    is_long = sa.text("until - start > interval '1 day'")
    _index("id")
    _index("machine_id", "until", "start", postgresql_where=is_long)
    _index("alias", postgresql_where=sa.text("alias IS NOT NULL"))
    _index("kind", "start")
    _index("members", postgresql_using="gin")
    _of_machine(
        "job_settings",
        sa.Column("recording", sa.Boolean(), nullable=False, server_default=sa.true()),
        sa.Column("keep", sa.Double()),
        sa.Column("time_zone", sa.Text()),
        sa.Column("reported_at", _TIME),
    )
    _of_machine(
        "attributions",
        sa.Column("grounds", sa.Text(), nullable=False),
        sa.Column("found", sa.Text(), nullable=False),
    )
    op.create_index(
        "runs_node_id_dated_time_ix",
        "runs",
        ["node_id", "dated", "time"],
        postgresql_where=sa.text("context ? 'switch'"),
    )
    op.create_table(
        "job_changes",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("machine_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="job_changes_pk"),
    )
