"""Suites: which kernels and commands run, and how. Ours are TOML files beside this one."""

import json
import math
import os
import pkgutil
from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, TypeVar

from nodegauge_collect.catalog import KERNELS, Values
from nodegauge_collect.errors import Refused
from nodegauge_collect.options import read_value, suggestion
from nodegauge_collect.suites.site_commands import (
    LONGEST_MINUTES,
    MOST_NODES,
    SiteCommand,
    read_command,
    whole_number,
)
from nodegauge_collect.suites.toml import read_toml
from nodegauge_collect.textfile import read_text

BUILT_IN = (
    *("quick", "node", "network", "canary", "io", "full"),
    *("memory-parts", "core-parts"),
    *("theta", "cori-mpi", "cori-io", "maia"),
)
# For a suite that does not say. Several times what kernels take, and short enough to backfill.
USUAL_MINUTES = 15
USUAL_SPAN = 8

_Read = TypeVar("_Read")


class SuiteEntry(NamedTuple):
    kernel: str
    options: Dict[str, Values]  # those that differ from the kernel's defaults


class Suite(NamedTuple):
    name: str
    description: str
    entries: List[SuiteEntry]
    withheld: Sequence[str] = ()  # kernels that the result lists as skipped, since they do harm
    narrowing: Sequence[
        SuiteEntry
    ] = ()  # run after the rest, only to find the part that is at fault
    commands: Sequence[SiteCommand] = ()
    nodes: int = 1  # of a campaign's job; more than one are measured together
    minutes: int = USUAL_MINUTES  # that such a job asks for
    part: str = ""  # `alone`: only what a node does by itself. `across`: only what takes several

    @property
    def has_part_for_each_node(self) -> bool:
        """Whether one collector, on the first of a job's nodes, would leave the others out."""
        alone = (runs_alone(entry.kernel) for entry in self.entries)
        return any(alone) or any(command.nodes == 1 for command in self.commands)


def runs_alone(kernel: str) -> bool:
    return KERNELS[kernel].program not in ("mpi", "hdf5")


def _wants_nodes(entry: SuiteEntry) -> bool:
    """Whether it asks for several nodes, or measures the network and is not kept to one."""
    nodes = entry.options.get("nodes")
    if nodes:
        return nodes != (1,)
    is_inside = entry.options.get("placement") == ("intra-node",)
    return KERNELS[entry.kernel].resource == "network" and not is_inside


def _nodes(
    written: object, included: List[Suite], own: List[SuiteEntry], commands: List[SiteCommand]
) -> int:
    fewest = max([1, *(command.fewest_nodes for command in commands)])
    if written is not None:
        nodes = whole_number("nodes", written, MOST_NODES)
        if nodes < fewest:
            raise Refused(f"nodes is {nodes}, but a command needs {fewest}; raise it")
        return nodes
    spans = any(map(_wants_nodes, own)) or any(command.nodes == "all" for command in commands)
    return max([fewest, USUAL_SPAN if spans else 1, *(suite.nodes for suite in included)])


def _minutes(
    included: List[Suite], own: List[SuiteEntry], commands: List[SiteCommand], nodes: int
) -> int:
    """A command of several nodes runs on one team of the job's after another."""
    turns = (1 if c.nodes in (1, "all") else math.ceil(nodes / int(c.nodes)) for c in commands)
    seconds = sum(command.time_limit * count for command, count in zip(commands, turns))
    kernels = sum(suite.minutes for suite in included) + USUAL_MINUTES * bool(own)
    return min(max(kernels, 1) + math.ceil(seconds / 60), LONGEST_MINUTES)


def _known_kernel(name: object) -> str:
    if not isinstance(name, str) or name not in KERNELS:
        raise Refused(f'there is no kernel "{name}"; {suggestion(str(name), KERNELS)}')
    return name


def _values(name: str, written: object) -> Values:
    listed = written if isinstance(written, (list, tuple)) else [written]
    if not listed:
        raise Refused(f"{name} is an empty list; give it a value or leave it out")
    return tuple(dict.fromkeys(read_value(name, value) for value in listed))


def _entry(table: object) -> SuiteEntry:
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
    return SuiteEntry(kernel.name, options)


def _each(what: str, tables: List[object], read: Callable[[object], _Read]) -> List[_Read]:
    found = []
    for number, table in enumerate(tables, start=1):
        try:
            found.append(read(table))
        except Refused as error:
            raise Refused(f"{what} {number}: {error}") from None
    return found


def from_document(name: str, document: Any, folder: str = ".") -> Suite:
    """A checked suite from a parsed TOML or JSON file."""
    if not isinstance(document, dict):
        raise Refused('a suite is a table that lists its "kernels"')
    keys = ("name", "description", "nodes", "minutes", "include", "kernels", "commands")
    for key in document:
        if key not in keys:
            raise Refused(f'a suite has no key "{key}"; {suggestion(key, keys)}')
    names, tables, programs = (document.get(key, []) for key in keys[-3:])
    if not all(isinstance(listed, list) for listed in (names, tables, programs)):
        raise Refused(
            '"include", "kernels" and "commands" must be lists; in TOML, write [[kernels]]'
        )
    for other in names:
        if other not in BUILT_IN:
            raise Refused(f'cannot include "{other}"; {suggestion(str(other), BUILT_IN)}')
    included, own = [load(other) for other in names], _each("kernel", tables, _entry)
    commands = _each("command", programs, lambda table: read_command(table, folder))
    entries = [entry for suite in included for entry in suite.entries] + own
    if not entries and not commands:
        raise Refused('the suite names no kernel; add [[kernels]] with name = "stream"')
    nodes = _nodes(document.get("nodes"), included, own, commands)
    minutes = document.get("minutes", _minutes(included, own, commands, nodes))
    return Suite(
        str(document.get("name", name)),
        str(document.get("description", "")),
        entries,
        commands=commands,
        nodes=nodes,
        minutes=whole_number("minutes", minutes, LONGEST_MINUTES),
    )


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
        folder, file = os.path.split(os.path.abspath(name))
        suite = from_document(os.path.splitext(file)[0], document, folder)
    except (ValueError, RecursionError) as error:
        raise Refused(f"{name}: {error}") from None
    return _completed(suite, withheld=["congestion"]) if name == "full" else suite


def _completed(suite: Suite, withheld: List[str]) -> Suite:
    """With the kernels that it does not name, at their defaults."""
    named = {*withheld, *(entry.kernel for entry in suite.entries)}
    rest = [SuiteEntry(name, {}) for name in KERNELS if name not in named]
    return suite._replace(entries=suite.entries + rest, withheld=withheld)


def _with_option(suite: Suite, key: str, values: Values) -> Suite:
    return suite._replace(
        entries=[
            SuiteEntry(name, {**options, key: values} if key in KERNELS[name].defaults else options)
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
    """A suite, narrowed to some kernels or commands, with options set wherever they apply.

    A kernel that the suite lacks, or that is named with no suite, runs with its defaults.
    """
    suite = load(name or "quick") if name or not kernels else Suite("custom", "", [])
    if kernels:
        entries = []
        commands = [command for command in suite.commands if command.name in kernels]
        ours = [name for name in kernels if all(name != one.name for one in commands)]
        for kernel in dict.fromkeys(map(_known_kernel, ours)):
            entries += [e for e in suite.entries if e.kernel == kernel] or [SuiteEntry(kernel, {})]
        suite = suite._replace(entries=entries, withheld=(), commands=commands)
    known = {key for entry in suite.entries for key in KERNELS[entry.kernel].defaults}
    for key, written in (options or {}).items():
        if key not in known:
            raise Refused(f'no chosen kernel has the option "{key}"; {suggestion(key, known)}')
        suite = _with_option(suite, key, _values(key, written))
    return suite


def only_part(suite: Suite, part: Optional[str]) -> Suite:
    if not part:
        return suite
    alone = part == "alone"
    entries = [
        entry
        for entry in suite.entries
        if (KERNELS[entry.kernel].fewest_nodes == 1 if alone else not runs_alone(entry.kernel))
    ]
    commands = [command for command in suite.commands if (command.nodes == 1) == alone]
    withheld = () if alone else suite.withheld
    return suite._replace(entries=entries, commands=commands, withheld=withheld, part=part)
