"""The output of `sacct -P` or `-p` with its header, in any order of columns."""

import csv
import io
import itertools
import re
from dataclasses import dataclass
from functools import partial

from nodegauge.formats.content import Content
from nodegauge.formats.jobs.entries import JOB_ID, JobLine, Listing, joined_lines
from nodegauge.formats.reading import Gatherer
from nodegauge.formats.tables.header import ROWS_ABOVE_HEADER
from nodegauge.formats.tables.headings import heading
from nodegauge.model import units
from nodegauge.model.errors import Refused

COMMAND = "sacct -a -X -P -o JobID,JobIDRaw,JobName,User,Partition,State,Start,End,NodeList"
_NEEDED = ("JobID", "Start", "End", "NodeList")
_FIELDS = {
    "jobid": "id",
    "jobidraw": "alias",
    "start": "start",
    "end": "end",
    "nodelist": "nodes",
    "state": "state",
    "partition": "partition",
    "jobname": "name",
    "user": "user",
    "cluster": "machine",
    "elapsed": "elapsed",
}
# sacct quotes nothing, and users may put the separator into these.
_FREE_TEXT = ("jobname", "comment", "submitline", "workdir", "constraints")
# --delimiter and spreadsheets choose others than the bar. A space marks a table of fixed widths.
_SEPARATORS = "|\t;, "


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    separator: str
    columns: list[str]


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' in line and (separator != "|" or line.startswith('"')):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def _header(content: Content) -> _Header | None:
    lines = itertools.islice(io.StringIO(content.opening, newline=None), ROWS_ABOVE_HEADER)
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS if "jobid" in line.lower() else "":
            columns = [cell.strip().lower() for cell in _cells(line.strip(" \n"), separator)]
            if {"jobid", "jobidraw"} & set(columns) and len(_FIELDS.keys() & set(columns)) > 1:
                if any(units.direction(heading(column).unit) for column in columns):
                    return None  # a table of results that names their jobs
                if "jobid" not in columns:
                    columns[columns.index("jobidraw")] = "jobid"
                return _Header(number, separator, columns)
    return None


def looks_like(content: Content) -> bool:
    return _header(content) is not None


def is_sure(content: Content) -> bool:
    """A job's output may hold a few lines of sacct too, but does not consist of them."""
    header = _header(content)
    if not header or header.separator == " ":
        return False
    lines = [line for line in content.opening.splitlines() if line.strip()]
    rows = sum(line.count(header.separator) >= len(header.columns) - 1 for line in lines)
    return 2 * rows > len(lines) and {name.lower() for name in _NEEDED} <= set(header.columns)


def _fitted(cells: list[str], header: _Header) -> list[str]:
    """With the cells joined again that a separator inside a hostlist or a name has parted."""
    width, separator = len(header.columns), header.separator
    at = header.columns.index("nodelist")
    while len(cells) > width and cells[at].count("[") > cells[at].count("]"):
        cells[at : at + 2] = [separator.join(cells[at : at + 2])]
    free = [header.columns.index(name) for name in _FREE_TEXT if name in header.columns]
    if (extra := len(cells) - width) > 0 and free and separator != ",":
        parted = slice(free[0], free[0] + extra + 1)
        cells[parted] = [separator.join(cells[parted])]
    return cells


def _goes_on(header: _Header, line: str, following: str) -> bool:
    """A line that ends within a free text goes on, unless a whole one follows it."""
    whole, separator = len(header.columns) - 1, header.separator
    if (count := line.count(separator)) >= whole or following.count(separator) == whole:
        return False
    in_text = not set(header.columns[: count + 1]).isdisjoint(_FREE_TEXT)
    cells, at = line.split(separator), header.columns.index("jobid")
    return in_text and (at > count or bool(JOB_ID.fullmatch(cells[at])))


def read(content: Content, reading: Gatherer) -> None:
    if not (header := _header(content)):
        raise Refused(f"the file has no header with JobID; make it with {COMMAND}")
    if header.separator == " ":
        raise Refused(f"this is sacct's table for people, which cuts values short; use {COMMAND}")
    if lacking := [name for name in _NEEDED if name.lower() not in header.columns]:
        raise Refused(
            f"line {header.line}: sacct's header lacks {', '.join(lacking)}; use {COMMAND}"
        )
    places = {_FIELDS[name]: at for at, name in enumerate(header.columns) if name in _FIELDS}
    listing, width = Listing("sacct", reading), len(header.columns)
    for number, line in joined_lines(content, partial(_goes_on, header)):
        if number <= header.line or not line.strip(header.separator):
            continue
        cells = _fitted(_cells(line, header.separator), header)
        if len(cells) != width:
            reading.warn(f"line {number}: it has {len(cells)} fields, and the header {width}")
        elif not re.fullmatch("jobid(raw)?", cells[places["id"]].strip().lower()):
            listing.take(number, JobLine(**{key: cells[at].strip() for key, at in places.items()}))
    listing.finish()
