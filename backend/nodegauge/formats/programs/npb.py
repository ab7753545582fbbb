"""The NAS Parallel Benchmarks: MPI, OpenMP, serial and multi-zone, and their C ports."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^NAS Parallel Benchmarks?\b.*"
_COMPLETED = r"^([A-Za-z][\w.-]{1,15}) Benchmark Completed"
_RANKS = r"^(?:Active processes|Total processes|Total number of processes) ?= ?<I>"
_THREADS = r"^(?:Total threads|Threads|Number of threads) ?= ?<I>"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        results = list(launch.split(_COMPLETED))
        for result in results:
            run = _result(result)
            if len(results) == 1:
                _add_timers(run, launch)
            yield run
        if not results and launch.find(_BANNER):
            name = launch.word(r"\A.*- ([A-Z]{2}(?:-MZ)?) ") or ""
            failure = launch.quote(r"^(?:ERROR|Error):|^Program received signal")
            yield PrintedRun(
                f"npb-{name.lower()}".rstrip("-"), launch.line, failure=failure, cut_off=True
            )


def _result(result: Passage) -> PrintedRun:
    run = PrintedRun(f"npb-{(result.word(_COMPLETED) or '').lower()}", result.line)
    verdict = result.word(r"(?i)^Verification ?= ?(SUCCESSFUL|UNSUCCESSFUL|NOT PERFORMED|FAILED)")
    if verdict is None:
        run.cut_off = True
        return run
    if verdict.upper() == "NOT PERFORMED":
        run.remarks.append(f"{run.benchmark} did not verify its result")
    elif verdict.upper() != "SUCCESSFUL":
        run.failed_check = f"Verification = {verdict}"
    ranks, threads = result.count(_RANKS), result.count(_THREADS)
    run.one_node = not ranks
    run.tag(
        ranks=ranks,
        # The multi-zone codes count the threads of all ranks.
        threads=f"{threads / ranks:g}" if threads and ranks else threads,
        **{"class": result.word(r"^(?:Class|class_npb) ?= ?(\w)")},
    )
    run.note(version=result.word(r"^(?:NPB )?Version ?= ?(\S+)"))
    run.add("time", result.number(r"^Time in seconds ?= ?<N>"), "s")
    # Not flops: EP counts random numbers, and IS counts keys.
    run.add("operation_rate", result.number(r"^Mop/s total ?= ?<N>"), "Mop/s")
    return run


def _add_timers(run: PrintedRun, launch: Passage) -> None:
    """The sections that a file named timer.flag turns on; for MPI, the mean over ranks."""
    for row in launch.each(
        r"^(?:timer \d+ ?\(([\w /-]{1,16})\) ?: \S+ \S+ <N>\n|([\w /-]{1,24}): ?<N> \( ?[\d.]+%\))"
    ):
        name = slug(row[1] or row[3])
        if run.figures and not name.startswith(("total", "benchm")):
            run.add(f"{name}_time", number(row[2] or row[4]), "s")


PROGRAM = Program(
    "npb", ("NAS Parallel Benchmark", " Benchmark Completed"), read, resource="application"
)
