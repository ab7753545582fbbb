"""Cart3D's history.dat: flowCart's CPU time per process after its last cycle."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_COMMAND = r"^# ?cmd: .*"
_HEADER = r"^#(.{0,60}?) ?CPUtime/proc"


def read(output: Passage) -> Iterator[PrintedRun]:
    column = None
    for launch in output.split_with_lead(_COMMAND):
        # A restart appends rows, and need not name the columns again.
        if header := launch.find(_HEADER):
            column = len(header[1].split())
        if column is None:
            continue
        run = PrintedRun("cart3d", launch.line)
        run.tag(threads=launch.count(r"^# ?Number of subdomains used: <I>"))
        row = rf"^<N> (?:\S+ ){{{max(column - 1, 0)}}}<N> \d\.\d+[eE][-+]\d"
        last = next(reversed(list(launch.each(row))), None)
        if last:
            run.tag(cycles=last[1])
            run.add("cpu_time", number(last[2]), "s")  # cumulative; the file prints no unit
        planned = launch.count(r"^# ?cmd: .* -N <I>") or 0
        run.cut_off = not last or (number(last[1]) or 0) < planned
        yield run
    if column is None and output.find(r"Max and L1 Residual of density"):
        reason = "flowCart's standard output has no timing; send its history.dat"
        yield PrintedRun("cart3d", output.line, failure=reason)


PROGRAM = Program(
    "cart3d", ("CPUtime/proc", "Max and L1 Residual of"), read, resource="application"
)
