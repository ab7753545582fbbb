"""HPCG's report, as YAML or `Section::key=value`, and the console summary of the GPU builds."""

import math
import re
from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_RATING = r"result is VALID with a GFLOP/s rating of ?[=:]? ?<N>"
_INVALID = r"result is ?[=:]? ?INVALID"
_CONSOLE = r"^[fF]inal ?= ?<N> (?:GF|GFlop/s) \("
_END = rf"{_RATING}|{_INVALID}|{_CONSOLE}"
_GRID = r"^<I>x<I>x<I> {}|^{} domain: <I> x <I> x <I>"
_BEGUN = r"^HPCG-Benchmark|^version=HPCG|Distributed Processes ?[=:]"
_PARTS = "(DDOT|WAXPBY|SpMV|MG|SymGS|[tT]otal)"


def read(output: Passage) -> Iterator[PrintedRun]:
    runs: list[PrintedRun] = []
    on_console = False
    for part in output.split_after(rf"(?:{_END}).*\n?"):
        if part.find(_CONSOLE):
            runs.append(_console(part))
            on_console = True
        elif part.find(_END):
            run = _report(part)
            # The console's figures, or a rating that is printed twice, give way to the report.
            if runs and (on_console or _same_rating(runs[-1], run, part)):
                earlier = runs.pop()
                run = earlier if len(run.figures) == 1 and not on_console else run
            runs.append(run)
            on_console = False
        elif part.find(_BEGUN):
            runs.append(PrintedRun("hpcg", part.line_of(_BEGUN), cut_off=True))
    if not runs and output.find(r"^(?:Call \[\d+\] (?:Scaled|Number)|WARNING: PERFORMING UNPRE)"):
        reason = "this is its iteration log; the result is in the file HPCG-Benchmark*.txt or .yaml"
        runs.append(PrintedRun("hpcg", output.line, failure=reason))
    yield from runs


def _same_rating(first: PrintedRun, second: PrintedRun, between: Passage) -> bool:
    if between.find(_BEGUN) and first.keys.get("ranks"):
        return False
    if not first.figures or not second.figures or min(len(first.figures), len(second.figures)) > 1:
        return False
    return abs(first.figures[0].value / second.figures[0].value - 1) < 1e-4


def _report(part: Passage) -> PrintedRun:
    run = PrintedRun("hpcg", part.line_of(_END), failed_check=part.quote(_INVALID))
    rating = part.word(_RATING) or ""
    # Where the file ends in the rating, only all six of its digits show that it is whole.
    if not part.text.endswith(rating) or len(rating) > 6:
        run.add("flops", number(rating), "Gflop/s")
    run.cut_off = not run.figures
    # The same labels stand under several headings, as seconds, as counts and as rates.
    for block in part.split(
        r"^(?:Benchmark Time|Floating Point Operations|GB/s|GFLOP/s) Summary[=:]$"
    ):
        rows = re.sub(r"(?m)^[^:\n]*::", "", block.until(r"^User Optim|^DDOT Timing").text)
        figures = Passage(rows)
        if block.text.startswith("GFLOP/s"):
            for row in figures.each(rf"^Raw {_PARTS} ?[=:] ?<N>$"):
                run.add(f"{row[1]}_flops", number(row[2]), "Gflop/s")
        elif block.text.startswith("GB/s"):
            run.add("bandwidth", figures.number(r"^Raw Total B/W ?[=:] ?<N>$"), "GB/s")
        elif block.text.startswith("Benchmark"):
            run.add("time", figures.number(r"^Total ?[=:] ?<N>$"), "s")
    run.tag(
        ranks=part.count(r"Distributed Processes ?[=:] ?<I>"),
        threads=part.count(r"Threads per processes ?[=:] ?<I>"),
        local_grid=_local_grid(part),
    )
    run.note(
        version=part.word(r"^(?:HPCG-Benchmark )?version ?[=:] ?(?:HPCG-Benchmark_)?(\d[\w.]*)")
    )
    return run


def _local_grid(part: Passage) -> str | None:
    """NVIDIA's report lacks the third size. Its console has it, and so has the global grid."""
    sizes = [part.count(rf"(?:^|Local Domain Dimensions::)n{axis} ?[=:] ?<I>") for axis in "xyz"]
    if not all(sizes) and (shown := part.find(r"^\| Local Domain: <I>x<I>x<I>")):
        return "x".join(shown.groups())
    layers = part.count(r"npz ?[=:] ?<I>")
    if not sizes[2] and layers and (whole := part.count(r"Global nz ?[=:] ?<I>")):
        sizes[2] = whole // layers
    return "x".join(str(size) for size in sizes if size)


def _console(part: Passage) -> PrintedRun:
    run = PrintedRun("hpcg", part.line_of(_END))
    run.add("flops", part.number(_CONSOLE), "Gflop/s")
    for row in part.each(rf"^{_PARTS} ?= ?<N> (?:GF|GFlop/s) \("):
        run.add(f"{row[1]}_flops", number(row[2]), "Gflop/s")
    if grid := part.find(_GRID.format("process grid", "Process")):
        run.tag(ranks=math.prod(map(int, re.findall(r"\d+", grid[0]))))
    if grid := part.find(_GRID.format("local domain", "Local")):
        run.tag(local_grid="x".join(re.findall(r"\d+", grid[0])))
    return run


PROGRAM = Program(
    "hpcg",
    ("HPCG", "GF_per", "GFlop/s per process", "] Scaled Residual ["),
    read,
    resource="memory",
)
