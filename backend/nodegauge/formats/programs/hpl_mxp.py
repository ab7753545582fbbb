"""NVIDIA's HPL-MxP, once HPL-AI. AMD's prints the table of HPL, and is read there."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program

_RATES = r"^GFLOPS = <N>, per GPU.*(?:\nLU GFLOPS = .*)?"
_SETTINGS = r"^N = <I>, NB = <I>, NPROW = <I>, NPCOL = <I>(?:, SLOPPY-TYPE = (\w+))?"
_BANNER = r"^HPL-MxP-NVIDIA (\S+)"


def read(output: Passage) -> Iterator[PrintedRun]:
    version = None
    for part in output.split_after(_RATES):
        version = part.word(_BANNER) or version
        run = PrintedRun("hpl-mxp", part.line_of(rf"{_SETTINGS}|{_RATES}"))
        run.note(version=version)
        run.add("flops", part.number(_RATES), "Gflop/s")
        run.add("factorization_flops", part.number(r"^LU GFLOPS = <N>,"), "Gflop/s")
        run.failed_check = part.quote(r"^\|\|Ax-b.*\.\.\. ?FAILED") if run.figures else None
        if settings := [None, *part.each(_SETTINGS)][-1]:
            size, block, rows, columns, precision = settings.groups()
            run.tag(matrix_size=size, panel_size=block, grid=f"{rows}x{columns}")
            run.tag(ranks=int(rows) * int(columns), sloppy_type=precision)
        run.unsized, run.cut_off = not settings, not run.figures
        if run.figures and not part.find(r"\.\.\. ?(?:PASSED|FAILED)"):
            run.remarks.append("this run of hpl-mxp shows no residual check; it is unverified")
        if run.figures or part.find(_BANNER):
            yield run


PROGRAM = Program("hpl-mxp", ("HPL-MxP-NVIDIA", ", per GPU = "), read, resource="gpu")
