"""Nekbone: the rate and solve time of each problem size, and the mean rate over them."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program

_BANNER = r"^Number of processors: <I>"
_SIZE = r"^nelt ?= ?<I>,? np ?= ?<I>,? nx1 ?= ?<I>"
_FORTRAN = r"(\d*\.\d+E[-+]\d\d|\d+\.\d+(?=[,\s]))"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        threads = launch.until(_SIZE).count(
            r"(?i)^(?:Number of|Using) (?:OMP |OpenMP )?threads ?[:=] ?<I>"
        )
        whole = PrintedRun("nekbone", launch.line)
        whole.tag(ranks=launch.count(_BANNER), threads=threads)
        sizes = []
        for part in launch.split(_SIZE):
            size = part.find(_SIZE)
            assert size
            run = PrintedRun("nekbone", part.line)
            run.tag(elements_per_rank=size[1], ranks=size[2], points=size[3], threads=threads)
            # The plain "MFlops" on the same line is per rank.
            run.add("flops", part.number(rf"^Tot MFlops ?= ?{_FORTRAN}"), "Mflop/s")
            run.add("solve_time", part.number(rf"(?:Solve|,) Time ?= ?{_FORTRAN}"), "s")
            whole.tag(ranks=size[2])
            sizes.append(size[1])
            yield run
        whole.tag(elements_per_rank="-".join(dict.fromkeys(sizes[:1] + sizes[-1:])))
        whole.add("mean_flops", launch.number(rf"^Avg? MFlops ?= ?{_FORTRAN}"), "Mflop/s")
        whole.cut_off = not whole.figures and not launch.find(r"^Exitting")
        if sizes or whole.figures or launch.find(r"^ifmgrid"):
            yield whole


PROGRAM = Program(
    "nekbone", ("Tot MFlops", "Avg MFlops", "Av MFlops", "ifmgrid"), read, resource="application"
)
