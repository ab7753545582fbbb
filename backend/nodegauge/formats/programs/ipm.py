"""IPM's banner, versions 0.9 and 2: wall time, the share of MPI, and time by MPI call."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^#+ ?IPM ?v(\d[\w.]*)"
_REGION = r"^# ?region ?: ?'?([^'\n\[]*)"
_CALL = r"^# ?([A-Za-z]\w{2,40}) <N> \d[\d.e+]* \d"


def read(output: Passage) -> Iterator[PrintedRun]:
    for report in output.split(_BANNER):
        run = _described(report)
        # The slowest rank's. The table's own wallclock row starts with the sum over ranks.
        header = report.until(r"\[total\]")
        run.add("wall_time", header.number(r" wallclock ?: <N>(?=\s)"), "s")
        run.cut_off = not run.figures
        run.add("mpi_time_share", header.number(r"%comm ?: <N>(?=\s)"), "%")
        run.add("flops", header.number(r"gflop/sec ?: <N>(?=\s)"), "Gflop/s")
        run.add("memory", header.number(r"^# ?(?:mem \[GB\]|gbytes) ?: <N>(?=\s)"), "GiB")
        for part in report.split_with_lead(_REGION):
            region = (part.word(_REGION) or "").strip(" *") or None
            if region:
                mean = part.number(r"^# ?wallclock(?: :)? \S+ <N> ")
                run.add("region_time", mean, "s", region=region)
            seconds = part.until(r"^# ?%wall")  # below it, MPI has a share and a count too
            run.add("mpi_time", seconds.number(r"^# ?(?:MPI :|mpi) \S+ <N> "), "s", region=region)
            run.add("energy", part.number(r"^# ?energy \(j\) ?: <N> "), "J", region=region)
            for table in part.split(r"^# ?\[time\] "):  # summed over ranks
                for call in table.until(r"^##").each(_CALL):
                    run.add("call_time", number(call[2]), "s", call=call[1], region=region)
        yield run


def _described(report: Passage) -> PrintedRun:
    # Version 0.9 writes the start as 04/30/10/13:09:19.
    old = report.find(r"^# ?start ?: (\d\d/\d\d/\d\d)/(\d\d:\d\d:\d\d)")
    start = Passage(f"{old[1]} {old[2]}") if old else report
    run = PrintedRun(
        "ipm", report.line, time=start.time(r"(.+)" if old else r"^# ?start ?: (.{20,24}) h")
    )
    nodes = report.count(r"mpi_tasks ?: \d+ on <I> nodes")
    command = report.word(r"^# ?(?:command|code) ?: (\S+)") or ""
    run.tag(
        application=command.rpartition("/")[2],
        ranks=report.count(r"mpi_tasks ?: <I>"),
        nodes=nodes,
        threads=report.count(r"omp_thrds ?: <I>"),
    )
    run.note(version=report.word(_BANNER))
    run.ran_on(report.word(r" host ?: ([\w.-]+)"), alone=nodes == 1)
    return run


PROGRAM = Program("ipm", ("#IPMv", "# IPMv"), read, resource="application")
