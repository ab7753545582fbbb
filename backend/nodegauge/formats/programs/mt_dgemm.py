"""The ACES multithreaded DGEMM benchmark and its GPU ports."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program

_RATE = r"^(?i:GFLOP/s rate): <N> GF/s"
_SIZE = r"^Matrix size (?:input by command line:|defaulted to) <I>"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_SIZE):
        size = launch.count(_SIZE)
        for result in launch.split_after(_RATE):
            if rate := result.number(_RATE):
                run = PrintedRun("dgemm", result.line_of(_RATE))
                run.failed_check = result.quote(r"Solution check FAILED")
                repeats = result.count(r"^Repeat multiply (?:defaulted to )?<I>")
                run.tag(matrix_size=size)
                run.add("flops", rate, "Gflop/s")
                run.add("time", result.number(r"^Multiply time: <N> sec"), "s", repeats=repeats)
                yield run
        if size and not launch.find(_RATE):
            yield PrintedRun("dgemm", launch.line, cut_off=True)


PROGRAM = Program(
    "mt-dgemm",
    ("GFLOP/s rate:", "Matrix size input by", "Matrix size defaulted"),
    read,
    resource="processor",
    shares_names=True,
    one_node=True,
)
