"""Stored uploads: what became of them, and relabelling or deleting one."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from nodegauge.client import ApiError
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import as_parameters
from nodegauge.model.plurals import counted
from nodegauge.model.upload import Upload
from nodegauge_dash import blocks, controls, words
from nodegauge_dash.failures import reason
from nodegauge_dash.page import Block
from nodegauge_dash.uploading import labels
from nodegauge_dash.visit import API, Visit

UPLOADS_PER_PAGE = 20
WAIT_SECONDS = 20


def held(measurements: int, jobs: int) -> str:
    counts = {"measurement": measurements, "job": jobs}
    return " and ".join(counted(n, noun) for noun, n in counts.items() if n) or "0 measurements"


def remarks(warnings: Sequence[str], most: int) -> list[Block]:
    more = [f"and {len(warnings) - most} more warnings"] if len(warnings) > most else []
    return [
        html.Small(words.shortened(text, 300), className="muted")
        for text in [*warnings[:most], *more]
    ]


def status(upload: Upload) -> Block:
    if upload.repeats and upload.status == "done":
        return blocks.badge("already stored", "warn")
    tones: dict[str, blocks.Tone] = {"done": "good", "rejected": "bad"}
    text = {"done": "stored", "rejected": "refused"}.get(upload.status, upload.status)
    return blocks.badge(text, tones.get(upload.status, "info"))


def outcome(visit: Visit, upload: Upload) -> list[Block]:
    if upload.repeats and upload.status == "done":
        is_same = upload.warnings[0].startswith("already")
        offer = controls.action("replace", controls.submit("Replace its labels"), id=upload.id)
        return [
            f"Upload {upload.repeats} has {'these results' if is_same else 'its start'}; "
            "nothing was counted again.",
            offer if visit.is_admin and is_same else None,
        ]
    found = upload.format and f"{held(upload.measurements, upload.jobs)} ({upload.format})"
    return [words.shortened(upload.error or "", 500) or found, *remarks(upload.warnings, 2)]


def _changes(upload: Upload) -> Block:
    given = labels.as_fields(upload.labels)
    fields = [
        controls.field(title, name, given.get(name))
        for name, title in (labels.FIELDS | {"column": "Columns"}).items()
    ]
    relabel = controls.action(
        "relabel",
        *fields,
        controls.submit("Read again", primary=True),
        id=upload.id,
        format=given.get("format", ""),
    )
    what = held(upload.measurements, upload.jobs)
    delete = controls.action("delete", controls.submit(f"Delete it and its {what}"), id=upload.id)
    return [
        html.Details([html.Summary("Relabel"), relabel]),
        html.Details([html.Summary("Delete"), delete]),
    ]


def listing(visit: Visit) -> Block:
    wanted = {name: visit.one(name) for name in ("machine", "status", "cursor")}
    try:
        page = visit.page(Upload, "/uploads", limit=UPLOADS_PER_PAGE, **wanted)
    except ApiError as error:
        if error.status != 403:
            raise
        return blocks.note(reason(error))
    rows = [
        [
            [
                html.A(
                    words.shortened(one.name or "unnamed", 60),
                    href=visit.to(f"{API}/uploads/{one.id}/content"),
                ),
                html.Small(f"upload {one.id}"),
            ],
            html.Span(words.moment(one.received_at), className="whole"),
            words.shortened(words.listing(one.machines), 80),
            status(one),
            outcome(visit, one),
            *([_changes(one)] if visit.is_admin else []),
        ]
        for one in page.items
    ]
    if not rows:
        return blocks.note("None yet.")
    older = page.next and blocks.link("Older", visit.here(cursor=page.next), scroll=False)
    headings = ["File", "Received", "Machine", "Status", "Outcome", *["Change"] * visit.is_admin]
    return [blocks.table(headings, rows), older or None]


def _relabelled(visit: Visit, upload_id: int, parameters: Mapping[str, Any]) -> str:
    visit.client.put(f"{API}/uploads/{upload_id}/labels", **parameters)
    try:
        [upload] = visit.read(Upload, [visit.client.wait(upload_id, timeout=WAIT_SECONDS)])
    except ApiError:
        return f"Upload {upload_id} has its new labels, and waits to be read again."
    if failure := upload.error or next((w for w in upload.warnings if "again failed" in w), None):
        raise Refused(failure)
    found = held(upload.measurements, upload.jobs)
    return f"Upload {upload_id} was read again: {found} of {words.listing(upload.machines)}."


def relabel(visit: Visit, fields: Mapping[str, str]) -> str:
    given = {name: fields.get(name) for name in (*labels.FIELDS, "column", "format")}
    return _relabelled(visit, controls.number(fields), labels.parameters(given, visit.now))


def replace(visit: Visit, fields: Mapping[str, str]) -> str:
    """Give the upload that a repeat stands for the repeat's labels."""
    repeat = visit.fetch(Upload, f"/uploads/{controls.number(fields)}")
    return _relabelled(visit, repeat.repeats or repeat.id, as_parameters(repeat.labels))


def delete(visit: Visit, fields: Mapping[str, str]) -> str:
    visit.client.delete(f"{API}/uploads/{controls.number(fields)}")
    return f"Upload {controls.number(fields)} is deleted, with its results."
