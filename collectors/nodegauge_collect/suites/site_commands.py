"""The commands of a site's own suite: any program, with its nodes, ranks, set-up and time."""

import re
import shlex
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Union

from nodegauge_collect.catalog import KERNELS
from nodegauge_collect.errors import Refused
from nodegauge_collect.options import ALL, suggestion

Count = Union[int, str]  # or `all`

MOST_NODES = 1024
LONGEST_MINUTES = 24 * 60
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600}


class SiteCommand(NamedTuple):
    name: str
    command: Sequence[str]
    folder: str  # of its suite file
    expands: bool  # its words came as one text, in which $NAME is filled in
    nodes: Count = 1
    ranks_per_node: Optional[Count] = None  # without them it starts once, with no launcher
    threads: Optional[int] = None
    gpus: int = 0  # of each node
    setup: Sequence[str] = ()
    time_limit: float = 600.0
    launcher: Optional[str] = None
    format: Optional[str] = None
    output: Optional[str] = None  # a file that it writes its results to
    tags: Mapping[str, str] = {}

    @property
    def fewest_nodes(self) -> int:
        return 2 if self.nodes == ALL else int(self.nodes)


def whole_number(key: str, written: object, most: int, otherwise: str = "") -> int:
    if isinstance(written, bool) or not isinstance(written, int) or not 1 <= written <= most:
        raise Refused(f"{key} must be a number from 1 to {most}, without quotes{otherwise}")
    return written


def _count(key: str, written: object) -> Count:
    return ALL if written == ALL else whole_number(key, written, MOST_NODES, ', or "all"')


def _text(key: str, written: object) -> str:
    if not isinstance(written, str) or not written.strip() or "\0" in written:
        raise Refused(f"{key} must be text in quotes")
    return written


def _name(key: str, written: object) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", _text(key, written)):
        raise Refused('name must be one word in small letters, like "hpl"')
    if written in KERNELS:
        raise Refused(f'{written} is the name of a kernel; call it "site-{written}"')
    return str(written)


def _texts(key: str, written: object) -> List[str]:
    return [_text(key, one) for one in (written if isinstance(written, list) else [written])]


def _words(key: str, written: object) -> List[str]:
    if isinstance(written, list):
        words = _texts(key, written)
    else:
        words = shlex.split(_text(key, written))
        if {"|", "||", "&&", ";", "<", ">", ">>", "2>&1", "&"}.intersection(words):
            raise Refused("""no shell reads the command; for one, write ["sh", "-c", "..."]""")
    if not words:
        raise Refused("the command is empty")
    return words


def _seconds(key: str, written: object) -> float:
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?(s|min|m|h)", str(written).strip())
    seconds = float(found[1]) * _SECONDS[found[2]] if found else 0
    if not 0 < seconds <= LONGEST_MINUTES * 60:
        raise Refused(f'{key} must be a time up to 24h, like "90s", "20m" or "2h"')
    return seconds


def _tags(key: str, written: object) -> Dict[str, str]:
    if not isinstance(written, dict) or any(type(v) not in (str, int) for v in written.values()):
        raise Refused('tags must be a table, like { case = "melt" }')
    return {name: str(value) for name, value in written.items()}


_READERS = {
    "name": _name,
    "command": _words,
    "nodes": _count,
    "ranks_per_node": _count,
    "threads": lambda key, written: whole_number(key, written, 4096),
    "gpus": lambda key, written: whole_number(key, written, 64),
    "setup": _texts,
    "time_limit": _seconds,
    "launcher": _text,
    "format": _text,
    "output": _text,
    "tags": _tags,
}


def read_command(table: object, folder: str) -> SiteCommand:
    if not isinstance(table, dict) or not {"name", "command"} <= set(table):
        raise Refused('it needs a name and a command, as in name = "hpl" and command = "xhpl"')
    fields: Dict[str, Any] = {}
    for key, written in table.items():
        if key not in _READERS:
            raise Refused(f'a command has no key "{key}"; {suggestion(key, _READERS)}')
        try:
            fields[key] = _READERS[key](key, written)
        except Refused:
            raise
        except ValueError as error:
            raise Refused(f"{key}: {error}") from None
    if "launcher" in fields and "ranks_per_node" not in fields:
        raise Refused("a launcher starts ranks; give ranks_per_node too")
    return SiteCommand(folder=folder, expands=isinstance(table["command"], str), **fields)
