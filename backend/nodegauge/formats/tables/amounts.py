"""Cells that hold more than a number: `1.58 us`, `12.3 ± 0.4`, `01:02:03`."""

import polars as pl

from nodegauge.formats.tables import numbers
from nodegauge.model import units

# Python and polars both read these patterns.
_NUMBER = r"[-+−]?(?:[0-9](?:[0-9.,'’ ]*[0-9])?\.?|[.,][0-9]+)(?:[eEdD][-+]?[0-9]+)?"
_UNIT = r"[^\s0-9.,:±+()-][^±()]*?"
AMOUNT = (
    rf"^[~≈]?\s*(?P<number>{_NUMBER})\s*(?P<unit>{_UNIT})?"
    rf"(?:\s*\(?(?:±|\+/?-)\s*(?P<deviation>{_NUMBER})\s*(?P<last_unit>{_UNIT})?\)?)?$"
)
# 1-02:03:04 as Slurm writes it, 2:03.45 as GNU time does, and 2m3.45s as the shell does.
DURATIONS = (
    r"^(?:(?P<d>[0-9]+)-)?(?P<h>[0-9]+):(?P<m>[0-5]?[0-9]):(?P<s>[0-5][0-9](?:\.[0-9]+)?)$",
    r"^(?P<m>[0-9]+):(?P<s>[0-5][0-9]\.[0-9]+)$",
    r"^(?:(?P<h>[0-9]+) ?h ?)?(?P<m>[0-9]+) ?m(?:in)? ?(?P<s>[0-9]+(?:[.,][0-9]+)?) ?s$",
    r"^(?:(?P<d>[0-9]+) ?d ?)?(?P<h>[0-9]+) ?h ?(?P<m>[0-9]+) ?m(?:in)?$",
    r"^(?P<d>[0-9]+) ?d ?(?P<h>[0-9]+) ?h$",
)
# As in `475 GB/s (one switch)` or `12.3 (+4%)`. A single word in brackets may be the unit.
REMARKED = r"^([~≈]?[0-9][^()]*?) \((?:[^()±+]|\+[0-9])[^()]*[0-9 %x×][^()]*\)$"
DOUBTED = r"(?i)fail|error|invalid|wrong|abort|kill|crash|time[d ]*out|estim|expect|project"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def written_out(cells: pl.Expr, unit: str, heading: str) -> pl.Expr:
    """Without remarks, and with the short forms that the column's unit makes plain."""
    cells = (
        pl.when(cells.str.contains(DOUBTED))
        .then(cells)
        .otherwise(cells.str.replace(REMARKED, "${1}"))
    )
    known = units.conversion(unit)
    if not unit or known.factor != 1:
        return cells
    if known.base != "s":
        cells = cells.str.replace(r"^([0-9]+(?:\.[0-9]+)?) ?[kK]$", "${1}e3")
        return cells.str.replace(r"^([0-9]+(?:\.[0-9]+)?) ?M$", "${1}e6")
    clock = "${1}:00" if "h:m" in heading.lower() and ":s" not in heading.lower() else "${1}.0"
    return cells.str.replace(r"^([0-9]+:[0-5][0-9])$", clock)


def parts(cells: pl.Expr) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """The number as text, its unit, and the deviation relative to it. Each may be null."""
    found = cells.str.extract_groups(AMOUNT).struct
    unit, last = found["unit"], found["last_unit"]
    seconds = pl.coalesce(_seconds(cells, form) for form in DURATIONS)
    whole = (
        pl.when((last == "%") & unit.ne_missing("%"))
        .then(100)
        .when((unit == last).fill_null(True))
        .then(_number(found["number"]))
    )
    written = pl.coalesce(unit, last.replace("%", None))
    return (
        pl.coalesce(as_text(seconds), found["number"]),
        pl.when(seconds.is_not_null()).then(pl.lit("s")).otherwise(written),
        _number(found["deviation"]) / whole,
    )


def relative(deviations: pl.Expr, unit: str, values: pl.Expr, value_unit: str) -> pl.Expr:
    """A column of deviations as shares of their values; null if the units do not go together."""
    number = _number(parts(deviations.str.strip_chars("± "))[0])
    own, other = units.conversion(unit), units.conversion(value_unit)
    if not unit:
        return number / _number(values)
    if value_unit and own.base == other.base:
        return number * float(own.factor / other.factor) / _number(values)
    return number * (float(own.factor) if own.base == "1" else None)


def as_text(number: pl.Expr) -> pl.Expr:
    """It reads alike under either decimal mark, and so is no vote for one."""
    return (number * 1e9).round().cast(pl.Int64, strict=False).cast(pl.String) + "e-9"


def _number(cells: pl.Expr) -> pl.Expr:
    return pl.coalesce(numbers.read(numbers.tidy(cells), mark) for mark in (".", ","))


def _seconds(cells: pl.Expr, form: str) -> pl.Expr:
    found = cells.str.extract_groups(form).struct
    terms = (
        found[name].str.replace(",", ".").cast(pl.Float64, strict=False) * factor
        for name, factor in _SECONDS.items()
        if f"<{name}>" in form
    )
    return pl.when(cells.str.contains(form)).then(pl.sum_horizontal(terms))
