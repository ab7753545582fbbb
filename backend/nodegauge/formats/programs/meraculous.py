"""HipMer, the parallel Meraculous assembler: the time of the pipeline and of each stage."""

from collections import defaultdict
from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^# Starting '\S*run_hipmer.*"
_STAGE = r"^Overall time for (\S{1,60}) is <N> s"
_TOTAL = r"^# Finished at .{1,60}? in <I> s|^# Total <I> walltime-sec"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        run = PrintedRun("meraculous", launch.line, failure=launch.quote(r"^Could not execute "))
        run.time = launch.time(r"^# Starting '[^'\n]*'(?: \([^()\n]*\))? at (.{1,60}?) in /")
        run.tag(
            ranks=launch.count(r"^# Executing on a total of <I> threads"),  # UPC threads
            nodes=launch.count(r"^# Using <I> nodes"),
        )
        run.add("time", launch.number(_TOTAL), "s")
        run.cut_off = not run.figures and bool(launch.find(_BANNER))
        # A stage runs once for each library or round. Its own time leaves out the job launch.
        stages: dict[str, float] = defaultdict(float)
        for row in launch.each(_STAGE):
            stages[slug(row[1])] += number(row[2]) or 0.0
        for name, seconds in stages.items():
            run.add(f"{name}_time", seconds, "s")
        if stages or launch.find(_BANNER):
            yield run


PROGRAM = Program("meraculous", ("Overall time for ", "run_hipmer"), read, resource="application")
