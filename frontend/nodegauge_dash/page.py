"""What a page is. Every module in `pages/` defines one as `PAGE`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from dash import Dash

from nodegauge_dash import pages
from nodegauge_dash.visit import Visit

Block = Any  # a Dash component, a text, a list of them, or None for nothing
Draw = Callable[[Visit], Sequence[Block]]
Section = Literal["Health", "Behaviour", "Analysis", "Data", "Operations"]


@dataclass(frozen=True)
class Reply:
    """With `shown`, the message is the title of a dialog. `address` is where to go next."""

    message: str
    shown: Block = None
    address: str | None = None
    changed: bool = True  # else the form keeps what was typed, and the page is not drawn again


# Gets the fields of a submitted form, calls the API, and says what it did.
Action = Callable[[Visit, Mapping[str, str]], str | Reply]


@dataclass(frozen=True)
class DashboardPage:
    path: str
    title: str
    question: str
    section: Section
    order: int
    icon: str  # a name from assets/icons.css
    draw: Draw  # the answer and its first chart
    details: Draw | None = None  # the rest, asked for once the answer is on the screen
    actions: Mapping[str, Action] = field(default_factory=dict)
    # For what a form cannot do. Gets the app and a way to make the viewer's Visit from a URL.
    callbacks: Callable[[Dash, Callable[[str], Visit]], None] | None = None
    live: bool = False  # it shows verdicts: it renews itself, and says when they are not current


@cache
def all_pages() -> dict[str, DashboardPage]:
    """The pages by path, in the order of the menu."""
    found: list[DashboardPage] = [
        importlib.import_module(f"{pages.__name__}.{module.name}").PAGE
        for module in pkgutil.iter_modules(pages.__path__)
    ]
    return {page.path: page for page in sorted(found, key=lambda page: page.order)}
