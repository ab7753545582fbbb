"""How values of the state and readings are written. An empty text is one that is not known."""

from typing import Iterable, Optional

from nodegauge_collect.node.memory import GIB


def plain(number: Optional[float]) -> str:
    return "" if number is None else f"{number:.1f}".replace(".0", "")


def whole_gib(size: int) -> str:
    """Like nodes differ by the megabytes that firmware and the kernel keep."""
    return f"{round(size / GIB)}GiB"


def each(values: Iterable[str]) -> str:
    """One entry for each device, also for those of which it is not known."""
    entries = [value.replace(",", "") for value in values]
    return ",".join(entries) if any(entries) else ""


def distinct(values: Iterable[str]) -> str:
    return each(sorted(set(values) - {""}))
