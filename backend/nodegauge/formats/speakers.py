"""Untangles job output: drops colours and time stamps, and sorts prefixed lines by who spoke."""

import bisect
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from nodegauge.formats.clock import printed_time

_CONTROL = re.compile(
    r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,400}\x07?|[()][A-Z0-9]|[=>\\])"
    r"|[\x00-\x08\x0e-\x1f]"
)
_STAMP = re.compile(
    r"^\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[-+]\d\d:?\d\d)?"
    r"|[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d? \d\d:\d\d:\d\d \d{4}(?=\]|\[|<std))"
    r"(?:\]:? ?|:? |$|(?=\[|<std))",
    re.MULTILINE,
)
_OPEN_MPI = (
    r"(?:\[[^\]\n,]{1,80},(\d{1,9})\])?(?:\[([\w.-]{1,64}):\d{1,9}\])?<std(?:out|err|diag)>: ?"
)
# Open MPI also tags the middle of a line that was written in pieces.
_INNER_TAG = re.compile(r"(?<=[^\n\]: ]) ?\[\d{1,9},\d{1,9}\]<stdout>:")
# What has a number and labels a run, a build or a part, but no node.
_LABELS = (
    "run|test|iter|iteration|step|trial|case|round|pass|rep|loop|phase|size|job|slurm|rank|task"
    "|avx|sse|sve|omp|np|ppn|gcc|icc|intel|cuda|rocm|mpi|ompi|fp|bf|tf|int|x86|zen|power|ver|v"
    "|ddr|hbm|snc|nps|numa|socket|threads?|cores?|mlx|nvme|ext|raid|ipv|iperf|stream|hpl|hpcg|fio"
    "|out|output|log|results?|config|batch|day|week|md|sha"
)
_PARTS = (
    r"(?:gpu|cpu|dev|device|l|ib|eth|sd[a-z])\d|[avhbp][12]00|gh200|mi\d{2,3}[ax]?|io500|[dh]2[dh]"
)
NODE_NAME = (
    rf"(?!(?:(?:{_LABELS})[_-]?\d*|{_PARTS})\b|[\w.-]{{0,80}}\d(?:ranks|threads))"
    r"[a-z][a-z-]{0,30}\d[a-z\d-]{0,30}"
    r"(?:\.(?!(?:txt|out|log|exe|err|dat|json|csv|sh)\b)[a-z][\w-]{0,62}){0,6}"
)
# grep over several files; -n adds the line's number.
_FILE = r"[\w./+=,-]{0,200}(?:[./][A-Za-z][\w-]{0,40}|\.\d{1,9})"
_PREFIX = re.compile(
    rf"(?:{_OPEN_MPI}"
    r"|(\d{1,9}):(?: |$)|\[(\d{1,9})\](?: |$)"  # srun -l, jsrun, flux; MPICH and Intel MPI
    r"|([A-Za-z][\w.-]{0,100}|\d{1,3}(?:\.\d{1,3}){3})(?: (\d{1,9}))?:(?: |$)"  # pdsh, clush; PALS
    r"|\[([A-Za-z][\w.-]{0,100})\]:?(?: |$)"
    rf"|({_FILE}|{NODE_NAME}):(?:\d{{1,9}}:)?(?!\d{{1,9}} ) ?)"
)
_IS_FILE = re.compile(r"/|\.(?:txt|out|log|yaml|dat|json|err|stdout|res|[oe]\d+|\d{4,})$")
# Prefixes of loggers and of scripts' own labels.
_NO_HOST = re.compile(
    r"(?i:^(?:std)?(?:out|err)$|^(?:info|debug|output|log)$|^(?:run|test|iter|step)[_-]?\d+$)"
    r"|^[A-Z][a-z]+$"
)
_BARE_HOST = re.compile(r"[A-Za-z][\w.-]{0,62}")
_PREFIX_LAYERS = 2  # pdsh around srun
# "Note: ..." has the shape of a pdsh prefix. A label without a digit must recur to be one.
_LINES_OF_A_PLAIN_NAME = 3


@dataclass(frozen=True, slots=True)
class Speaker:
    """The lines of one node or rank, or those without a prefix."""

    text: str
    lines: Sequence[int]  # of the file, for each line of the text
    node: str | None = None
    rank: str | None = None
    stamps: Sequence[tuple[int, str]] = ()  # that stood at the start of lines, by line of the file
    file: str | None = None  # that grep found these lines in

    def without_stamps(self) -> "Speaker":
        stamps, index, end = [], 0, 0
        for stamp in _STAMP.finditer(self.text):
            index, end = index + self.text.count("\n", end, stamp.start()), stamp.start()
            stamps.append((self.lines[index], stamp[1]))
        return replace(self, text=_STAMP.sub("", self.text), stamps=stamps) if stamps else self

    @property
    def node_of_file(self) -> str | None:
        """The one word in its file's path that can be a node's name."""
        words = re.split(r"[/_.]|(?<![\w-])(?:stream|hpl|hpcg|fio|out|results?)-", self.file or "")
        names = {word for word in words if re.fullmatch(rf"(?![oe]\d){NODE_NAME}", word)}
        return names.pop() if len(names) == 1 else None

    def time_at(self, line: int) -> datetime | None:
        index = bisect.bisect_right(self.stamps, line, key=lambda stamp: stamp[0])
        return printed_time(self.stamps[index - 1][1]) if index else None


def tidy(blocks: Iterable[str]) -> Speaker:
    """All of the output, as one speaker."""
    text, line, stamps = "", 1, list[tuple[int, str]]()
    for block in blocks:
        lines = [" ".join(one.split()) for one in _CONTROL.sub("", block).split("\n")]
        piece = Speaker("\n".join(lines), range(line, line + len(lines))).without_stamps()
        # In place, where joining pieces would need the memory twice.
        text += piece.text
        stamps += piece.stamps
        line += len(lines) - 1
    return Speaker(text, range(1, line + 1), stamps=stamps)


class _Lines:
    """Some lines of a text, without their prefixes: the index, start and end of each."""

    def __init__(self) -> None:
        self.index, self.start, self.end = array("i"), array("i"), array("i")

    def add(self, index: int, start: int, end: int) -> None:
        self.index.append(index)
        self.start.append(start)
        self.end.append(end)


def _lines_of(text: str) -> Iterator[tuple[int, int, int]]:
    start = 0
    for index in range(text.count("\n")):
        end = text.index("\n", start)
        yield index, start, end
        start = end + 1
    yield text.count("\n"), start, len(text)


def untangle(
    whole: Speaker, is_output: Callable[[str], bool], layers: int = _PREFIX_LAYERS
) -> list[Speaker]:
    """A speaker for each prefix whose lines are a benchmark's output, and one for the rest.

    "Copy: 92980.4" has the shape of a prefix too; only what stands behind it can tell.
    """
    text = _INNER_TAG.sub(_kept_space, whole.text) if "<stdout>:" in whole.text else whole.text
    labelled: dict[tuple[str | None, str | None], _Lines] = defaultdict(_Lines)
    for index, start, end in _lines_of(text):
        if prefix := _PREFIX.match(text, start, end):
            host = prefix[2] or prefix[5] or prefix[7] or prefix[8]
            rank = prefix[1] or prefix[3] or prefix[4] or prefix[6]
            labelled[host, rank].add(index, prefix.end(), end)
    last = text.count("\n")

    def spoken(own: _Lines, node: str | None, rank: str | None) -> Speaker:
        said = "\n".join(text[start:end] for start, end in zip(own.start, own.end, strict=True))
        said += "" if own.index and own.index[-1] == last else "\n"
        numbers = array("i", (whole.lines[index] for index in own.index))
        numbers.append(numbers[-1] if numbers else 1)  # for the empty rest after the last line
        return Speaker(said, numbers, node, rank, whole.stamps, whole.file).without_stamps()

    speakers: list[Speaker] = []
    taken = bytearray(last + 1)
    for (host, rank), own in labelled.items():
        is_plain = host and not re.search(r"\d", host) and not _IS_FILE.search(host)
        if is_plain and len(own.index) < _LINES_OF_A_PLAIN_NAME:
            continue
        file = host if host and _IS_FILE.search(host) else whole.file
        node = host if host and host != file and not _NO_HOST.search(host) else whole.node
        node = node or _own_name(text[own.start[0] : own.end[0]])
        speaker = replace(spoken(own, node, rank or whole.rank), file=file)
        inner = untangle(speaker, is_output, layers - 1) if layers > 1 else [speaker]
        if len(inner) > 1 or is_output(speaker.text):
            for index in own.index:
                taken[index] = True
            speakers += inner
    if not speakers:
        return [whole]
    rest = _Lines()
    for line in _lines_of(text):
        if not taken[line[0]]:
            rest.add(*line)
    return [*speakers, spoken(rest, whole.node, whole.rank)]


def _kept_space(tag: re.Match[str]) -> str:
    return " " if tag[0].startswith(" ") else ""


def _own_name(first_line: str) -> str | None:
    """`srun -l` gives only ranks, so scripts first run `hostname` on each."""
    return first_line if _BARE_HOST.fullmatch(first_line) and re.search(r"\d", first_line) else None
