"""Uploads are known by their bytes alone too, so that other labels do not store them twice."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("body_digest", sa.LargeBinary()))
    op.add_column("uploads", sa.Column("repeats", sa.BigInteger()))
    op.execute(
        """UPDATE uploads SET body_digest = (
            SELECT sha256(string_agg(content, '' ORDER BY number))
            FROM upload_parts WHERE upload_id = uploads.id)"""
    )
    op.create_index("uploads_body_digest_ix", "uploads", ["body_digest"])
    op.create_index("uploads_name_ix", "uploads", ["name"], postgresql_where=sa.text("bulk"))
    op.create_index(
        "uploads_repeats_ix",
        "uploads",
        ["repeats"],
        postgresql_where=sa.text("repeats IS NOT NULL"),
    )
