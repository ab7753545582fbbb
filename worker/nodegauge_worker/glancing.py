"""A large machine's few new results: each updates its own node, against the stored bands."""

from collections import defaultdict
from datetime import UTC, datetime

from sqlalchemy import Connection

from nodegauge.analysis.glance import NewResult, glance
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.store.judging import arrivals, examinations, verdicts


def glance_at(connection: Connection, machine_id: int, name: str) -> bool:
    """For a claimed machine. True if a node has another verdict."""
    rows = arrivals.new_results(connection, arrivals.take_unseen(connection, machine_id))
    touched = examinations.series_of(connection, machine_id, {row.series_id for row in rows})
    every = {row.id: JudgedSeries.of(row) for row in touched}
    by_node = defaultdict(list)
    for row in rows:
        series = every[row.series_id]
        worst = row.highest if series.better == "lower" else row.lowest
        by_node[row.node].append(
            NewResult(series, row.time, worst, row.expected, row.limit, row.plain)
        )
    old = verdicts.stored(connection, machine_id, name, list(by_node))
    policy, now = verdicts.policy_of(connection, machine_id), datetime.now(UTC)
    new = {node: glance(verdict, by_node[node], policy, now) for node, verdict in old.items()}
    verdicts.renew(connection, machine_id, [verdict for verdict, _ in new.values()])
    pressing = {row.change for row in rows if row.node not in new or new[row.node][1]}
    arrivals.defer(connection, list({row.change for row in rows} - pressing))
    return any(old[node].verdict != verdict.verdict for node, (verdict, _) in new.items())
