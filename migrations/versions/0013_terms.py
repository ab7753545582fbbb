"""Terms, and the retests of a campaign that ends in them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "terms",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("machine_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", JSONB(), nullable=False),
        sa.ForeignKeyConstraint(
            ["machine_id"], ["machines.id"], name="terms_machine_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="terms_pk"),
        sa.UniqueConstraint("machine_id", "name", name="terms_machine_id_name_uq"),
    )
    op.add_column(
        "campaigns", sa.Column("repeats", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column("campaigns", sa.Column("rests_until", sa.DateTime(timezone=True)))
