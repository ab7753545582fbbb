"""A shortcut for a few faultless rows.

Each call into polars costs a tenth of a millisecond, and `rows` makes a hundred. That adds up when
10,000 nodes send a small table each. This path decides nothing: at the first cell that is faulty or
not plainly written, it leaves the whole batch to `rows`.
"""

import math
import re

import polars as pl

from nodegauge.formats import names
from nodegauge.formats.reading import Gatherer
from nodegauge.formats.tables import keys
from nodegauge.formats.tables.header import REQUIRED, Header
from nodegauge.formats.tables.sheet import Cells
from nodegauge.model import limits, times, traits
from nodegauge.model.errors import Refused
from nodegauge.model.measurements_table import TABLE_SCHEMA

MOST_ROWS = 300  # beyond this, whole columns are quicker
_FIELDS = frozenset({"machine", "node", "time", *REQUIRED})
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(\.[0-9]{1,6})?(Z|[-+][0-9:]{5})?")
_UNPLAIN = re.compile(r"(?:^|\x1f)[#' ]")


def measurements(header: Header, cells: Cells, reading: Gatherer) -> pl.DataFrame | None:
    """What `rows` would make of a batch with decimal points, or None."""
    defaults = reading.defaults
    keys_used = len(header.tags | defaults.tags) + len(header.context | defaults.context)
    is_simple = header.fields.keys() <= _FIELDS and not (header.unnamed or cells.faults)
    if not is_simple or len(cells.lines) > MOST_ROWS or keys_used > limits.KEYS_PER_MEASUREMENT:
        return None
    texts = zip(*(column.to_list() for column in cells.columns), strict=True)
    try:
        rows = [_row([cell or "" for cell in row], header, reading) for row in texts if any(row)]
    except Refused:
        return None
    columns = dict(zip(TABLE_SCHEMA, zip(*rows, strict=True), strict=False))
    return pl.DataFrame(columns, schema=TABLE_SCHEMA) if rows else None


def _row(row: list[str], header: Header, reading: Gatherer) -> tuple[object, ...]:
    defaults = reading.defaults
    cell = {name: row[at] for name, at in header.fields.items()}
    machine, node, time = (cell.get(name, "") for name in ("machine", "node", "time"))
    if (
        _UNPLAIN.search("\x1f".join(row))
        or not _NUMBER.fullmatch(cell["value"])
        or (time and not _TIME.fullmatch(time))
        or any(name and name.strip() in keys.NOTHING for name in (machine, node))
    ):
        raise Refused
    metric = names.spell_metric(cell["metric"])
    conversion = reading.unit(metric, cell.get("unit") or header.unit)
    if not math.isfinite(value := conversion.apply(float(cell["value"]))):
        raise Refused

    def joined(columns: dict[str, int], hints: dict[str, str]) -> str:
        members = (
            keys.member(key, hints.get(key, ""), False, row[columns[key]] if key in columns else "")
            for key in sorted(columns | hints)
        )
        return "{" + ",".join(filter(None, members)) + "}"

    benchmark, tags = names.spell_benchmark(cell["benchmark"]), joined(header.tags, defaults.tags)
    guess = traits.guessed(benchmark, metric, conversion.base, tags)
    if guess.better == "neither" and guess.quantity != "sensor":
        raise Refused
    return (
        names.spell_machine(machine) if machine else defaults.machine,
        reading.node(node) if node else defaults.node,
        times.read_time(time) if time else defaults.time,
        benchmark,
        metric,
        value,
        conversion.base,
        guess.better,
        tags,
        joined(header.context, defaults.context),
        None,
        None,
        guess.resource,
        guess.quantity,
    )
