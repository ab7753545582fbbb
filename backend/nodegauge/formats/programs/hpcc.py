"""HPC Challenge: its summary, or the finished sections of a run that was killed before it."""

from collections.abc import Iterator
from datetime import UTC, datetime

from nodegauge.formats.run import PrintedNumber, PrintedRun
from nodegauge.formats.section import Passage, Program, number
from nodegauge.model.traits import Resource

_BANNER = r"^This is the DARPA/DOE HPC Challenge Benchmark"
_SECTION = r"^Begin of (\w+) section"
_KERNELS = ("Copy", "Scale", "Add", "Triad")

# The summary's key: our metric, its unit, and the section and line that also give it.
_FIGURES = {
    "HPL_Tflops": ("hpl_flops", "Tflop/s", "HPL", None),
    "HPL_time": ("hpl_time", "s", "HPL", None),
    "PTRANS_GBs": ("ptrans_bandwidth", "GB/s", "PTRANS", r"^WALL .* PASSED <N> "),
    "MPIFFT_Gflops": ("mpi_fft_flops", "Gflop/s", "MPIFFT", r"^Gflop/s: <N>"),
    **{
        f"{mode}{test}_Gflops": (
            f"{mode}_{test}_flops",
            "Gflop/s",
            mode + test,
            r"^(?:Average|Single \w+) Gflop/s <N>",
        )
        for mode in ("Star", "Single")
        for test in ("DGEMM", "FFT")
    },
    **{
        f"{mode}RandomAccess{kind}_GUPs": (
            f"{mode}_random_access{kind}_rate",
            "GUP/s",
            f"{mode}RandomAccess{kind}",
            r"^<N> Billion\(10\^9\) Updates per"
            if mode == "MPI"
            else r"^(?:Average|Single) GUP/s <N>",
        )
        for mode in ("MPI", "Star", "Single")
        for kind in ("", "_LCG")
    },
    **{
        f"{mode}STREAM_{kernel}": (
            f"{mode}_{kernel}",
            "GB/s",
            f"{mode}STREAM",
            rf"^(?:Average|Single STREAM) {kernel} GB/s <N>",
        )
        for mode in ("Star", "Single")
        for kernel in _KERNELS
    },
    **{
        f"{key}{quantity}_{suffix}": (f"{name}_{quantity}{end}", unit, "", None)
        for key, name, end in (
            ("AvgPingPong", "pingpong", ""),
            ("MinPingPong", "pingpong", "_min"),
            ("MaxPingPong", "pingpong", "_max"),
            ("NaturallyOrderedRing", "natural_ring", ""),
            ("RandomlyOrderedRing", "random_ring", ""),
        )
        for quantity, suffix, unit in (("Latency", "usec", "us"), ("Bandwidth", "GBytes", "GB/s"))
    },
}
_SECTION_FAILED = r"FAILED|\(failed\)|Failed Validation|^Node\(s\) with error [1-9]"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        summaries = list(launch.split_after(r"^End of Summary section"))
        whole = [part for part in summaries if part.find(r"^End of Summary section")]
        if not whole and launch.find(r"^HPL_Tflops=") and not launch.find(_SECTION):
            whole = [launch]  # the summary's lines alone
        for part in whole:
            yield _from_summary(part)
        if not whole and launch.find(_BANNER):
            yield _from_sections(launch)


def _add(run: PrintedRun, metric: str, value: float | None, unit: str) -> None:
    resource: Resource = "network"
    if metric.startswith(("hpl", "Star", "Single")):
        resource = "processor" if metric.startswith("hpl") or unit == "Gflop/s" else "memory"
    if value and value > 0:
        run.figures.append(PrintedNumber(metric, value, unit, resource=resource))


def _described(launch: Passage, ranks: int | None) -> PrintedRun:
    run = PrintedRun("hpcc", launch.line)
    if seconds := launch.count(r"^Current time \((\d{9,10})\)"):
        run.time = datetime.fromtimestamp(seconds, UTC)
    run.tag(ranks=ranks, matrix_size=launch.count(r"^HPL_N=<I>|^N : <I>"))
    run.note(version=launch.word(_BANNER + r" version ([\w.]+)"))
    run.ran_on(launch.word(r"^Hostname: '([\w.-]+)'"), alone=ranks == 1)
    return run


def _from_summary(launch: Passage) -> PrintedRun:
    run = _described(launch, launch.count(r"^CommWorldProcs=<I>"))
    if launch.find(r"^Success=0"):
        run.failed_check = "its summary says Success=0"
    run.tag(threads=launch.count(r"^omp_get_num_threads=<I>") or None)
    for line in launch.each(r"^(\w+)=<N>\n"):
        if line[1] in _FIGURES:
            metric, unit, _, _ = _FIGURES[line[1]]
            _add(run, metric, number(line[2]), unit)
    return run


def _from_sections(launch: Passage) -> PrintedRun:
    run = _described(launch, launch.count(r"^Running on <I> processors"))
    run.cut_off = True
    for section in launch.split(_SECTION):
        name = section.word(_SECTION)
        if not section.find(r"^End of \w+ section"):
            continue
        run.failed_check = run.failed_check or section.quote(_SECTION_FAILED)
        for metric, unit, home, pattern in _FIGURES.values():
            if home == name and pattern:
                _add(run, metric, section.number(pattern), unit)
        if name == "HPL":
            _add(run, "hpl_flops", section.number(r"^W\w+(?: \S+){5} <N>$"), "Gflop/s")
        for order, ring in (("naturally", "natural_ring"), ("randomly", "random_ring")):
            if row := section.find(rf"^On {order} ordered ring: latency= ?<N> msec, \w+= ?<N> MB"):
                _add(run, f"{ring}_latency", number(row[1]), "ms")
                _add(run, f"{ring}_bandwidth", number(row[2]), "MB/s")
    return run


def outside(output: Passage) -> Passage:
    """The output with HPC Challenge blanked, whose STREAM and HPL tables are not runs of those."""
    if "HPC Challenge" not in output.text and " section." not in output.text:
        return output
    kept = []
    for part in output.split_with_lead(rf"{_BANNER}|{_SECTION}"):
        inside = (
            part.until(r"^End of \w+ section").text if part.find(rf"{_BANNER}|{_SECTION}") else ""
        )
        kept.append("\n" * inside.count("\n") + part.text[len(inside) :])
    return Passage("".join(kept), output.line)


PROGRAM = Program("hpcc", ("HPC Challenge Benchmark", "HPL_Tflops="), read)
