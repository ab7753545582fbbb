"""High-Performance Linpack with its vendor builds, and Intel's shared-memory LINPACK."""

import math
from collections.abc import Iterator

from nodegauge.formats.programs import hpcc
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^HPLinpack [\d.]+"
_ROW = r"^(?:HPL[_-]\w{2,3} )?(W\w{2,14}) <I> <I> <I> <I> <N> (\d\.\d+[eE][-+]\d\d|[\d.]++(?=\s))"
_VERDICT = r"(?:\.\.\.|^Residual Check:) ?(PASSED|FAILED)"
_FAILED = r"(?:\.\.\.|^Residual Check:) ?FAILED"
_SCORE = r"^Final Score: <N> GFLOPS"
_OTHER = r"HPL MxP Result|\| Step GFLOPS"  # a later run whose check reads the same
_UNVERIFIED = "this test of hpl shows no residual check; its result is unverified"
_SHARED_MEMORY = r"^Size LDA Align\. Time\(s\) GFlops"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in hpcc.outside(output).split_with_lead(_BANNER):
        version = launch.word(r"^HPLinpack ([\d.]+)")
        tests = list(launch.split(_ROW))
        for test in tests:
            run = _test(test.until(_OTHER))
            run.note(version=version)
            yield run
        if version and not tests and not launch.find(_SCORE):
            yield PrintedRun("hpl", launch.line, cut_off=True)
        elif tests and version and not launch.find(r"^End of Tests|^Finished \d+ tests"):
            yield PrintedRun(
                "hpl", launch.line, remarks=["hpl is cut off; its whole tests were kept"]
            )
        # Where the table is there too, it says more of the same run.
        rates = [number(row[7]) or 0 for row in launch.each(_ROW)]
        for end in launch.split(_SCORE):
            if not any(math.isclose(end.number(_SCORE) or 0, rate, rel_tol=1e-3) for rate in rates):
                yield _console(end.until(rf"{_ROW}|{_OTHER}"))
    for launch in output.split(_SHARED_MEMORY):
        yield from _shared_memory(launch.until(r"^Performance Summary"))


def _test(test: Passage) -> PrintedRun:
    row = test.find(_ROW)
    assert row
    variant, size, block, rows, columns, seconds, rate = row.groups()
    run = PrintedRun("hpl", test.line, time=test.time(r"^HPL(?:MXP)?_pdgesv\(\) start time (.*)"))
    run.failed_check = test.quote(_FAILED)
    if not test.find(_VERDICT):
        run.remarks.append(_UNVERIFIED)
    if test.find(r"^HPLMXP_pdgesv"):  # AMD's mixed-precision build prints the same table
        run.benchmark, run.resource = "hpl-mxp", "gpu"
    run.tag(matrix_size=size, panel_size=block, grid=f"{rows}x{columns}", variant=variant)
    run.tag(ranks=int(rows) * int(columns))
    run.add("flops", number(rate), "Gflop/s")
    run.add("time", number(seconds), "s")
    return run


def _console(end: Passage) -> PrintedRun:
    """rocHPL writes its table to a file, and only the score and its check to the console."""
    run = PrintedRun("hpl", end.line, failed_check=end.quote(_FAILED), unsized=True)
    if not end.find(_VERDICT):
        run.remarks.append(_UNVERIFIED)
    run.tag(variant="rochpl")
    run.add("flops", end.number(_SCORE), "Gflop/s")
    run.resource = "gpu"
    return run


def _shared_memory(table: Passage) -> Iterator[PrintedRun]:
    for row in table.each(r"^<I> \d+ \d+ <N> <N> \S+ \S+(?: (\w+))?$"):
        run = PrintedRun("linpack", table.line, one_node=True)
        run.failed_check = row[0] if row[4] not in ("pass", None) else None
        run.tag(matrix_size=row[1])
        run.add("flops", number(row[3]), "Gflop/s")
        run.add("time", number(row[2]), "s")
        yield run


PROGRAM = Program(
    "hpl",
    (
        "HPLinpack",
        "T/V N NB",
        "Ax-b||",
        "Size LDA Align.",
        "Final Score: ",
        "WR0",
        "WR1",
        "WC0",
        "WC1",
    ),
    read,
    resource="processor",
)
