"""Uploads: drop files, see how they are read, store them, see what became of them."""

import base64
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from nodegauge.client import ApiError
from nodegauge.model.batch_job import BatchJob
from nodegauge.model.limits import MIB
from nodegauge.model.measurement import Measurement
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, job_tables, words
from nodegauge_dash.failures import reason
from nodegauge_dash.page import Block, Page
from nodegauge_dash.visit import API, Visit

# A dropped file travels in a callback, a third larger than it is. Larger ones are for `curl`.
DROPPED_BYTES = 20 * MIB
MOST_FILES = 20
PREVIEW_ROWS = 8
UPLOADS_PER_PAGE = 20
_WAIT_SECONDS = 20
_FIELDS = {"machine": "Machine", "node": "Node", "time": "Time (UTC)", "tag": "Tags"}
_EXAMPLES = {"node": "nid00042", "time": "2026-03-01 04:00", "tag": "memory_mode=cache threads=64"}


@dataclass(frozen=True, slots=True)
class Upload:
    id: int
    status: str
    received_at: datetime
    name: str | None
    machines: list[str]
    format: str | None
    measurements: int
    warnings: list[str]
    error: str | None
    jobs: int


@dataclass(frozen=True, slots=True)
class Preview:
    format: str
    count: int
    measurements: list[Measurement]
    warnings: list[str]
    job_count: int
    jobs: list[BatchJob]


def _held(measurements: int, jobs: int) -> str:
    counts = {"measurement": measurements, "job": jobs}
    return " and ".join(words.count(n, noun) for noun, n in counts.items() if n) or "0 measurements"


def _files(contents: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    for content, name in zip(contents[:MOST_FILES], names, strict=False):
        yield name, base64.b64decode(content.rpartition(",")[2])


def _hints(values: Sequence[str | None]) -> dict[str, Any]:
    given = {
        name: (value or "").strip() or None for name, value in zip(_FIELDS, values, strict=True)
    }
    return given | {"tag": (given["tag"] or "").split()}


def _warnings(warnings: Sequence[str], most: int) -> list[Block]:
    more = [f"and {len(warnings) - most} more warnings"] if len(warnings) > most else []
    return [
        html.Small(words.shortened(text, 300), className="muted")
        for text in [*warnings[:most], *more]
    ]


def _preview(visit: Visit, name: str, content: bytes, hints: dict[str, Any]) -> tuple[Block, bool]:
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
    found = f"{_held(read.count, read.job_count)}, read as {read.format}"
    many = (read.count or read.job_count) > PREVIEW_ROWS
    rest = f"The first {PREVIEW_ROWS} are shown. " if many else ""
    head = blocks.row(
        html.H3(name), blocks.badge(found, "good"), blocks.muted(f"{rest}Nothing is stored yet.")
    )
    table = blocks.table(["Machine", "Node", "Time", "Series", "Value"], rows, numbers=(4,))
    if not rows:
        table = job_tables.listed(read.jobs[:PREVIEW_ROWS])
    return html.Div([head, table, *_warnings(read.warnings, 5)], className="preview"), True


def _status(upload: Upload) -> Block:
    tones: dict[str, blocks.Tone] = {"done": "good", "rejected": "bad"}
    text = {"done": "stored", "rejected": "refused"}.get(upload.status, upload.status)
    return blocks.badge(text, tones.get(upload.status, "info"))


def _next_steps(visit: Visit, machine: str) -> Block:
    try:
        machines = filters.machines(visit)
    except ApiError:  # a token for uploads alone
        return None
    published = sorted(
        (m for m in machines if m.is_published and m.name != machine), key=lambda m: -m.series
    )
    comparisons = [
        blocks.link(
            f"Compare with {other.name} (published)",
            visit.to("/compare", machine=machine, against=other.name),
        )
        for other in published[:2]
    ]
    return blocks.row(
        blocks.link(f"See {machine} beside the others", visit.to("/variability")), *comparisons
    )


def _stored(
    visit: Visit, files: Sequence[tuple[str, bytes]], hints: dict[str, Any]
) -> Iterator[Block]:
    machines: dict[str, None] = {}
    for name, content in files:
        try:
            sent = visit.client.upload(content, name=name, tries=2, bulk=len(files) > 1, **hints)
            [upload] = visit.read(
                Upload, [visit.client.wait(sent["id"], timeout=_WAIT_SECONDS / len(files))]
            )
        except ApiError as error:
            yield blocks.row(
                html.H3(name), blocks.muted(reason(error) if error.status else str(error))
            )
            continue
        outcome = upload.error or _held(upload.measurements, upload.jobs)
        yield blocks.row(html.H3(name), _status(upload), blocks.muted(outcome))
        machines |= dict.fromkeys(upload.machines if upload.status == "done" else [])
    yield from (_next_steps(visit, machine) for machine in list(machines)[:3])


def _listing(visit: Visit) -> Block:
    wanted = {name: visit.one(name) for name in ("machine", "status", "cursor")}
    try:
        page = visit.client.get(f"{API}/uploads", limit=UPLOADS_PER_PAGE, **wanted)
    except ApiError as error:
        if error.status != 403:
            raise
        return blocks.note(reason(error))
    rows = [
        [
            html.A(
                words.shortened(one.name or f"upload {one.id}", 60),
                href=visit.to(f"{API}/uploads/{one.id}/content"),
            ),
            html.Span(words.moment(one.received_at), className="whole"),
            words.shortened(words.listing(one.machines), 80),
            _status(one),
            [
                words.shortened(one.error or "", 500)
                or (one.format and f"{_held(one.measurements, one.jobs)} ({one.format})"),
                *_warnings(one.warnings, 2),
            ],
        ]
        for one in visit.read(Upload, page["items"])
    ]
    if not rows:
        return blocks.note("None yet.")
    older = (
        blocks.link("Older", visit.here(cursor=page["next"]), scroll=False)
        if page["next"]
        else None
    )
    return [blocks.table(["File", "Received", "Machine", "Status", "Outcome"], rows), older]


def _commands(visit: Visit) -> list[Block]:
    server, machine = visit.origin + visit.prefix, visit.one("machine") or "MACHINE"
    address = shlex.quote(visit.origin + visit.to(f"{API}/uploads", machine=machine))
    curl = (
        'curl -sS -H "Authorization: Bearer $NODEGAUGE_TOKEN" \\\n'
        f"  --data-binary @stream.out \\\n  {address}"
    )
    script = (
        "#!/bin/bash\n#SBATCH --nodes=16 --ntasks-per-node=1 --exclusive --time=10\n"
        "srun --cpu-bind=none python3 nodegauge-collect.pyz run \\\n"
        f"  --server {shlex.quote(server)} --machine={shlex.quote(machine)}"
    )
    collector = html.A("nodegauge-collect.pyz", href=visit.to(f"{API}/collector"))
    return [
        blocks.card(
            "From a shell",
            blocks.copyable(curl, "the curl line"),
            about="With a token from: nodegauge token create NAME --role upload",
            width=6,
        ),
        blocks.card(
            "From a job",
            blocks.copyable(script, "the job script"),
            about=html.Span(["With ", collector, " beside it, and the token in NODEGAUGE_TOKEN"]),
            width=6,
        ),
    ]


def draw(visit: Visit) -> list[Block]:
    caller = visit.client.get(f"{API}/caller")
    examples = _EXAMPLES | {"machine": caller["machine"] or "theta"}
    fields = [
        dmc.TextInput(
            id=f"upload-{name}",
            label=title,
            value=visit.one("machine") if name == "machine" else "",
            placeholder=examples[name],
            debounce=400,
            size="xs",
            w=260 if name == "tag" else 150,
        )
        for name, title in _FIELDS.items()
    ]
    invitation = [
        blocks.icon("upload"),
        html.Span("Choose files", className="button"),
        f"or drop them here: results, tables or archives of up to {DROPPED_BYTES // MIB} MiB",
    ]
    drop = blocks.card(
        "Add results",
        controls.bar(*fields),
        # The label names the hidden file input for screen readers, and a click on it opens that.
        html.Label(
            dcc.Upload(
                html.Div(invitation, className="drop"),
                id="upload-files",
                multiple=True,
                max_size=DROPPED_BYTES,
                className_active="dropping",
                disable_click=True,
            )
        ),
        html.Div(id="previews", role="status"),
        blocks.row(dmc.Button("Store", id="upload-store", size="xs", disabled=True)),
        about="You see how a file is read before it is stored. The fields fill what a file lacks.",
    )
    if caller["role"] == "read":
        sign_in = html.A("sign in", href=visit.to("/sign-in"))
        drop = blocks.card(
            "Add results", blocks.note(["To upload, ", sign_in, " with a token that may."])
        )
    statuses = [("All", ""), ("Refused", "rejected"), ("Pending", "pending")]
    return [
        drop,
        blocks.card(
            "Latest uploads",
            html.Div(_listing(visit), id="upload-list"),
            tools=controls.switch(visit, "status", statuses, drops=["cursor"]),
        ),
        *_commands(visit),
    ]


def callbacks(app: Dash, visit_to: Callable[[str], Visit]) -> None:
    def preview(contents: list[str] | None, *rest: Any) -> tuple[list[Block], bool]:
        *values, names, href = rest
        visit = visit_to(href)
        read = [
            _preview(visit, *file, _hints(values)) for file in _files(contents or [], names or [])
        ]
        too_many = len(contents or []) > MOST_FILES
        note = f"Only the first {MOST_FILES} files are taken; put more into a zip or tar archive."
        shown = [block for block, _ in read] + [blocks.note(note)] * too_many
        return shown, not any(storable for _, storable in read)

    def store(
        _clicks: int, contents: list[str] | None, *rest: Any
    ) -> tuple[list[Block], bool, Block]:
        *values, names, href = rest
        visit = visit_to(href)
        outcomes = list(_stored(visit, list(_files(contents or [], names or [])), _hints(values)))
        try:
            return outcomes, True, _listing(visit)
        except ApiError as error:
            return outcomes, True, blocks.note(reason(error))

    about_files = [State("upload-files", "filename"), State("address", "href")]
    app.callback(
        Output("previews", "children"),
        Output("upload-store", "disabled"),
        Input("upload-files", "contents"),
        *(Input(f"upload-{name}", "value") for name in _FIELDS),
        *about_files,
        prevent_initial_call=True,
    )(preview)
    app.callback(
        Output("previews", "children", allow_duplicate=True),
        Output("upload-store", "disabled", allow_duplicate=True),
        Output("upload-list", "children"),
        Input("upload-store", "n_clicks"),
        State("upload-files", "contents"),
        *(State(f"upload-{name}", "value") for name in _FIELDS),
        *about_files,
        prevent_initial_call=True,
        running=[(Output("upload-store", "loading"), True, False)],
    )(store)


PAGE = Page(
    "/uploads",
    "Uploads",
    "What came in, and how was it read?",
    "Data",
    100,
    "upload",
    draw,
    callbacks=callbacks,
)
