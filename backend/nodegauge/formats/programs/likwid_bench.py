"""likwid-bench: the bandwidth and flop rate of one of its assembly kernels."""

import re
from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program

_BANNER = r"^LIKWID MICRO BENCHMARK"


def read(output: Passage) -> Iterator[PrintedRun]:
    above = Passage("")
    for launch in output.split_with_lead(_BANNER):
        if launch.find(_BANNER):
            yield _run(launch, above)
        above = launch


def _run(launch: Passage, above: Passage) -> PrintedRun:
    run = PrintedRun("likwid-bench", launch.line)
    test, groups = launch.word(r"^Test: (\S+)"), launch.count(r"^Using <I> work groups")
    run.tag(
        test=test,
        threads=launch.count(r"^Using <I> threads"),
        groups=None if groups == 1 else groups,
        working_set=launch.count(r"^Size(?: \(Byte\))?: <I>"),
    )
    # It says where the arrays lie as it allocates them, above its banner.
    domains = {match[1] for match in above.each(r"^Allocate: .{0,60}\(Domain (\w+)\)")}
    if len(domains) == 1 and (socket := re.fullmatch(r"S(\d+)", domains.pop())):
        run.tag(socket=socket[1])
    if (test or "").startswith(("peakflops", "divide")):
        run.resource = "processor"
    run.add("bandwidth", launch.number(r"^MByte/s: <N>\n"), "MB/s")
    run.add("flops", launch.number(r"^MFlops/s: <N>\n"), "Mflop/s")
    run.cut_off = not launch.find(r"^MByte/s: .*\n")
    return run


PROGRAM = Program(
    "likwid-bench", ("LIKWID MICRO BENCHMARK",), read, resource="memory", one_node=True
)
