"""Files that the dashboard hands out: a chart's numbers, a machine's report, a node's page."""

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

import flask

from nodegauge.client import ApiError
from nodegauge.model.acceptance import Acceptance
from nodegauge.model.errors import Refused
from nodegauge_dash.failures import reason
from nodegauge_dash.page import all_pages
from nodegauge_dash.report import write_report
from nodegauge_dash.report.acceptance import acceptance_report
from nodegauge_dash.report.repetition import fetch_repetition, write_repetition
from nodegauge_dash.report.ticket import write_ticket
from nodegauge_dash.visit import API, Visit


def _attachment(body: str, name: str, media_type: str) -> flask.Response:
    plain_name = re.sub(r"[^A-Za-z0-9._-]+", "_", name)
    disposition = {"Content-Disposition": f'attachment; filename="{plain_name}"'}
    return flask.Response(body, mimetype=media_type, headers=disposition)


def _refusal(prefix: str, error: Exception) -> flask.Response:
    status = (error.status or 503) if isinstance(error, ApiError) else 422
    if status == 401 and flask.request.headers.get("Accept", "").startswith("text/html"):
        query = urlencode({"next": prefix + flask.request.full_path})
        return flask.Response(status=303, headers={"Location": f"{prefix}/sign-in?{query}"})
    return flask.Response(reason(error) + "\n", status, mimetype="text/plain")


def register(server: flask.Flask, prefix: str, visit_to: Callable[[str], Visit]) -> None:
    def chart_csv() -> flask.Response:
        # Drawing the page again costs little, and the file cannot differ from the picture.
        given = flask.request.args
        name = given.get("chart", "")
        page = all_pages().get(given.get("page", ""))
        if page is not None:
            visit = visit_to(f"{prefix}{page.path}?{given.get('search', '')}")
            for draw in filter(None, [page.draw, page.details]):
                draw(visit)
                if name in visit.charts:
                    # With a byte order mark, Excel reads the file as UTF-8.
                    return _attachment(
                        "\ufeff" + visit.charts[name].csv(), f"{name}.csv", "text/csv"
                    )
        raise Refused("that page no longer shows this chart; reload it")

    def report_html() -> flask.Response:
        given, visit = flask.request.args, visit_to("/")
        machine = given.get("machine", "")
        if paper := given.get("paper"):
            asked = {key: given.get(key) for key in ("against", "since", "until")}
            text = write_repetition(fetch_repetition(visit.client, paper, machine, **asked))
            return _attachment(text, f"{paper}-{machine}.html", "text/html")
        selection = map(given.get, ("against", "since", "until", "compare"))
        text = write_report(visit.client, machine, *selection)
        return _attachment(text, f"report-{machine}.html", "text/html")

    def ticket_html() -> flask.Response:
        machine, node = (flask.request.args.get(name, "") for name in ("machine", "node"))
        text = write_ticket(visit_to("/"), machine, node)
        return _attachment(text, f"{machine}-{node}.html", "text/html")

    def acceptance_html() -> flask.Response:
        given, visit = flask.request.args, visit_to("/")
        campaign, terms = given.get("campaign", type=int), given.get("terms", type=int)
        if not campaign and not terms:
            raise Refused("give the id of the terms, or of the campaign")
        route = f"/campaigns/{campaign}" if campaign else f"/terms/{terms}"
        is_final = not campaign or visit.client.get(API + route)["state"] == "finished"
        found = visit.fetch(Acceptance, f"{route}/acceptance")
        text = acceptance_report(found, is_final)
        return _attachment(text, f"acceptance-{found.machine}.html", "text/html")

    server.add_url_rule("/acceptance.html", view_func=acceptance_html)
    server.add_url_rule("/ticket.html", view_func=ticket_html)
    server.add_url_rule("/chart.csv", view_func=chart_csv)
    server.add_url_rule("/report.html", view_func=report_html)
    server.register_error_handler(Refused, partial(_refusal, prefix))
    server.register_error_handler(ApiError, partial(_refusal, prefix))
