"""A cell of a tag or context column, without what a spreadsheet did to it."""

import re
import unicodedata
from functools import lru_cache

from nodegauge.model.measurement import keys_text
from nodegauge.model.tags import SIZE_KEYS, spell_value

# What R, databases and spreadsheets write into a cell that has nothing. "null" can be a name.
ABSENT = frozenset({"", "NA", "N/A", "#N/A", "NULL", "\\N", "NaN", "nan"})
NOTHING = ABSENT | {
    "null",
    "None",
    "n/a",
    "NaT",
    "-",
    "--",
    "–",
    "—",
}  # for a machine, node or time

_WHOLE_NUMBERS = SIZE_KEYS | {
    *("nodes", "ranks", "threads", "threads_per_core", "ranks_per_node"),
    *("job", "socket", "core", "device"),
}
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ ,.']\d{3})+")
_AMOUNT_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ ,']\d{3})+(?:\.\d+)?")


def as_written(key: str) -> str | None:
    """A pattern for cells that need no spelling, under the keys that differ from row to row."""
    if key in ("boot_id", "peer", "switch", "job", "device"):
        return r"^(?:[a-z0-9][a-z0-9:_-]{0,99}[0-9]|[a-f0-9-]{32,36})$"
    return None if key in SIZE_KEYS else r"^[1-9][0-9]{0,17}$"


@lru_cache(maxsize=4096)
def member(key: str, hint: str, decimal_commas: bool, cell: str) -> str | None:
    """`"key":"value"` as it stands in `keys_text`, or None for an absent key."""
    text = cell.strip()
    if not text.isalnum():
        text = _plain_number(key, text, decimal_commas)
    value = spell_value(key, "" if text in ABSENT else text) or hint
    return keys_text({key: value})[1:-1] if value else None


def _plain_number(key: str, cell: str, decimal_commas: bool) -> str:
    text = unicodedata.normalize("NFKC", cell)
    if key in _WHOLE_NUMBERS:
        whole = re.sub(r"(?<=\d)[.,]00?$", "", text)
        if whole.isdigit() or _GROUPED.fullmatch(whole):
            return re.sub(r"\D", "", whole)
    if decimal_commas and re.fullmatch(r"-?\d+,\d+ ?[A-Za-z]{0,3}", text):
        return text.replace(",", ".")
    if key in ("uptime", "cpu_frequency") and _AMOUNT_GROUPED.fullmatch(text):
        return re.sub("[ ,']", "", text)
    return cell.replace("\xa0", " ")
