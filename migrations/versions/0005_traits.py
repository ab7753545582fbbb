"""Traits of series, and which uploads are old files."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _traits() -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text()) for name in ("better", "resource", "quantity")]


def upgrade() -> None:
    # `store.inventory.traits.adopt` fills the empty ones.
    for name in ("resource", "quantity"):
        op.add_column("series", sa.Column(name, sa.Text(), nullable=False, server_default=""))
        op.alter_column("series", name, server_default=None)
    op.create_table(
        "declarations",
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("upload_id", sa.BigInteger(), nullable=False),
        *_traits(),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="declarations_series_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("series_id", "upload_id", name="declarations_pk"),
    )
    op.create_index("declarations_upload_id_ix", "declarations", ["upload_id"])
    op.create_table(
        "corrections",
        sa.Column("machine_id", sa.Integer(), nullable=False),
        sa.Column("benchmark", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        *_traits(),
        sa.ForeignKeyConstraint(
            ["machine_id"], ["machines.id"], name="corrections_machine_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("machine_id", "benchmark", "metric", name="corrections_pk"),
    )
    # What was stored without a date stays so when it is read again.
    op.add_column("uploads", sa.Column("bulk", sa.Boolean(), nullable=False, server_default="true"))
    op.alter_column("uploads", "bulk", server_default="false")
