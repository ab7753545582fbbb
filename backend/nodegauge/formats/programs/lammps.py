"""LAMMPS's log or screen output: a run for each `run` or `minimize` command."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^LAMMPS \((\d.{0,80})\)"
_LOOP = r"^Loop time of <N> on <I> procs(?: \(.{1,40}\))? for <I> steps with <I> atoms"
_STYLE = r"^pair_style ([\w/.]+)"
_TIMER = (
    r"^([A-Z]\w{1,9}) \| (?:\S+ )?\| <N> \|"  # min, mean and max over ranks
    r"|^([A-Z]\w{1,9}) time \(%\) = <N> \("  # before August 2015
)
_OLD_NAMES = {"outpt": "output", "kspce": "kspace"}


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        version, style = launch.word(_BANNER), None
        gpus = launch.count(r"^will use up to <I> GPU") or None
        runs = []
        for part in launch.split_with_lead(_LOOP):
            loop = part.find(_LOOP)
            if loop and int(loop[3]):  # `run 0` only evaluates forces
                run = _loop(part, number(loop[1]), int(loop[2]))
                run.tag(steps=loop[3], atoms=loop[4], pair_style=style, gpus_per_node=gpus)
                run.note(version=version)
                runs.append(run)
            style = next(reversed([match[1] for match in part.each(_STYLE)]), style)
            unfinished = part.find(r"^(?:Setting up|Per MPI rank memory|Memory usage per proc)")
        wall = launch.find(r"^Total wall time: <I>:(\d\d):(\d\d)")
        if runs and wall:
            runs[-1].add("total_time", int(wall[1]) * 3600 + int(wall[2]) * 60 + int(wall[3]), "s")
        yield from runs
        error = launch.quote(r"^ERROR(?: on proc \d+)?: ")
        if version and (error or (not wall and unfinished)):
            yield PrintedRun("lammps", launch.line, failure=error, cut_off=True)
        elif version and not runs:
            yield PrintedRun("lammps", launch.line, failure="it timed no step")


def _loop(part: Passage, seconds: float | None, procs: int) -> PrintedRun:
    run = PrintedRun("lammps", part.line)
    report = part.until(r"^Nlocal:")
    ranks = report.count(r"CPU use with <I> MPI tasks|\(<I> MPI x")
    threads = report.count(r" x <I> OpenMP")
    run.tag(ranks=ranks or procs, threads=threads or 1)
    run.add("time", seconds, "s")
    run.add("step_rate", report.number(r"^Performance:.* <N> timesteps/s"), "1/s")
    if rate := report.find(r"^Performance:.* <N> ([kMG]?)atom-step/s"):
        run.add("atom_step_rate", number(rate[1]), f"{rate[2]}op/s")
    if speed := report.find(r"^Performance: <N> (ns/day|tau/day)"):
        run.add("simulation_speed", number(speed[1]), speed[2])
    for row in report.until(r"^Thread timing").each(_TIMER):
        name = slug(row[1] or row[3])
        run.add(f"{_OLD_NAMES.get(name, name)}_time", number(row[2] or row[4]), "s")
    return run


PROGRAM = Program("lammps", ("LAMMPS (", "Loop time of "), read, resource="application")
