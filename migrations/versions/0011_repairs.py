"""Repairs, notes as a thread in the audit log, and the upload behind a campaign's progress."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for name in ("repair", "owner", "ticket"):
        op.add_column("findings", sa.Column(name, sa.Text()))
    for name in ("repair_since", "tested_until"):
        op.add_column("findings", sa.Column(name, sa.DateTime(timezone=True)))
    op.add_column("campaign_progress", sa.Column("upload", sa.BigInteger()))
    op.add_column("audit", sa.Column("finding", sa.BigInteger()))
    op.create_index("audit_finding_ix", "audit", ["finding"])
    # Nobody recorded who wrote these notes, or when.
    op.execute("""
        INSERT INTO audit (machine_id, time, campaign, actor, action, node, detail, finding)
        SELECT machine_id, now(), '', 'somebody, before this upgrade', 'note',
               CASE WHEN cardinality(nodes) = 1 THEN nodes[1] END, note, id
        FROM findings WHERE note IS NOT NULL ORDER BY id""")
