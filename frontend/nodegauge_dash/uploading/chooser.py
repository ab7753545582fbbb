"""The column chooser: how each column of a table was taken, and controls to say otherwise."""

from collections.abc import Mapping, Sequence

import dash_mantine_components as dmc
from dash import html

from nodegauge.model.columns import USES, Column
from nodegauge_dash import blocks, words
from nodegauge_dash.page import Block

MOST_COLUMNS = 60
PARTS = ("use", "unit", "better")
_USES = {use: text[0].upper() + text[1:] for use, text in USES.items()} | {
    "time,day-first": "The time, day first",
    "time,month-first": "The time, month first",
}
_DIRECTIONS = {"": "As its unit says", "higher": "Higher", "lower": "Lower", "neither": "Neither"}


def shown(columns: Sequence[Column]) -> list[Column]:
    """One for each name, since a choice holds for all files."""
    named: dict[str, Column] = {}
    for column in columns:
        if column.use in _USES:
            named.setdefault(column.name, column)
    return list(named.values())[:MOST_COLUMNS]


def as_drawn(column: Column) -> dict[str, str]:
    """A guess is only a placeholder, so that nothing is stored in a unit that nobody named."""
    is_known = column.use == "result" and not column.in_doubt
    unit, better = (column.unit, column.better) if is_known else ("", "")
    return {"use": column.use, "unit": unit, "better": better}


def _menu(at: int, part: str, label: str, options: Mapping[str, str], value: str) -> Block:
    return dmc.Select(
        id={"role": f"column-{part}", "at": at},
        data=[{"label": text, "value": one} for one, text in options.items()],
        value=value,
        allowDeselect=False,
        size="xs",
        w=190 if part == "use" else 140,
        **blocks.attributes(aria_label=label),
    )


def _row(at: int, column: Column) -> list[Block]:
    drawn, name = as_drawn(column), words.shortened(column.name, 60)
    unit = dmc.TextInput(
        id={"role": "column-unit", "at": at},
        value=drawn["unit"],
        placeholder=f"{column.unit}?" if column.in_doubt else "",
        size="xs",
        w=100,
        **blocks.attributes(aria_label=f"Unit of {name}"),
    )
    return [
        blocks.row(name, blocks.badge("no unit in the file", "warn") if column.in_doubt else None),
        blocks.muted(column.example),
        _menu(at, "use", f"Use of {name}", _USES, drawn["use"]),
        unit,
        _menu(at, "better", f"Better in {name}", _DIRECTIONS, drawn["better"]),
    ]


def draw(columns: Sequence[Column]) -> Block:
    if not columns:
        return None
    is_ours = {"benchmark", "metric", "unit"} <= {column.use for column in columns}
    rows = [_row(at, column) for at, column in enumerate(columns)]
    return html.Details(
        [
            html.Summary("How the columns are taken"),
            blocks.table(["Column", "First value", "Holds", "Unit", "Better"], rows),
        ],
        open=not is_ours,
        className="chooser",
    )


def choices(
    columns: Sequence[Column], values: Mapping[str, Sequence[str | None]], were_refused: bool
) -> list[str]:
    """What differs from the way a column was taken. A refused table is also told its results."""
    found = []
    for column, *parts in zip(columns, *(values[part] for part in PARTS), strict=False):
        now = {part: (text or "").strip() for part, text in zip(PARTS, parts, strict=True)}
        is_result = now["use"] == "result"
        if is_result and column.in_doubt and not now["unit"]:
            continue
        if now != as_drawn(column) or (were_refused and is_result):
            details = filter(None, [now["unit"] or "result", now["better"]])
            found.append(f"{column.name}={','.join(details) if is_result else now['use']}")
    return found
