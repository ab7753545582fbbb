"""Uploads: drop files, see how they are read, store them, see what became of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update

from nodegauge.client import ApiError
from nodegauge.model.columns import Column
from nodegauge.model.errors import Refused
from nodegauge.model.limits import MIB
from nodegauge.model.upload import Upload
from nodegauge_dash import blocks, controls, filters
from nodegauge_dash.failures import reason
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.uploading import chooser, commands, labels, previews, stored
from nodegauge_dash.uploading.previews import DROPPED_BYTES, MOST_FILES, Waiting
from nodegauge_dash.uploading.stored import WAIT_SECONDS
from nodegauge_dash.visit import Visit

_EXAMPLES = {
    "node": "nid00042",
    "time": "2026-03-01 04:00",
    "benchmark": "for a table",
    "tag": "memory_mode=cache, threads=64",
}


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


def _store(
    visit: Visit, files: Sequence[tuple[str, bytes]], hints: dict[str, Any]
) -> Iterator[Block]:
    machines: dict[str, None] = {}
    for name, content in files:
        try:
            sent = visit.client.upload(content, name=name, tries=2, bulk=len(files) > 1, **hints)
            [upload] = visit.read(
                Upload, [visit.client.wait(sent["id"], timeout=WAIT_SECONDS / len(files))]
            )
        except ApiError as error:
            yield blocks.row(
                html.H3(name), blocks.muted(reason(error) if error.status else str(error))
            )
            continue
        was_known = sent["status"] == "done" and not upload.repeats
        badge = blocks.badge("already stored", "warn") if was_known else stored.status(upload)
        yield blocks.row(html.H3(name), badge, *stored.outcome(visit, upload))
        machines |= dict.fromkeys(upload.machines if upload.status == "done" else [])
    yield from (_next_steps(visit, machine) for machine in list(machines)[:3])


def _drop_zone(visit: Visit) -> Block:
    examples = _EXAMPLES | {"machine": visit.caller.machine or "theta"}
    fields = [
        dmc.TextInput(
            id=f"upload-{name}",
            label=title,
            value=visit.one("machine") if name == "machine" else "",
            placeholder=examples[name],
            size="xs",
            w=260 if name == "tag" else 150,
        )
        for name, title in labels.FIELDS.items()
    ]
    invitation = [
        blocks.icon("upload"),
        html.Span("Choose files", className="button"),
        f"or drop them here: results, tables or archives of up to {DROPPED_BYTES // MIB} MiB",
    ]
    return blocks.card(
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
            ),
            **blocks.attributes(
                data_most_bytes=str(DROPPED_BYTES), data_most_files=str(MOST_FILES)
            ),
        ),
        *(dcc.Store(id=f"upload-{name}") for name in ("waiting", "large", "taken", "typed")),
        html.Div(id="stored", role="status"),
        html.Div(id="previews", role="status"),
        html.Div(id="chooser"),
        blocks.row(
            dmc.Button("Store", id="upload-store", size="xs", disabled=True),
            dmc.Button("Clear", id="upload-clear", size="xs", variant="default"),
        ),
        about="You see how a file is read before it is stored. The fields fill what a file lacks.",
    )


def draw(visit: Visit) -> list[Block]:
    sign_in = [
        "To upload, ",
        html.A("sign in", href=visit.to("/sign-in")),
        " with a token that may.",
    ]
    may_upload = visit.caller.role != "read"
    statuses = [("All", ""), ("Refused", "rejected"), ("Pending", "pending")]
    machine = visit.one("machine") or visit.caller.machine
    return [
        _drop_zone(visit) if may_upload else blocks.card("Add results", blocks.note(sign_in)),
        blocks.card(
            "Latest uploads",
            html.Div(stored.listing(visit), id="upload-list"),
            tools=controls.switch(visit, "status", statuses, drops=["cursor"]),
        ),
        html.Div(commands.cards(visit, machine), id="upload-commands", className="grid"),
    ]


def _hints(visit: Visit, taken: dict[str, Any] | None, values: Sequence[Any]) -> dict[str, Any]:
    """`values` are those of the fields, and then of the chooser's controls."""
    fields = dict(zip(labels.FIELDS, values, strict=False))
    parts = dict(zip(chooser.PARTS, values[len(fields) :], strict=True))
    taken = taken or {"columns": [], "refused": False}
    choices = chooser.choices(visit.read(Column, taken["columns"]), parts, taken["refused"])
    return labels.parameters(fields, visit.now) | {"column": choices}


def callbacks(app: Dash, visit_to: Callable[[str], Visit]) -> None:
    def choose(waiting: Waiting | None, href: str) -> tuple[Block, dict[str, Any]]:
        contents = (content for _, content in previews.files(waiting))
        found, refused = previews.columns(visit_to(href), contents)
        columns = chooser.shown(found)
        return chooser.draw(columns), {"columns": list(map(asdict, columns)), "refused": refused}

    def preview(
        _typed: object, taken: dict[str, Any] | None, waiting: Waiting | None, href: str, *rest: Any
    ) -> tuple[list[Block], bool]:
        visit = visit_to(href)
        try:
            hints = _hints(visit, taken, rest)
        except Refused as refusal:
            return [blocks.note(reason(refusal))], True
        read = [previews.preview(visit, *file, hints) for file in previews.files(waiting)]
        others = [previews.not_taken(one) for one in waiting or [] if not one.get("content")]
        return [block for block, _ in read] + others, not any(storable for _, storable in read)

    def store(
        _clicks: int, taken: dict[str, Any] | None, waiting: Waiting | None, href: str, *rest: Any
    ) -> tuple[Block, Any, Any]:
        visit = visit_to(href)
        try:
            hints = _hints(visit, taken, rest)
        except Refused as refusal:
            return blocks.note(f"Nothing was stored. {reason(refusal)}"), no_update, no_update
        outcomes = list(_store(visit, previews.files(waiting), hints))
        left = [one for one in waiting or [] if not one.get("content")]
        try:
            return outcomes, left, stored.listing(visit)
        except ApiError as error:
            return outcomes, left, blocks.note(reason(error))

    def name_machine(_typed: object, machine: str | None, href: str) -> list[Block]:
        return commands.cards(visit_to(href), (machine or "").strip())

    typed: list[tuple[Any, str]] = [
        *((f"upload-{name}", "value") for name in labels.FIELDS),
        *(({"role": f"column-{part}", "at": ALL}, "value") for part in chooser.PARTS),
    ]
    address = State("address", "href")
    known = [State("upload-waiting", "data"), address, *(State(*one) for one in typed)]
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("uploads", "hold"),
        Output("upload-waiting", "data"),
        Input("upload-files", "contents"),
        Input("upload-large", "data"),
        Input("upload-clear", "n_clicks"),
        State("upload-files", "filename"),
        State("upload-waiting", "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("uploads", "typed"),
        *(Input(*one) for one in typed),
        prevent_initial_call=True,
    )
    app.callback(
        Output("chooser", "children"),
        Output("upload-taken", "data"),
        Input("upload-waiting", "data"),
        address,
        prevent_initial_call=True,
    )(choose)
    app.callback(
        Output("previews", "children"),
        Output("upload-store", "disabled"),
        Input("upload-typed", "data"),
        Input("upload-taken", "data"),
        *known,
        prevent_initial_call=True,
    )(preview)
    app.callback(
        Output("stored", "children"),
        Output("upload-waiting", "data", allow_duplicate=True),
        Output("upload-list", "children"),
        Input("upload-store", "n_clicks"),
        State("upload-taken", "data"),
        *known,
        prevent_initial_call=True,
        running=[(Output("upload-store", "loading"), True, False)],
    )(store)
    app.callback(
        Output("upload-commands", "children"),
        Input("upload-typed", "data"),
        State("upload-machine", "value"),
        address,
        prevent_initial_call=True,
    )(name_machine)


PAGE = DashboardPage(
    "/uploads",
    "Uploads",
    "What came in, and how was it read?",
    "Data",
    100,
    "upload",
    draw,
    actions={"relabel": stored.relabel, "replace": stored.replace, "delete": stored.delete},
    callbacks=callbacks,
)
