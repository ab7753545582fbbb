"""Nodes' states, each stored once, and diagnoses in verdicts."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "states",
        sa.Column("digest", sa.Uuid(), nullable=False),
        sa.Column("keys", JSONB(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="states_pk"),
    )
    op.add_column("runs", sa.Column("state", sa.Uuid()))
    op.execute(
        """CREATE VIEW whole_runs AS SELECT id, upload_id, time, node_id, dated, job,
            CASE WHEN state IS NULL THEN context
                 ELSE (SELECT keys FROM states WHERE digest = state) || context END AS context
        FROM runs"""
    )
    op.add_column("verdicts", sa.Column("diagnosis", sa.Text()))
    op.add_column(
        "verdicts", sa.Column("differences", JSONB(), nullable=False, server_default="[]")
    )
