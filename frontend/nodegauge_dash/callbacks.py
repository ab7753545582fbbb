"""The few callbacks that serve every page: draw it, draw its details, carry out an action."""

import time
from collections.abc import Callable
from typing import Any

from dash import (
    ALL,
    ClientsideFunction,
    Dash,
    Input,
    Output,
    State,
    html,
    no_update,
    set_props,
)

from nodegauge.model.errors import Refused
from nodegauge.model.progress import WorkerProgress
from nodegauge_dash import blocks, judging, shell
from nodegauge_dash.failures import failure, is_bad_input, reason, refusal
from nodegauge_dash.page import Block, Draw, Reply, all_pages
from nodegauge_dash.visit import Visit


def _show(message: str, failed: bool) -> None:
    notice = {
        "action": "show",
        "id": f"notice-{time.monotonic_ns()}",
        "message": message,
        "color": "red" if failed else "teal",
        "autoClose": 12_000 if failed else 5_000,
        "withBorder": True,
        "closeButtonProps": {"aria-label": "Close"},
    }
    set_props("notices", {"sendNotifications": [notice]})


def _tell_browser(**news: object) -> None:
    set_props("acted", {"data": {"at": time.time(), **news}})


def notify(message: str, failed: bool = False) -> None:
    """From inside a callback: show a notice, and after a success draw the page again."""
    _show(message, failed)
    _tell_browser(changed=not failed)


def _conclude(outcome: Reply) -> None:
    set_props("dialog", {"opened": outcome.shown is not None, "title": outcome.message})
    set_props("dialog-content", {"children": outcome.shown})
    if outcome.shown is None:
        _show(outcome.message, failed=False)
    _tell_browser(changed=outcome.changed, address=outcome.address)


def _attempt(draw: Draw, visit: Visit, live: bool = False) -> tuple[list[Block], Exception | None]:
    try:
        progress = visit.fetch(WorkerProgress, "/progress") if live else None
        content = list(draw(visit))
        content = judging.as_of(visit, progress, content) if progress else content
        return [block for block in content if block is not None], None
    except Exception as error:  # whatever it is, the viewer gets a page that says so
        return [failure(visit, error)], error


def _viewer(visit: Visit) -> Block:
    try:
        caller = visit.caller
    except Exception:  # the page itself reports why
        caller = None
    if not caller or not caller.name:
        return html.A("Sign in", href=visit.to("/sign-in"))
    rights = " · ".join(filter(None, [caller.role, caller.machine]))
    return [
        html.Strong(caller.name),
        blocks.muted(rights),
        html.A("Sign out", href=visit.to("/sign-out")),
    ]


def register(app: Dash, visit_to: Callable[[str], Visit]) -> None:
    pages = all_pages()

    def draw_page(href: str, _redraw: object, before: dict[str, Any] | None) -> tuple[Any, Any]:
        visit, before = visit_to(href), before or {}
        page, drawn = pages.get(visit.path), {"href": href, "at": time.time(), "details": False}
        if page is None:
            lost = blocks.empty("There is no such page", blocks.link("Overview", visit.to("/")))
            set_props("details", {"children": None})
            return [lost], drawn | {"title": "Not found"}
        content, error = _attempt(page.draw, visit, page.live)
        is_same = href in (before.get("href"), visit.origin + (before.get("pin") or ""))
        if error and is_bad_input(error) and before.get("path") == page.path and not is_same:
            # A slip in a field costs neither the page nor what was typed.
            _show(reason(error), failed=True)
            _tell_browser(back=before["href"])
            return no_update, no_update
        has_details = not error and page.details is not None
        if not (is_same and has_details):
            set_props("details", {"children": shell.waiting() if has_details else None})
        heading = html.Header([html.H1(page.title), html.P(page.question)], className="heading")
        drawn |= {"title": page.title, "details": has_details, "path": None if error else page.path}
        pin = visit.pinned if visit.pinned != visit.here() else None
        return [heading, *content], drawn | {"pin": pin}

    def draw_details(drawn: dict[str, Any] | None) -> Any:
        if not drawn or not drawn.get("details"):
            return no_update
        visit = visit_to(drawn["href"])
        page = pages.get(visit.path)
        return _attempt(page.details, visit)[0] if page and page.details else None

    def act(submitted: dict[str, Any], href: str) -> None:
        visit = visit_to(href)
        try:
            page = pages.get(visit.path)
            if page is None or submitted["action"] not in page.actions:
                raise Refused("this page has no such action; reload it")
            done = page.actions[submitted["action"]](visit, submitted["fields"])
            _conclude(done if isinstance(done, Reply) else Reply(done))
        except Exception as error:
            notify(refusal(error), failed=True)

    app.callback(
        Output("page", "children"),
        Output("drawn", "data"),
        Input("address", "href"),
        Input("redraw", "data"),
        State("drawn", "data"),
    )(draw_page)
    app.callback(Output("details", "children"), Input("drawn", "data"))(draw_details)
    app.callback(Output("viewer", "children"), Input("viewer", "id"))(
        lambda _id: _viewer(visit_to("/"))
    )
    app.callback(Input("submitted", "data"), State("address", "href"), prevent_initial_call=True)(
        act
    )

    charts = {"role": "chart", "name": ALL}
    in_browser: dict[str, list[Input | State]] = {
        "prepare": [Input("address", "href")],
        "choose": [Input({"role": "choice", "name": ALL, "shown": ALL}, "value")],
        "follow": [Input(charts, "clickData"), State(charts, "figure")],
        "acted": [Input("acted", "data")],
        "zoom": [Input(charts, "relayoutData"), State(charts, "figure")],
        "settle": [Input("drawn", "data")],
    }
    for name, dependencies in in_browser.items():
        function = ClientsideFunction("nodegauge", name)
        app.clientside_callback(function, *dependencies)  # type: ignore[no-untyped-call]
    for page in pages.values():
        if page.callbacks:
            page.callbacks(app, visit_to)
