"""Amounts and settings as they stand in a paper's sentences and legends."""

import math
import re
from collections.abc import Mapping, Sequence

from nodegauge.model.tags import SIZE_KEYS, as_number
from nodegauge.model.units import for_people

# Their values speak for themselves, also where they hold digits.
_NAMES = ("hardware", "result", "benchmark", "level", "software", "placement")
_PHRASES = {
    "boot": "the run {} the reboot",
    "memory_mode": "{} mode",
    "stores": "{} stores",
    "construct": "omp {}",
}
_SINGULAR = {
    "nodes": "node",
    "ranks": "rank",
    "threads": "thread",
    "aggregators": "aggregator",
    "threads_per_core": "thread per core",
    "ranks_per_node": "rank per node",
    "ranks*threads": "thread in all",
    "elements_per_rank": "element per rank",
    "elements_per_rank*ranks": "element in all",
}


def amount(value: float, unit: str) -> str:
    if unit == "B" and value >= 1:
        power = min(int(math.log2(value) // 10), 3)
        return f"{float(f'{value / 1024**power:.3g}'):g} {('B', 'KiB', 'MiB', 'GiB')[power]}"
    return for_people(value, unit).replace("-", "−", value < 0)


def times(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}' if ratio >= 1 else f'{ratio:.2g}'):,g}×"


def key_name(key: str) -> str:
    if key in _SINGULAR:
        return re.sub(r"^(\w+)", r"\1s", _SINGULAR[key])
    return {"cpu_frequency": "clock"}.get(key, key.replace("_", " "))


def setting(key: str, value: str) -> str:
    """`4 threads per core`, `page size 2 MiB`, `barrier`."""
    number = as_number(key, value)
    if key in _PHRASES:
        return _PHRASES[key].format(value)
    if number is None or key in _NAMES:
        return value
    if key in _SINGULAR:
        return f"{number:,.0f} {_SINGULAR[key] if number == 1 else key_name(key)}"
    if key == "cpu_frequency":
        return for_people(number, "Hz")
    if key in SIZE_KEYS:
        value = re.sub(r"(?<=\d)(?=[KMGT])", " ", value) if value[-1] == "B" else f"{value} B"
    return f"{key_name(key)} {value}"


def settings(keys: Mapping[str, str]) -> str:
    return ", ".join(setting(key, value) for key, value in keys.items())


def listing(names: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sentence(text: str) -> str:
    is_symbol = text.startswith("r²")
    return text and f"{text[0] if is_symbol else text[0].upper()}{text[1:]}."
