"""What has become of a job, from the scheduler's queue and the marks in its folder."""

import json
import time
from typing import Any, Dict, List, NamedTuple, Optional

from nodegauge_collect.agent.workdir import JobFolder
from nodegauge_collect.schedulers.interface import QueuedJob
from nodegauge_collect.server import Denied, Server
from nodegauge_collect.spool import BAD_FILE

# How long a job may be missing before it counts as gone. A shared file system can take this long
# to show its last files, and so can the submission of an agent that was killed to land.
GRACE_SECONDS = 30.0
_NO_TRACE = "the job left no trace; it was lost or cancelled, or the nodes lack the work dir"


class Outcome(NamedTuple):
    node: str
    upload: Optional[int] = None
    error: Optional[str] = None
    benchmarks: List[str] = []
    across: Optional[int] = None  # the upload of what the job's nodes then ran together


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text).strip()[:400]


def _last_words(job: JobFolder, node: str, kind: str = "") -> str:
    lines = (job.read(f"{kind}log-{node}") or job.read("log") or "").strip().splitlines()
    return _one_line(lines[-1]) if lines else ""


def _outcome(
    job: JobFolder, node: str, detail: Optional[str], server: Server, kind: str = ""
) -> Outcome:
    text = job.read(f"{kind}result-{node}")
    if text is None:
        said = [detail or "the job gave no result", _last_words(job, node, kind)]
        return Outcome(node, error=": ".join(filter(None, said)))
    try:
        kernels = json.loads(text)["kernels"]
        # Most likely the server has it by now. It then only tells us the id.
        upload = server.upload(job.file(f"{kind}result-{node}"))["id"]
    except (ValueError, KeyError, TypeError):
        return Outcome(node, error="the result file is damaged")
    except Denied as denied:
        if denied.status not in BAD_FILE:
            raise
        return Outcome(node, error=_one_line(str(denied)))
    measured = sorted(
        {kernel["name"] for kernel in kernels if kernel["status"] == "ok" or kernel["measurements"]}
    )
    faults = [k for k in kernels if k["status"] not in ("ok", "skipped")]
    if not measured:
        faults = faults or kernels
    error = _one_line("; ".join(f"{k['name']} {k['status']}: {k['reason']}" for k in faults))
    if any(kernel["status"] == "interrupted" for kernel in kernels):
        return Outcome(node, error=detail or error)
    return Outcome(node, upload, error or None, measured)


def _with_shared(own: Outcome, shared: Outcome) -> Outcome:
    """A node is measured only once both parts have run to their end."""
    error = _one_line("; ".join(filter(None, [own.error, shared.error]))) or None
    if not own.upload or not shared.upload:
        return Outcome(own.node, error=error)
    benchmarks = sorted({*own.benchmarks, *shared.benchmarks})
    return Outcome(own.node, own.upload, error, benchmarks, shared.upload)


def _has_ended(job: JobFolder, entry: Optional[QueuedJob]) -> bool:
    if job.time_of("ended") or job.time_of("refused"):
        return True
    if entry and entry.detail:
        return True
    if job.time_of("withdrawn") and not job.time_of("started"):
        return True
    # The mark holds our own clock's time, since the file server's may differ.
    missing_since = job.read("missing")
    if missing_since is None:
        job.write("missing", str(time.time()))
    return missing_since is not None and abs(time.time() - float(missing_since)) > GRACE_SECONDS


def queue_report(entry: QueuedJob) -> Dict[str, Any]:
    return {
        "name": entry.name,
        "state": entry.state,
        "scheduler_id": entry.id,
        "nodes": list(entry.nodes),
        "detail": entry.detail and _one_line(entry.detail),
    }


def follow(job: JobFolder, entry: Optional[QueuedJob], server: Server) -> Optional[Dict[str, Any]]:
    """The job's part of a report, if anything can be said. Uploads its results once it ends."""
    if entry and entry.state != "ended":
        job.remove("missing")
        return queue_report(entry)
    if not _has_ended(job, entry):
        return None
    started, reported = job.time_of("started"), job.nodes_with("log-")
    detail = job.read("refused") or (entry and entry.detail) or None
    if not started and not job.time_of("refused"):
        cancelled = entry and not entry.nodes
        detail = detail if cancelled and detail else ": ".join(filter(None, [detail, _NO_TRACE]))
    outcomes = [_outcome(job, node, detail, server) for node in reported]
    for node in job.nodes_with("across-log-"):
        shared = _outcome(job, node, detail, server, "across-")
        outcomes = [_with_shared(outcome, shared) for outcome in outcomes]
    together = json.loads(job.read("together") or "[]")
    if together and outcomes:
        outcomes = [outcomes[0]._replace(node=node) for node in together]
    if started and not detail:
        detail = _last_words(job, "") or None
    ended = job.time_of("ended") or job.time_of("missing") or time.time()
    return {
        "name": job.name,
        "state": "ended",
        "scheduler_id": job.read("submitted"),
        "nodes": sorted({*(entry.nodes if entry else ()), *(each.node for each in outcomes)}),
        "detail": detail and _one_line(detail),
        "seconds": min(max(0.0, ended - started), 86400.0) if started else 0.0,
        "outcomes": [outcome._asdict() for outcome in outcomes],
    }
