"""Controls. Each leads to an address, or submits a form to an action."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from nodegauge.model.errors import Refused
from nodegauge_dash.blocks import attributes, link
from nodegauge_dash.fields import Field
from nodegauge_dash.page import Block, Reply
from nodegauge_dash.visit import Visit

Option = tuple[str, str]  # what it says, and the address or value that it stands for

# A menu's options travel with the page. Beyond this many, the address still selects any.
MOST_OPTIONS = 400
# Options that are drawn before their menu opens would hold up the page's chart.
_DROPDOWN = {
    "width": "max-content",
    "position": "bottom-start",
    "shadow": "md",
    "keepMounted": False,
}


def bar(*controls: Block) -> Block:
    """The strip of filters above a page's answer."""
    return html.Div([control for control in controls if control is not None], className="bar")


def choice(title: str, options: Sequence[Option], chosen: str | None, width: int = 170) -> Block:
    """A menu whose options are addresses. `chosen` is the address of the current one."""
    texts = {href: text for text, href in options[:MOST_OPTIONS]}
    texts |= {href: text for text, href in options if href == chosen}
    value = chosen if chosen in texts else None
    return dmc.Select(
        id={"role": "choice", "name": title, "shown": value or ""},
        label=title,
        data=[{"label": text, "value": href} for href, text in texts.items()],
        value=value,
        placeholder="Choose",
        searchable=len(texts) > 8,
        clearSearchOnFocus=len(texts) > 8,
        openOnFocus=False,  # it gets the focus back after a choice
        nothingFoundMessage="Nothing matches",
        allowDeselect=False,
        comboboxProps=_DROPDOWN,
        maxDropdownHeight=340,
        size="xs",
        w=width,
    )


def parameter(
    visit: Visit,
    title: str,
    name: str,
    options: Sequence[Option],
    chosen: str | None = None,
    *,
    drops: Sequence[str] = (),
    width: int = 170,
) -> Block:
    """A menu that sets one parameter of the address, and `drops` those that depend on it."""

    def address(value: str | None) -> str:
        return visit.here(**dict.fromkeys(drops), **{name: value})

    current = address(chosen if chosen is not None else visit.one(name))
    return choice(title, [(text, address(value)) for text, value in options], current, width)


def switch(visit: Visit, name: str, options: Sequence[Option], drops: Sequence[str] = ()) -> Block:
    """Two or three alternatives side by side; the first is the default."""
    chosen = visit.one(name) or options[0][1]
    return html.Div(
        [
            dcc.Link(
                text,
                href=visit.here(**dict.fromkeys(drops), **{name: value}),
                scrollToTop=False,
                className="chosen" if value == chosen else "",
            )
            for text, value in options
        ],
        className="switch",
    )


def field(
    title: str, name: str, value: str | None = None, hint: str = "", width: Any = 170
) -> Block:
    return Field("text", title, name, value=value or "", hint=hint, width=width)


def lines(title: str, name: str, hint: str = "") -> Block:
    return Field("lines", title, name, hint=hint, width="100%")


def menu(title: str, name: str, options: Sequence[Option], value: str, width: int = 150) -> Block:
    """A menu inside a form."""
    return Field("menu", title, name, value=value, options=list(options), width=width)


def check(title: str, name: str, checked: bool = False) -> Block:
    """Its field is `yes`, or empty."""
    return Field("check", title, name, value="yes", checked=checked)


def pick(title: str, name: str, value: str) -> Block:
    """One of many boxes of one name. Their field joins the values of the chosen with commas."""
    return Field("check", title, name, value=value, quiet=True)


def pick_all(title: str, name: str, values: Sequence[str]) -> Block:
    return Field("check", title, name, covers=list(values), quiet=True)


def submit(text: str, primary: bool = False, **fields: str) -> Block:
    """`fields` are sent only with this button. One named `action` replaces the form's."""
    classes, own = "button primary" if primary else "button", json.dumps(fields)
    return html.Button(text, type="submit", className=classes, **attributes(data_fields=own))


def _form(key: str, children: Sequence[Block], **data: str) -> Block:
    form = html.Form(list(children), className="form", **attributes(data_form=key, **data))
    for inner in form._traverse():  # type: ignore[no-untyped-call]
        if isinstance(inner, Field):
            inner.form = key
    return form


def search(address: str, *children: Block) -> Block:
    """A form whose fields become parameters of `address`."""
    return _form("?" + address.partition("?")[0], children, data_address=address)


def action(name: str, /, *children: Block, **fixed: str | int) -> Block:
    """A form that goes to one of the page's `actions`, with `fixed` as further fields.

    The field `edited` names those that were typed in, joined by commas.
    """
    fields = json.dumps({key: str(value) for key, value in fixed.items()})
    return _form(name + fields, children, data_action=name, data_fields=fields)


def confirmation(name: str, question: str, warning: str, /, **fixed: str | int) -> Reply:
    """For an action to return: asks first, and then calls it again with the field `sure`."""
    form = action(name, submit(f"Yes, {name}", primary=True), sure="yes", **fixed)
    return Reply(question, [html.P(warning), form], changed=False)


def number(fields: Mapping[str, str]) -> int:
    """The field `id`, fit for a route."""
    if not (fields.get("id", "").isascii() and fields.get("id", "").isdigit()):
        raise Refused("the form names nothing to act on; reload the page")
    return int(fields["id"])


def pages(visit: Visit, next_cursor: str | None) -> list[Block]:
    """Links through a listing that has the newest first."""
    steps: dict[str, str | None] = {"Newest": None} if visit.one("cursor") else {}
    steps |= {"Older": next_cursor} if next_cursor else {}
    return [link(text, visit.here(cursor=cursor), scroll=False) for text, cursor in steps.items()]
