"""Batch jobs in tables. A viewer who may not see names gets no column for them."""

from collections.abc import Sequence

from dash import html

from nodegauge.model.batch_job import BatchJob
from nodegauge_dash import blocks, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit


def _who(job: BatchJob) -> Block:
    user = blocks.muted(f" {words.shortened(job.user, 24)}") if job.user else None
    return [words.shortened(job.name or "", 40), user]


def listed(
    jobs: Sequence[BatchJob],
    visit: Visit | None = None,
    machine: str | None = None,
    more: dict[str, Sequence[Block]] | None = None,
) -> Block:
    """With a `visit`, each id leads to its job. `more` are further columns, by heading."""
    columns: dict[str, Sequence[Block]] = {
        "Job": [
            blocks.link(job.id, visit.to("/job", machine=machine, job=job.id)) if visit else job.id
            for job in jobs
        ]
    }
    if any(job.name or job.user for job in jobs):
        columns["Name and user"] = [_who(job) for job in jobs]
    columns["Nodes"] = [
        [f"{job.size:,}", blocks.muted(f" {words.shortened(job.nodes, 28)}")] for job in jobs
    ]
    columns["Began"] = [words.moment(job.start) for job in jobs]
    columns["Ran"] = [
        words.span((job.end - job.start).total_seconds()) if job.end else "no end yet"
        for job in jobs
    ]
    columns |= more or {}
    rows = zip(*columns.values(), strict=True)
    whole = [[html.Span(cell, className="whole") for cell in row] for row in rows]
    return blocks.table(list(columns), whole)
