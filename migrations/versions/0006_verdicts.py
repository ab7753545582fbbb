"""Verdicts, policies and replays. What the analysis derived is derived again; findings stay."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0006"
down_revision = "0005"

_TIME = sa.DateTime(timezone=True)


def _of(owner: str, table: str, *columns: sa.Column[object], key: tuple[str, ...] = ()) -> None:
    """A table whose rows go with a machine or a series."""
    parent, column = ("machines" if owner == "machine" else owner), f"{owner}_id"
    op.create_table(
        table,
        sa.Column(column, sa.Integer(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            [column], [f"{parent}.id"], name=f"{table}_{column}_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(column, *key, name=f"{table}_pk"),
    )


def _needed(name: str, kind: object) -> sa.Column[object]:
    return sa.Column(name, kind, nullable=False)  # type: ignore[arg-type]


def _optional(name: str, kind: object) -> sa.Column[object]:
    return sa.Column(name, kind)  # type: ignore[arg-type]


def upgrade() -> None:
    op.add_column(
        "machines", sa.Column("policy", postgresql.JSONB(), nullable=False, server_default="{}")
    )
    for table in ("examinations", "standings", "assessments"):
        op.drop_table(table)
    _of(
        "series",
        "examinations",
        _needed("start", sa.Double()),
        _optional("end", sa.Double()),
        _needed("carry", sa.Text()),
        _needed("signals", sa.Text()),
        key=("start",),
    )
    _of(
        "series",
        "standings",
        _needed("dated", sa.Boolean()),
        _needed("latest", sa.Text()),
        _needed("frame", sa.LargeBinary()),
        _needed("nodes", postgresql.ARRAY(sa.Text())),
        _needed("expected", postgresql.ARRAY(sa.Double())),
        _needed("limit", postgresql.ARRAY(sa.Double())),
        key=("dated",),
    )
    _of("series", "failures", _needed("since", _TIME), _needed("until", _TIME))
    _of(
        "machine",
        "assessments",
        _needed("name", sa.Text()),
        _needed("method", sa.Integer()),
        _needed("series", sa.Integer()),
        _needed("judged_at", _TIME),
        _needed("coverage", postgresql.JSONB()),
        _needed("standings", sa.Text()),
    )
    _of(
        "machine",
        "verdicts",
        _needed("node", sa.Text()),
        _needed("verdict", sa.Text()),
        _optional("since", _TIME),
        _needed("reason", sa.Text()),
        *(_optional(name, _TIME) for name in ("measured_at", "judged_at", "good_until")),
        _needed("retest", sa.Boolean()),
        key=("node",),
    )
    _of(
        "machine",
        "replays",
        _needed("wanted", sa.Boolean()),
        _optional("judged_at", _TIME),
        _optional("made_at", _TIME),
        _optional("seconds", sa.Double()),
        _optional("replay", postgresql.JSONB()),
        _optional("policy", postgresql.JSONB()),
    )
    op.create_table(
        "reduced_results",
        _needed("time", _TIME),
        _needed("value", sa.Double()),
        _needed("scatter", sa.Double()),
        _needed("lag", sa.Double()),
        _needed("run_id", sa.BigInteger()),
        _needed("series_id", sa.Integer()),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="reduced_results_series_id_fk", ondelete="CASCADE"
        ),
    )
    op.create_index("reduced_results_series_id_time_ix", "reduced_results", ["series_id", "time"])
    # So that commands wait until every series has been judged again.
    op.execute(
        "INSERT INTO changes (series_id, since, until, reader) "
        "SELECT id, 'epoch', 'epoch', 'findings' FROM series"
    )
