"""One spelling for machines, nodes, benchmarks, metrics and units, whichever format gave them."""

import re
import unicodedata
from functools import lru_cache

from nodegauge.model import hostlist, units
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.tags import checked_text

# Metrics that are rates in every benchmark, so that a size beside them is a slip of the pen.
_RATES = frozenset({"copy", "scale", "add", "triad", "bandwidth"})

# Already as short as it can be. Expanding 200,000 names to find that out would take a second.
_ONE_RANGE = re.compile(r"[A-Za-z_-]{1,100}\[(\d{1,9})-(\d{1,9})\]", re.ASCII)


def _name(text: str, what: str, gap: str) -> str:
    name = gap.join(unicodedata.normalize("NFKC", text).lower().split())
    if not name:
        raise Refused(f"the {what} is missing")
    return checked_text(name, f"the {what}")


@lru_cache(maxsize=4096)
def spell_benchmark(text: str) -> str:
    """`Memory Latency` is `memory-latency`."""
    return _name(text, "benchmark", "-")


@lru_cache(maxsize=4096)
def spell_metric(text: str) -> str:
    """`Solve Time` is `solve_time`."""
    return _name(text, "metric", "_")


def spell_machine(text: str) -> str | None:
    return checked_text(text, "the machine") or None


def spell_node(text: str) -> str | None:
    """A node's name, or the shortest hostlist of many nodes."""
    if not hostlist.is_many(text) and "]" not in text:
        return hostlist.short_name(checked_text(text, "the node")) or None
    one = _ONE_RANGE.fullmatch(text)
    if one and one[2] == f"{int(one[2]):0{len(one[1])}}" and hostlist.written_count(text) > 1:
        return text
    names = hostlist.nodes_in(checked_text(text, "the hostlist", len(text)))
    return hostlist.compress(names) or None


def listed_nodes(text: str) -> int:
    return hostlist.written_count(text)


@lru_cache(maxsize=4096)
def base_unit(metric: str, unit: str) -> units.Conversion:
    """How a metric's values in this unit become base units."""
    if not unit.strip():
        raise Refused("the unit is missing; write 1 for a bare number")
    conversion = units.conversion(checked_text(unit, "the unit"))
    if conversion.base == "B" and metric in _RATES:
        raise Refused(
            f"unit {quoted(unit)} is a size, but {metric} is a rate; did you mean {unit.strip()}/s?"
        )
    return conversion


def slug(text: str) -> str:
    """A program's own label as a metric or tag: `CHI SUM (TOTAL)` is `chi_sum_total`."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
