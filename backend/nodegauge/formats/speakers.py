"""Untangles job output: drops colours and time stamps, and sorts prefixed lines by who spoke."""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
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
    text = "".join(
        "\n".join(" ".join(line.split()) for line in _CONTROL.sub("", block).split("\n"))
        for block in blocks
    )
    return Speaker(text, range(1, text.count("\n") + 2)).without_stamps()


def untangle(
    whole: Speaker, is_output: Callable[[str], bool], layers: int = _PREFIX_LAYERS
) -> list[Speaker]:
    """A speaker for each prefix whose lines are a benchmark's output, and one for the rest.

    "Copy: 92980.4" has the shape of a prefix too; only what stands behind it can tell.
    """
    text = _INNER_TAG.sub(_kept_space, whole.text) if "<stdout>:" in whole.text else whole.text
    lines = text.split("\n")
    labelled: dict[tuple[str | None, str | None], dict[int, int]] = defaultdict(dict)
    for index, line in enumerate(lines):
        if prefix := _PREFIX.match(line):
            host = prefix[2] or prefix[5] or prefix[7] or prefix[8]
            labelled[host, prefix[1] or prefix[3] or prefix[4] or prefix[6]][index] = prefix.end()

    def spoken(starts: dict[int, int], node: str | None, rank: str | None) -> Speaker:
        text = "\n".join(lines[index][start:] for index, start in starts.items())
        end = "" if len(lines) - 1 in starts else "\n"
        numbers = [whole.lines[index] for index in starts]
        numbers.append(numbers[-1] if numbers else 1)  # for the empty rest after the last line
        return Speaker(text + end, numbers, node, rank, whole.stamps, whole.file).without_stamps()

    speakers: list[Speaker] = []
    taken: set[int] = set()
    for (host, rank), starts in labelled.items():
        is_plain = host and not re.search(r"\d", host) and not _IS_FILE.search(host)
        if is_plain and len(starts) < _LINES_OF_A_PLAIN_NAME:
            continue
        file = host if host and _IS_FILE.search(host) else whole.file
        node = host if host and host != file and not _NO_HOST.search(host) else whole.node
        speaker = spoken(starts, node or _own_name(lines, starts), rank or whole.rank)
        speaker = replace(speaker, file=file)
        inner = untangle(speaker, is_output, layers - 1) if layers > 1 else [speaker]
        if len(inner) > 1 or is_output(speaker.text):
            taken.update(starts)
            speakers += inner
    if not taken:
        return [whole]
    rest = {index: 0 for index in range(len(lines)) if index not in taken}
    return [*speakers, spoken(rest, whole.node, whole.rank)]


def _kept_space(tag: re.Match[str]) -> str:
    return " " if tag[0].startswith(" ") else ""


def _own_name(lines: list[str], starts: dict[int, int]) -> str | None:
    """`srun -l` gives only ranks, so scripts first run `hostname` on each."""
    index, start = next(iter(starts.items()))
    name = lines[index][start:]
    return name if _BARE_HOST.fullmatch(name) and re.search(r"\d", name) else None
