"""High-Performance Linpack with its vendor builds, and Intel's shared-memory LINPACK."""

from collections.abc import Iterator

from nodegauge.formats.programs import hpcc
from nodegauge.formats.run import Run
from nodegauge.formats.section import Program, Section, number

_BANNER = r"^HPLinpack [\d.]+"
_ROW = r"^(?:HPL[_-]\w{2,3} )?(W\w{2,14}) <I> <I> <I> <I> <N> (\d\.\d+[eE][-+]\d\d|[\d.]++(?=\s))"
_VERDICT = r"\.\.\. ?(PASSED|FAILED)"
_SHARED_MEMORY = r"^Size LDA Align\. Time\(s\) GFlops"


def read(output: Section) -> Iterator[Run]:
    for launch in hpcc.outside(output).split_with_lead(_BANNER):
        version = launch.word(r"^HPLinpack ([\d.]+)")
        tests = list(launch.split(_ROW))
        for test in tests:
            run = _test(test)
            run.note(version=version)
            yield run
        if version and not tests:
            yield Run("hpl", launch.line, cut_off=True)
        elif version and not launch.find(r"^End of Tests|^Finished \d+ tests"):
            yield Run("hpl", launch.line, remarks=["hpl is cut off; its whole tests were kept"])
    for launch in output.split(_SHARED_MEMORY):
        yield from _shared_memory(launch.until(r"^Performance Summary"))


def _test(test: Section) -> Run:
    row = test.find(_ROW)
    assert row
    variant, size, block, rows, columns, seconds, rate = row.groups()
    run = Run("hpl", test.line, time=test.time(r"^HPL_pdgesv\(\) start time (.*)"))
    run.failure = test.quote(r"\.\.\. ?FAILED")
    if not test.find(_VERDICT):
        run.remarks.append("this test of hpl shows no residual check; its result is unverified")
    run.tag(matrix_size=size, panel_size=block, grid=f"{rows}x{columns}", variant=variant)
    run.tag(ranks=int(rows) * int(columns))
    run.add("flops", number(rate), "Gflop/s")
    run.add("time", number(seconds), "s")
    return run


def _shared_memory(table: Section) -> Iterator[Run]:
    for row in table.each(r"^<I> \d+ \d+ <N> <N> \S+ \S+(?: (\w+))?$"):
        run = Run("linpack", table.line, failure=row[0] if row[4] not in ("pass", None) else None)
        run.tag(matrix_size=row[1])
        run.add("flops", number(row[3]), "Gflop/s")
        run.add("time", number(row[2]), "s")
        yield run


PROGRAM = Program(
    "hpl", ("HPLinpack", "T/V N NB", "Ax-b||", "Size LDA Align."), read, resource="processor"
)
