"""How the files that wait on the page would be read."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from dash import html

from nodegauge.client import ApiError
from nodegauge.model.columns import Column
from nodegauge.model.limits import MIB
from nodegauge.model.units import for_people
from nodegauge.model.upload import Preview
from nodegauge_dash import blocks, job_tables, words
from nodegauge_dash.failures import reason
from nodegauge_dash.page import Block
from nodegauge_dash.uploading.stored import held, remarks
from nodegauge_dash.visit import API, Visit

# Dropped files travel in a callback, a third larger than they are. Larger ones are for `curl`.
DROPPED_BYTES = 20 * MIB
MOST_FILES = 20
PREVIEW_ROWS = 8
# What the browser holds: each file's name and size, and its content unless it is beyond the limits.
Waiting = list[dict[str, Any]]


def files(waiting: Waiting | None) -> list[tuple[str, bytes]]:
    taken = [one for one in waiting or [] if one.get("content")][:MOST_FILES]
    return [(one["name"], base64.b64decode(one["content"].rpartition(",")[2])) for one in taken]


def not_taken(file: Mapping[str, Any]) -> Block:
    why = (
        f"It has {file['size'] / MIB:,.0f} MiB, and this page takes {DROPPED_BYTES // MIB}. "
        "Compress it, or send it with nodegauge import or the curl line below."
        if file["size"] > DROPPED_BYTES
        else f"This page takes {MOST_FILES} files and {DROPPED_BYTES // MIB} MiB at a time. Store "
        "the others and add it again, or put them all into a zip or tar archive."
    )
    head = blocks.row(html.H3(file["name"]), blocks.badge("not taken", "bad"))
    return html.Div([head, html.P(why)])


def columns(visit: Visit, contents: Iterable[bytes]) -> tuple[list[Column], bool]:
    """How the columns are taken if the user says nothing, and whether a table is then refused."""
    found, refused = [], False
    for content in contents:
        try:
            found += visit.client.post(f"{API}/previews", content)["columns"]
        except ApiError as error:
            found += error.problem.get("columns", [])
            refused |= "columns" in error.problem
    return visit.read(Column, found), refused


def preview(visit: Visit, name: str, content: bytes, hints: dict[str, Any]) -> tuple[Block, bool]:
    """How a file is read, and whether it can be stored."""
    try:
        [read] = visit.read(Preview, [visit.client.post(f"{API}/previews", content, **hints)])
    except ApiError as error:
        large = error.status == 413
        verdict = (
            blocks.badge("too large to preview", "warn")
            if large
            else blocks.badge("refused", "bad")
        )
        why = "It can be stored all the same." if large else reason(error)
        if error.problem.get("columns"):
            verdict = blocks.badge("needs its columns named", "warn")
            why = why.split(". ")[0].partition("; ")[0] + ". Say below what its columns hold."
        return html.Div([blocks.row(html.H3(name), verdict), html.P(why)]), large
    rows = [
        [
            one.machine or blocks.muted("unnamed"),
            words.shortened(one.node or "–", 40),
            words.moment(one.time) if one.time else blocks.muted("when stored"),
            [
                f"{one.benchmark} {one.metric}",
                html.Small(words.shortened(words.keys(one.tags), 200)),
            ],
            for_people(one.value, one.unit),
        ]
        for one in read.measurements[:PREVIEW_ROWS]
    ]
    found = f"{held(read.count, read.job_count)}, read as {read.format}"
    many = (read.count or read.job_count) > PREVIEW_ROWS
    rest = f"The first {PREVIEW_ROWS} are shown. " if many else ""
    head = blocks.row(
        html.H3(name), blocks.badge(found, "good"), blocks.muted(f"{rest}Nothing is stored yet.")
    )
    table = blocks.table(["Machine", "Node", "Time", "Series", "Value"], rows, numbers=(4,))
    if not rows:
        table = job_tables.listed(read.jobs[:PREVIEW_ROWS])
    return html.Div([head, table, *remarks(read.warnings, 5)], className="preview"), True
