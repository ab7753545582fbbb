"""The EPCC OpenMP microbenchmarks: syncbench, schedbench, arraybench and taskbench."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import Keys, PrintedNumber, PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^Running OpenMP benchmark"
_OVERHEAD = r"^(.{1,80}?) overhead ?= ?<N> microseconds"
_SCHEDULES = ("static", "dynamic", "guided")


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        run = PrintedRun("openmp", launch.line)
        run.tag(threads=launch.count(rf"(?:^|{_BANNER} on )<I> thread\(s\)"))
        run.note(version=launch.word(_BANNER + r" version ([\d.]+)"))
        for row in launch.each(_OVERHEAD):
            # An overhead is a difference of two times, so noise can make it zero or negative.
            run.figures.append(
                PrintedNumber("overhead", number(row[2]) or 0.0, "us", _tags(row[1]))
            )
        last = list(launch.split(r"^Computing .* time"))[-1:]
        run.cut_off = not run.figures or any(not test.find(_OVERHEAD) for test in last)
        if run.figures or launch.find(_BANNER):
            yield run


def _tags(label: str) -> Keys:
    name, _, size = label.rpartition(" ")
    if not (name and size.isdigit()):
        name, size = label, ""
    name = slug(name).replace("_", "-")
    if name.startswith(_SCHEDULES):
        return {"schedule": name, "chunk": size}
    return {"construct": name, "chunk" if name == "taskloop" else "array_size": size}


PROGRAM = Program(
    "epcc",
    ("Running OpenMP benchmark", "microseconds +/-"),
    read,
    resource="processor",
    shares_names=True,
    one_node=True,
)
