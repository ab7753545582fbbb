"""Health for load balancers, and figures for Prometheus."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from nodegauge.api.access import Reader
from nodegauge.api.problems import RETRY_AFTER
from nodegauge.api.service import Db
from nodegauge.store import examinations, findings, health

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
    silence = health.silence(db)
    for name, meaning, value in (
        ("uploads_pending", "Uploads that wait for a worker", now.pending),
        ("uploads_pending_age_seconds", "Age of the oldest", now.oldest_pending.total_seconds()),
        ("uploads_rejected", "Stored uploads that could not be read", now.rejected),
        ("series_behind", "Series whose findings or summaries are not current", now.series_behind),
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
