"""Suites: which kernels run, with which options. Ours are TOML files beside this one."""

import json
import os
import pkgutil
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from nodegauge_collect.catalog import KERNELS, Values
from nodegauge_collect.errors import Refused
from nodegauge_collect.options import read_value, suggestion
from nodegauge_collect.suites.toml import read_toml
from nodegauge_collect.textfile import read_text

BUILT_IN = (
    *("quick", "node", "network", "canary", "io", "full"),
    *("memory-parts", "core-parts"),
    *("theta", "cori-mpi", "cori-io", "maia"),
)


class Entry(NamedTuple):
    kernel: str
    options: Dict[str, Values]  # those that differ from the kernel's defaults


class Suite(NamedTuple):
    name: str
    description: str
    entries: List[Entry]
    withheld: Sequence[str] = ()  # kernels that the result lists as skipped, since they do harm
    narrowing: Sequence[Entry] = ()  # run after the rest, only to find the part that is at fault


def _known_kernel(name: object) -> str:
    if not isinstance(name, str) or name not in KERNELS:
        raise Refused(f'there is no kernel "{name}"; {suggestion(str(name), KERNELS)}')
    return name


def _values(name: str, written: object) -> Values:
    listed = written if isinstance(written, (list, tuple)) else [written]
    if not listed:
        raise Refused(f"{name} is an empty list; give it a value or leave it out")
    return tuple(dict.fromkeys(read_value(name, value) for value in listed))


def _entry(table: object) -> Entry:
    if not isinstance(table, dict) or "name" not in table:
        raise Refused('it needs a name, as in name = "stream"')
    kernel = KERNELS[_known_kernel(table["name"])]
    options = {}
    for key, written in table.items():
        if key != "name":
            if key not in kernel.defaults:
                hint = suggestion(key, kernel.defaults)
                raise Refused(f'{kernel.name} has no option "{key}"; {hint}')
            options[key] = _values(key, written)
    return Entry(kernel.name, options)


def from_document(name: str, document: Any) -> Suite:
    """A checked suite from a parsed TOML or JSON file."""
    if not isinstance(document, dict):
        raise Refused('a suite is a table that lists its "kernels"')
    keys = ("name", "description", "include", "kernels")
    for key in document:
        if key not in keys:
            raise Refused(f'a suite has no key "{key}"; {suggestion(key, keys)}')
    included, tables = document.get("include", []), document.get("kernels", [])
    if not isinstance(included, list) or not isinstance(tables, list):
        raise Refused('"include" and "kernels" must be lists; in TOML, write [[kernels]]')
    entries = []
    for other in included:
        if other not in BUILT_IN:
            raise Refused(f'cannot include "{other}"; {suggestion(str(other), BUILT_IN)}')
        entries += load(other).entries
    for number, table in enumerate(tables, start=1):
        try:
            entries.append(_entry(table))
        except Refused as error:
            raise Refused(f"kernel {number}: {error}") from None
    if not entries:
        raise Refused('the suite names no kernel; add [[kernels]] with name = "stream"')
    return Suite(str(document.get("name", name)), str(document.get("description", "")), entries)


def load(name: str) -> Suite:
    """One of our suites by its name, or a site's own by its path."""
    if name in BUILT_IN:
        text = (pkgutil.get_data(__name__, f"{name}.toml") or b"").decode()
    elif os.path.exists(name) or "/" in name or "." in name:
        text = read_text(name, "suite file")
    else:
        raise Refused(f'there is no suite or file "{name}"; {suggestion(name, BUILT_IN)}')
    is_json = name.lower().endswith(".json") or text.lstrip().startswith("{")
    try:
        document = json.loads(text) if is_json else read_toml(text)
        suite = from_document(os.path.splitext(os.path.basename(name))[0], document)
    except (ValueError, RecursionError) as error:
        raise Refused(f"{name}: {error}") from None
    return suite._replace(withheld=["congestion"]) if name == "full" else suite


def _with_option(suite: Suite, key: str, values: Values) -> Suite:
    return suite._replace(
        entries=[
            Entry(name, {**options, key: values} if key in KERNELS[name].defaults else options)
            for name, options in suite.entries
        ]
    )


def with_threads(suite: Suite, threads: object) -> Suite:
    """Fix the threads of every kernel that has any."""
    return _with_option(suite, "threads", _values("threads", threads))


def with_narrowing(suite: Suite, names: Sequence[str]) -> Suite:
    return suite._replace(narrowing=[entry for name in names for entry in load(name).entries])


def choose(
    name: Optional[str], kernels: Sequence[str] = (), options: Optional[Mapping[str, object]] = None
) -> Suite:
    """A suite, narrowed to some kernels, with options set wherever they apply.

    A kernel that the suite lacks, or that is named with no suite, runs with its defaults.
    """
    suite = load(name or "quick") if name or not kernels else Suite("custom", "", [])
    if kernels:
        entries = []
        for kernel in dict.fromkeys(map(_known_kernel, kernels)):
            entries += [e for e in suite.entries if e.kernel == kernel] or [Entry(kernel, {})]
        suite = suite._replace(entries=entries, withheld=())
    known = {key for entry in suite.entries for key in KERNELS[entry.kernel].defaults}
    for key, written in (options or {}).items():
        if key not in known:
            raise Refused(f'no chosen kernel has the option "{key}"; {suggestion(key, known)}')
        suite = _with_option(suite, key, _values(key, written))
    return suite
