"""The MILC lattice QCD codes: each input set's time, and its kernels where timers are built in."""

from collections import defaultdict
from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^(?:(.{0,40}SU\(?3.{0,80})\n(?:.{0,100}\n){0,4}?)?MIMD version (\S+)"
_TOTAL = r"^Time = <N> seconds"
_KERNEL = r"^([A-Z][A-Z0-9_]{2,15})(?:\(\w{1,10}\))?: time = <N> .*?mflops = <N>(?=\s)"
_KERNELS = {
    "CONGRAD5": "cg",
    "FFTIME": "fermion_force",
    "GFTIME": "gauge_force",
    "LLTIME": "link",
    "FLTIME": "link",
}


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        banner = launch.find(_BANNER)
        if not banner and not launch.find(r"^RUNNING COMPLETED"):
            continue
        shared = PrintedRun("milc", launch.line, time=launch.time(r"^start: (.*)"))
        ranks = launch.count(r"^Machine = .* with <I> nodes")  # its "nodes" are ranks
        shared.tag(
            problem=banner and banner[1] and slug(banner[1]).replace("_", "-"),
            lattice="x".join(filter(None, (launch.word(rf"^n{axis} <I>") for axis in "xyzt"))),
            ranks=ranks,
            threads=launch.count(r"^\.\.\. and <I> threads per"),
        )
        shared.note(version=banner and banner[2])
        shared.ran_on(launch.word(r"^Host\(0\) = (\S+)"), alone=ranks == 1)
        finished = 0
        for part in launch.split_after(_TOTAL):
            if part.find(_TOTAL):
                finished += 1
                run = PrintedRun(
                    "milc", part.line, None, shared.node, shared.time, dict(shared.keys)
                )
                run.tag(input_set=finished)
                _add_figures(run, part)
                yield run
            elif not finished or part.find(_KERNEL):
                shared.cut_off = True
        shared.add("nersc_time", launch.number(r"^NERSC_TIME <N> sec"), "s")
        yield shared


def _add_figures(run: PrintedRun, part: Passage) -> None:
    run.add("time", part.number(_TOTAL), "s")
    seconds: dict[str, float] = defaultdict(float)
    work: dict[str, float] = defaultdict(float)
    for row in part.each(_KERNEL):
        name, time = _KERNELS.get(row[1], slug(row[1])), number(row[2]) or 0.0
        seconds[name] += time
        work[name] += time * (number(row[3]) or 0.0)
    for name, time in seconds.items():
        run.add(f"{name}_time", time, "s")
        run.add(f"{name}_flops_per_rank", time and work[name] / time, "Mflop/s")
    stages: dict[str, float] = defaultdict(float)
    for row in part.each(r"^Aggregate time to ([a-zA-Z /]{1,50}) <N>$"):
        stages[slug(row[1])] += number(row[2]) or 0.0
    for name, time in stages.items():
        run.add(f"{name}_time", time, "s")


PROGRAM = Program("milc", ("MIMD version", "RUNNING COMPLETED"), read, resource="application")
