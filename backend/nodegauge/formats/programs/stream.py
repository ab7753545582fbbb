"""McCalpin's STREAM in C and Fortran, with its MPI and GPU ports."""

import math
from collections.abc import Iterator

from nodegauge.formats.programs import hpcc
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_HEADER = r"^Function (?:Best )?Rate ?\(?([KMG]i?B/s)"
_ROW = r"^(Copy|Scale|Add|Triad|Assignment|Scaling|Summing|SAXPYing) ?: ?<N>(?: [\d*]|\n)"
_WHOLE_ROW = r"^(Copy|Scale|Add|Triad): <N> <N> <N> <N>$"
_SELECTED = r"^Device Selected \d+:"
_BANNER = r"^STREAM (?:[vV]ersion|Benchmark)"
_NVIDIA = r"^NVIDIA-STREAM \d"
_OLD_NAMES = {"Assignment": "copy", "Scaling": "scale", "Summing": "add", "SAXPYing": "triad"}
_START = (
    rf"{_BANNER}|^This system uses \d|^Double precision appears to have"
    r"|^Array size ?=|^Number of Threads (?:requested )?="
)


def read(output: Passage) -> Iterator[PrintedRun]:
    """Each table takes its settings from the text above it, and its verdict from the text below."""
    own = hpcc.outside(output)
    if not own.find(_HEADER) and own.find(_WHOLE_ROW):
        yield from _excerpts(own)
        return
    settings, unfinished = PrintedRun("stream"), None
    for part in own.split_with_lead(_HEADER):
        if unit := part.word(_HEADER):
            yield _run(part, settings, unit)
        # Copies that ran at once print their tables one after the other, below all the banners.
        if unfinished := next(part.split(_START), None):
            banners = list(part.split(_NVIDIA)) or [part, *part.split(_BANNER)]
            settings = _described(banners[-1])
    if unfinished:
        yield PrintedRun("stream", unfinished.line, cut_off=True)


def _excerpts(output: Passage) -> Iterator[PrintedRun]:
    """Only some rows were kept. A run starts where the first of them comes again."""
    settings = _described(output)
    for rows in output.split(rf"^{output.word(_WHOLE_ROW)}: <N> <N> <N> <N>$"):
        run = _run(rows, settings, "MB/s")
        run.cut_off = False
        yield run


def _run(table: Passage, settings: PrintedRun, unit: str) -> PrintedRun:
    run = PrintedRun("stream", table.line, node=settings.node, keys=dict(settings.keys))
    run.failed_check = table.quote(r"Failed Validation")
    for row in table.each(_ROW):
        run.add(_OLD_NAMES.get(row[1], row[1]), number(row[2]), unit)
    # Ports and early versions do not check their result; 5.10 does.
    checks = run.keys.get("context.version") == "5.10"
    run.cut_off = not table.find(r"^Solution Validates" if checks else r"^(?:Triad|SAXPYing) ?:")
    return run


def _described(banner: Passage) -> PrintedRun:
    run = PrintedRun("stream")
    elements = banner.count(r"^(?:Total Aggregate )?Array (?:size ?= ?|elements )<I>")
    width = banner.count(r"^(?:This system uses|Assuming) <I> bytes per") or 8
    # NVIDIA's port gives the elements, their width and a further factor.
    factors = (banner.word(r"^Array size \(\w+\)=(\d{1,12}(?:\*\d{1,3}){1,2}) ") or "0").split("*")
    array = elements * width if elements else math.prod(map(int, factors))
    single = width == 4 or banner.find(r"\(single precision\)|^Array size \(float\)")
    run.tag(
        threads=banner.count(r"^Number of Threads counted ?= ?<I>")
        or banner.count(r"^Number of Threads (?:requested )?(?:for each MPI rank )?= ?<I>"),
        ranks=banner.count(r"distributed across <I> MPI ranks|^Number of processors ?= ?<I>"),
        working_set=3 * array or None,
        precision="single" if single else None,
        accelerator=banner.word(rf"^Device name: (.{{1,100}})|{_SELECTED} \"(.{{1,100}})\""),
        device=banner.word(
            r"^STREAM Benchmark implementation in \w+ on device <I>|^Device Selected <I>"
        ),
    )
    run.ran_on(banner.word(r"^STREAM Benchmark implementation .* of ([\w.-]+)$"), alone=True)
    run.note(version=banner.word(r"^STREAM [vV]ersion \$Revision: ([\d.]+)"))
    return run


PROGRAM = Program(
    "stream",
    ("Function Best Rate", "Function Rate", "STREAM version", "Triad: ", "Copy: ", "Scale: "),
    read,
    resource="memory",
    shares_names=True,
    one_node=True,
)
