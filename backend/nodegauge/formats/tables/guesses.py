"""What one column is, by its heading and its cells: a result, a tag, context or a spread."""

import re

from nodegauge.formats.tables import vocabulary
from nodegauge.formats.tables.source import SourceColumn
from nodegauge.model import units
from nodegauge.model.columns import Use
from nodegauge.model.state import LASTING_KEYS, READINGS
from nodegauge.model.traits import SENSORS

# Two roles on the way. A result whose unit nothing tells is not read until the user names one.
UNITLESS = "unitless"
# Context, unless the rows show that it was swept.
STATE = "state"
# A table's `processes` are its ranks.
_READINGS = frozenset(READINGS) - {"processes"}


def guess(column: SourceColumn, has_nodes: bool, is_export: bool) -> Use:
    key = column.key
    as_named = Use("context" if column.is_context else "tag", key)
    if not column.plain and (column.is_ours or _counts_rows(column)):
        return Use("skip")
    if column.is_prefixed or (column.is_context and column.is_ours):
        return as_named
    if key in _READINGS and (has_nodes or key in SENSORS.values()):
        is_result = not column.is_ours and column.seen.kind == "amount"
        return _figures(column) if is_result else Use("context", key)
    if key in LASTING_KEYS:
        return _state(column)
    if is_export or (column.is_context and not vocabulary.is_either(key)):
        return as_named
    return _by_name(column) or (_beside_a_value if column.is_ours else _by_cells)(column)


def _counts_rows(column: SourceColumn) -> bool:
    """R and pandas number their rows in a first column without a name."""
    cells = column.sample.columns[column.at].head(3).to_list()
    return column.at == 0 and cells in (
        ["0", "1", "2"][: len(cells)],
        ["1", "2", "3"][: len(cells)],
    )


def _by_name(column: SourceColumn) -> Use | None:
    own, key = column.heading, column.key
    if own.words & vocabulary.DEVIATIONS or own.words >= {"st", "dev"}:
        return Use("spread", unit=own.unit or ("1" if own.words & {"cv", "rsd"} else ""))
    if _is_incidental(column):
        return Use("context", key)
    return _state(column) if vocabulary.is_either(key) and not own.unit else None


def _is_incidental(column: SourceColumn) -> bool:
    own, key = column.heading, column.key
    if column.name == "#" or key in ("result", "check"):
        return column.name == "#" or column.seen.kind == "text"
    if vocabulary.is_price(column.plain):
        return True
    if not column.is_ours and not own.unit and not own.words & vocabulary.MEASURED:
        is_place = all(re.fullmatch(r"#\d+", cell) for cell in column.seen.cells or [""])
        if is_place or column.seen.are_outcomes:
            return True
    if units.direction(own.unit):  # an error bar, or how many samples a result had
        return bool(re.search(r"(^|_)(err(or)?|stderr|sem|ci\d*|variance|n|samples)$", own.name))
    # "serial" beside "parallel", and "user" beside "real", hold times.
    is_timed = key in ("serial", "user") and any(n % 1 for n in column.seen.numbers)
    # A column "run" may describe each run, and not only count it.
    is_told = key in ("run", "trial", "sample") and not column.seen.are_counted
    return not (is_timed or is_told) and any(map(vocabulary.is_incidental, (key, own.name)))


def _state(column: SourceColumn) -> Use:
    key = column.key
    if column.is_ours or not (seen := column.seen).are_figures:
        return Use(STATE, key)
    if key in ("gpu", "device", "socket", "core") and "0" in seen.cells:
        return Use("context", key.replace("gpu", "device"))
    # A column "gpu" beside "cpu" holds results.
    is_result = key in ("gpu", "cpu", "mpi", "device") and not seen.look_chosen
    return _figures(column) if is_result else Use(STATE, key)


def _beside_a_value(column: SourceColumn) -> Use:
    """Beside a column of values, what else was measured only describes the run."""
    own = column.heading
    if own.words & (vocabulary.SETTINGS | vocabulary.LIMITS):
        return Use("tag", column.key)
    seen, unit = column.seen, units.conversion(own.unit)
    if own.name in ("temp", "temperature", "power", "freq", "frequency") and not seen.look_chosen:
        is_sensor = unit.base in SENSORS and (unit.factor == 1 or unit.base == "Hz")
        return Use("context", SENSORS[unit.base] if is_sensor else column.key)
    is_measured = seen.are_figures and own.words & vocabulary.MEASURED and not seen.look_chosen
    return Use("context" if is_measured or seen.kind == "date" else "tag", column.key)


def _by_cells(column: SourceColumn) -> Use:
    seen = column.seen
    if seen.kind == "empty":
        return Use("skip")
    is_clock = seen.kind == "duration" and re.search("start|end|stamp|clock$", column.plain)
    if seen.kind == "date" or (is_clock and "wall" not in column.plain):
        return Use("context", column.key)
    if column.plain == "time" and all(re.fullmatch(r"\d\d:\d\d:\d\d", c) for c in seen.cells):
        return Use(UNITLESS, "time")  # as likely the time of day
    # "FAILED" in most cells does not make a column of results a tag.
    if seen.are_figures or units.direction(column.heading.unit):
        return _figures(column)
    words = column.heading.words
    is_named_so = words & (vocabulary.TIMES | vocabulary.RATES) and not words & vocabulary.LIMITS
    if is_named_so and seen.are_nearly_figures:
        return Use(UNITLESS, column.metric)
    is_remark = column.at > 0 and not column.plain and any(column.sample.header)
    return Use("context" if is_remark else "tag", column.key)


def _figures(column: SourceColumn) -> Use:
    own, seen, tag = column.heading, column.seen, Use("tag", column.key)
    unit = own.unit or seen.unit
    base = units.conversion(unit).base if unit else ""
    is_setting = bool(own.words & vocabulary.SETTINGS)
    is_measured = bool(own.words & (vocabulary.TIMES | vocabulary.RATES)) or (
        bool(own.words & vocabulary.MEASURED)
        and not is_setting
        and not (own.words - vocabulary.MEASURED and seen.are_round and seen.are_steps)
    )
    if own.words & vocabulary.LIMITS and seen.look_chosen:
        return Use(STATE, "power_cap") if unit == "W" else tag
    if base == "B" and own.words & vocabulary.RATES:
        return Use(UNITLESS, column.metric, f"{unit}/s")
    if base in ("B", "flop"):
        is_set = is_setting or seen.look_chosen or column.at == 0
        return tag if is_set and not own.words & vocabulary.USAGE else Use("context", column.key)
    if base == "Hz" and seen.are_round and not is_measured:
        return Use(STATE, column.key)
    if base == "1" and seen.are_steps and not is_measured:
        return tag
    if base == "s" and own.name and not is_measured and seen.are_steps:
        return Use(UNITLESS, column.metric, unit)  # likelier a setting, so the user is asked
    if unit:
        return Use("result", column.metric, own.unit, own.better)
    is_measured |= "vs" in own.words
    is_measured &= not (own.name in ("scale", "rate") and seen.look_chosen)
    is_value = own.name in vocabulary.VALUE_NAMES - {""} or column.node or column.is_numbered
    is_whole = all(number.is_integer() for number in seen.numbers)
    is_set = column.at == 0 or seen.look_chosen or (is_setting and is_whole)
    return tag if is_set and not (is_measured or is_value) else Use(UNITLESS, column.metric)
