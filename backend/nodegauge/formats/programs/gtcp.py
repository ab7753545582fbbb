"""GTC-P, the Princeton gyrokinetic toroidal code: the total time and its phases."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^Using npartdom <I>, ntoroidal <I>(?:, nthreads <I>)?"
_TOTAL = r"^(?:\d+ time steps\n{1,2})?Total time: ?<N> s"
# Only the first table has percentages; GPU builds repeat Charge and Push in later ones.
_PHASE = r"^([A-Z][\w ]{1,20}?):? <N> s \([\d. ]+\)|^(Setup|Poisson Init) <N> s"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        banner = launch.find(_BANNER)
        settings = PrintedRun("gtcp", launch.line, cut_off=True)
        settings.tag(
            ranks=banner and int(banner[1]) * int(banner[2]),
            threads=banner and banner[3],
            particles=launch.count(r"mi_total: <I>"),
            grid_points=launch.count(r"mgrid: <I>"),
            programming_mode="offload" if launch.find(r"Running on cuda device") else None,
        )
        totals = [part for part in launch.split(_TOTAL) if banner or part.find(r"^Charge ")]
        for part in totals:
            run = PrintedRun("gtcp", part.line, keys=dict(settings.keys))
            run.tag(steps=part.count(r"\A<I> time steps"))
            run.add("time", part.number(_TOTAL), "s")
            for row in part.each(_PHASE):
                run.add(f"{slug(row[1] or row[3])}_time", number(row[2] or row[4]), "s")
            yield run
        if banner and not totals:
            settings.failure = launch.quote(r"^Cuda error|: Assertion ")
            yield settings


PROGRAM = Program("gtcp", ("Using npartdom", "\nShift_t "), read, resource="application")
