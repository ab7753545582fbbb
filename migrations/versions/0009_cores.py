"""A node's cores in one row, and results that a large machine's judgment takes in later.

Stored rows stay as they are, and read the same.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "core_values",
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("stride", sa.Integer(), nullable=False),
        sa.Column("cores", ARRAY(sa.SmallInteger()), nullable=False),
        sa.Column("values", ARRAY(sa.Double()), nullable=False),
        sa.Column("spreads", ARRAY(sa.REAL()), nullable=False),
        sa.Column("repetitions", ARRAY(sa.Integer()), nullable=False),
        sa.PrimaryKeyConstraint("series_id", "run_id", name="core_values_pk"),
    )
    op.create_index("core_values_run_id_ix", "core_values", ["run_id"])
    op.execute(
        """CREATE VIEW each_measurement AS
        SELECT m.time, coalesce(c.value, m.value) AS value, m.run_id, m.series_id, m.node_id,
            m.position + coalesce(c.step, 0) AS position,
            CASE WHEN c.core IS NULL THEN m.spread ELSE c.spread END AS spread,
            CASE WHEN c.core IS NULL THEN m.repetitions ELSE c.repetitions END AS repetitions,
            c.core
        FROM measurements m LEFT JOIN LATERAL (
            SELECT one.*, CAST(one.n - 1 AS integer) * v.stride AS step
            FROM core_values v, unnest(v.cores, v.values, v.spreads, v.repetitions)
                WITH ORDINALITY AS one (core, value, spread, repetitions, n)
            WHERE v.series_id = m.series_id AND v.run_id = m.run_id OFFSET 0
        ) c ON true"""
    )
    op.add_column("reduced_results", sa.Column("core", sa.SmallInteger()))
    op.add_column(
        "changes", sa.Column("glanced", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column(
        "assessments", sa.Column("seconds", sa.Double(), nullable=False, server_default="0")
    )
    op.create_table("prunings", sa.Column("machine_id", sa.Integer(), nullable=False))
