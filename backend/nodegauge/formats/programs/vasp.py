"""VASP's OUTCAR: the elapsed time, and the mean time of an electronic and of an ionic step."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^vasp\.(\d\.\d+(?:\.\d+)?).*\n(?:\n?executed on .*)"
_ELAPSED = r"^Elapsed time \(sec\): (\d+\.\d{3})"
_STEPS = {"electronic_step_time": "LOOP", "ionic_step_time": r"LOOP\+"}


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        for at, part in enumerate(launch.split_after(_ELAPSED)):
            if part.find(_ELAPSED) or (not at and part.find(_BANNER)):
                yield _run(part)


def _run(launch: Passage) -> PrintedRun:
    run = PrintedRun("vasp", launch.line_of(rf"{_BANNER}|{_ELAPSED}"))
    run.time = launch.time(r"^executed on .{0,40}date (\d{4}\.\d\d\.\d\d \d\d:\d\d:\d\d)")
    run.tag(
        ranks=launch.count(r"^running (?:on )?<I> (?:mpi-ranks|total cores|nodes)"),
        threads=launch.count(r"^running .{0,30}with <I> threads/rank"),
        nodes=launch.count(r"threads/rank, on <I> nodes"),
        atoms=launch.count(r"NIONS = ?<I>"),
        bands=launch.count(r"number of bands NBANDS= ?<I>"),
        k_points=launch.count(r"NKPTS = ?<I>"),
        gpus=launch.count(r"^(?:OpenACC runtime|Offloading) initialized \.\.\. <I> GPU"),
    )
    run.note(version=launch.word(_BANNER))
    run.one_node = bool(launch.find(r"^serial version"))
    run.cut_off = not launch.find(_ELAPSED)
    if run.cut_off:
        return run
    steps = {
        metric: [number(row[1]) or 0 for row in launch.each(rf"^{loop}: .{{0,40}}time ?<N>$")]
        for metric, loop in _STEPS.items()
    }
    run.add("time", launch.number(_ELAPSED), "s", steps=len(steps["electronic_step_time"]) or None)
    for metric, times in steps.items():
        run.add(metric, sum(times) / max(len(times), 1), "s")
    return run


PROGRAM = Program("vasp", ("executed on ", "Elapsed time (sec):"), read, resource="application")
