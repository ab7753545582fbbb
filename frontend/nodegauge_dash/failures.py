"""What a viewer sees when a page cannot be drawn."""

import logging

from dash import html

from nodegauge.client import ApiError
from nodegauge.model.errors import Refused
from nodegauge_dash import blocks
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

log = logging.getLogger(__name__)


_RETRY_SECONDS = 5


def _status(error: Exception) -> int | None:
    return error.status if isinstance(error, ApiError) else None


def is_outage(error: Exception) -> bool:
    return isinstance(error, ApiError) and error.status in (None, 429, 502, 503, 504)


def is_bad_input(error: Exception) -> bool:
    return isinstance(error, Refused) or _status(error) == 422


def reason(error: Exception) -> str:
    """The cause in a sentence. What is our own bug goes to the log, not to the viewer."""
    if isinstance(error, ApiError) and error.status is None:
        return "The API does not answer. `nodegauge doctor` on the server names the cause."
    if isinstance(error, ApiError | Refused):
        text = str(error).rstrip(".")
        return text[:1].upper() + text[1:] + "."
    log.error("the dashboard failed", exc_info=error)
    return "This is a bug in nodegauge; the server's log has the details."


def refusal(error: Exception) -> str:
    """Why an action did nothing."""
    if _status(error) == 401:
        return "Not saved: you are signed out. Sign in in another tab, and try again here."
    return reason(error)


def failure(visit: Visit, error: Exception) -> Block:
    sign_in = html.A("Sign in", href=visit.to_sign_in(), className="button")
    if _status(error) == 401:
        return blocks.empty(
            "Sign in to see this page",
            "Open the link that the server printed when it started, or sign in with a token.",
            sign_in,
        )
    if _status(error) == 403:
        return blocks.empty("Your token does not allow this", reason(error), sign_in)
    return blocks.empty(
        "This page could not be drawn",
        reason(error),
        blocks.row(
            html.A("Try again", href=visit.here(), className="button"),
            blocks.link("Clear the selection", visit.to(visit.path)) if visit.query else None,
        ),
        blocks.refresh_every(_RETRY_SECONDS) if is_outage(error) else None,
    )
