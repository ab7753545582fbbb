"""GROMACS's md.log, or what mdrun prints."""

import math
import re
from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^:-\) (?:GROMACS - .{0,20}mdrun|G R O M A C S)|^Log file opened on "
_SPEEDS = r"^Performance:((?: \d+\.\d+){2,6})\n"
_HOURS_A_DAY = 24


def read(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split_after(_SPEEDS):
        # A launch that was killed has no end of its own.
        launches = list(part.split(r"^:-\) GROMACS - .{0,20}mdrun"))
        for launch in launches if launches[1:] else [part]:
            speed = _speed(launch)
            if speed or launch.find(_BANNER):
                yield _run(launch, speed)


def _speed(launch: Passage) -> float | None:
    """Its columns change with the version, but ns/day and hour/ns are neighbours in all."""
    cells = [float(cell) for cell in (launch.word(_SPEEDS) or "").split()]
    units = re.findall(r"\(([^()]+)\)", launch.word(r"^(.{0,40}\(ns/day\).*)\nPerformance") or "")
    if len(units) == len(cells) and "ns/day" in units:
        return cells[units.index("ns/day")]
    # The line alone, as grep gives it.
    is_speed = cells and math.isclose(cells[0] * cells[1], _HOURS_A_DAY, rel_tol=0.02)
    return cells[0] if is_speed else None


def _run(launch: Passage, speed: float | None) -> PrintedRun:
    run = PrintedRun("gromacs", launch.line_of(rf"{_BANNER}|{_SPEEDS}"), cut_off=not speed)
    run.time = launch.time(r"^Started mdrun on (?:rank|node) 0 (.*)")
    nodes = launch.count(r"^Running on <I> nodes? with")
    # Its own threads stand in for MPI only inside one node.
    alone = nodes == 1 or bool(launch.find(r"^Using \d+ MPI thread"))
    run.ran_on(launch.word(r"^Hardware detected on host ([\w.-]+)|^Host: (\S+) pid"), alone=alone)
    run.tag(
        ranks=launch.count(r"^Using <I> MPI (?:process|thread)"),
        threads=launch.count(r"^Using <I> OpenMP thread"),
        nodes=1 if alone else nodes,
        gpus_per_node=launch.count(r"^(?:On host \S+ )?<I> GPUs? (?:auto-|user-)?selected"),
        atoms=launch.count(r"^There are: <I> Atoms"),
        precision="double"
        if launch.find(r"^Precision: double|\(double precision\) \(-:")
        else None,
    )
    run.note(
        version=launch.word(r"^GROMACS version: (?:VERSION )?(\S+)|mdrun, (?:version )?(\d\S*)")
    )
    run.add("simulation_speed", speed, "ns/day")
    if speed and (times := launch.find(r"^Time: \S+ <N> \S+\n")):
        steps = launch.count(r"^Statistics over <I> steps")
        planned = launch.count(r"^<I> steps, ")  # the log counts step 0 as well
        run.add("time", number(times[1]), "s", steps=steps - 1 if steps else planned)
    run.failure = None if speed else launch.word(r"^Fatal error:\n(.{1,160})")
    return run


PROGRAM = Program("gromacs", ("GROMACS - ", "Performance: "), read, resource="application")
