"""Health for load balancers, and figures for Prometheus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from nodegauge.api.access import Reader
from nodegauge.api.problems import RETRY_AFTER
from nodegauge.api.service import Db
from nodegauge.model.verdict import VERDICTS
from nodegauge.store import health
from nodegauge.store.campaigning import alerts
from nodegauge.store.inventory import names
from nodegauge.store.judging import examinations, findings, standings, verdicts

router = APIRouter(tags=["monitoring"])


@router.get("/healthz")
def healthz(db: Db, workers: bool = True) -> dict[str, str]:
    """200 once uploads can be taken and will be worked on; with `workers=false`, just taken."""
    if not health.workers_answer(db) and workers:
        raise HTTPException(
            503,
            "no worker has answered; start `nodegauge worker` and `nodegauge beat`",
            RETRY_AFTER,
        )
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(caller: Reader, db: Db) -> Response:
    """Prometheus gauges. They come from the database, so every API process gives the same."""
    if caller.machine:
        raise HTTPException(403, "the figures cover all machines; use a token without a limit")
    registry = CollectorRegistry()
    now = health.read(db)
    failing = alerts.failing(db, datetime.now(UTC))
    silence = health.silence(db)
    for name, meaning, value in (
        ("uploads_pending", "Uploads that wait for a worker", now.pending),
        ("uploads_pending_age_seconds", "Age of the oldest", now.oldest_pending.total_seconds()),
        ("uploads_rejected", "Stored uploads that could not be read", now.rejected),
        ("series_behind", "Series whose findings or summaries are not current", now.series_behind),
        ("alert_addresses_failing", "Addresses that alerts do not reach", len(failing)),
        ("database_bytes", "Size of the database", now.database_bytes),
        (
            "worker_silence_seconds",
            "Time since a worker last answered beat",
            float("inf") if silence is None else silence.total_seconds(),
        ),
    ):
        Gauge(f"nodegauge_{name}", meaning, registry=registry).set(value)
    meaning, labels = "Findings that hold and are not muted", ["machine", "kind"]
    gauge = Gauge("nodegauge_findings_open", meaning, labels, registry=registry)
    for machine, kind, count in findings.open_counts(db):
        gauge.labels(machine, kind).set(count)
    meaning = "Series that could not be judged"
    failed = sum(examinations.failure_counts(db).values())
    Gauge("nodegauge_series_failed", meaning, registry=registry).set(failed)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(eq=False)
class _NodeGauges(Collector):
    db: Db
    machines: list[tuple[int, str]]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def family(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"nodegauge_{name}", meaning, labels=["machine", *labels])

        counts = family("nodes", "Nodes with each verdict", "verdict")
        verdict = family("node_verdict", "1 for the node's verdict", "node", "verdict", "diagnosis")
        deviation = family(
            "node_deviation_ratio",
            "Against its peers in its worst series; negative is worse",
            "node",
        )
        judged = family("node_judged_timestamp_seconds", "Its latest usable result", "node")
        for machine_id, machine in self.machines:
            current = verdicts.current(self.db, machine_id, machine, datetime.now(UTC))
            tally = Counter(one.verdict for one in current)
            for name in VERDICTS if current else ():
                counts.add_metric([machine, name], tally[name])
            worst = {one.node: one for one in standings.worst_standings(self.db, machine)}
            for one in current:
                verdict.add_metric([machine, one.node, one.verdict, one.diagnosis or ""], 1)
                if one.judged_at:
                    judged.add_metric([machine, one.node], one.judged_at.timestamp())
                if one.node in worst and one.verdict != "unknown":
                    deviation.add_metric([machine, one.node], worst[one.node].deviation)
        yield from (counts, verdict, deviation, judged)


@router.get(
    "/metrics/nodes", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def node_metrics(caller: Reader, db: Db, machine: str | None = None) -> Response:
    """Each node's verdict and deviation. Apart from /metrics, since there are three per node."""
    known, machine = names.known_machines(db), caller.scope(machine)
    chosen = sorted({known[name] for name in known if not machine or name == machine})
    return Response(generate_latest(_NodeGauges(db, chosen)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
