"""lmbench: lat_mem_rd, bw_mem, and the memory and system-call parts of a whole results file."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_TITLES = {
    "Memory read bandwidth": "frd",
    "Memory partial read bandwidth": "rd",
    "Memory write bandwidth": "fwr",
    "Memory partial write bandwidth": "wr",
    "Memory partial read/write bandwidth": "rdwr",
    "Memory bzero bandwidth": "bzero",
    "libc bcopy unaligned": "bcopy",
    "libc bcopy aligned": "bcopy-aligned",
    "unrolled bcopy unaligned": "fcp",
    "unrolled partial bcopy unaligned": "cp",
}
_METRICS = {"rd": "read", "frd": "read", "wr": "write", "fwr": "write", "bzero": "write"}
_STRIDE = r'^"?stride=<I>'
_TITLE = rf'^"?({"|".join(_TITLES)})$'
_OPERATION = r"\b(rdwr|frd|fwr|fcp|rd|wr|cp|bzero|bcopy)\b"
_STREAM = r"^STREAM(2?) (\w+) bandwidth: <N> MB/sec"
_SYSTEM = (
    r"^((?:Simple|Process|Signal handler) .{1,20}|Pipe latency|Protection fault): <N> microseconds"
)
_MIB = 2**20


def read(output: Passage) -> Iterator[PrintedRun]:
    for results in output.split_with_lead(r"^\[lmbench[\d.]* results for"):
        copies = results.count(r"^\[SYNC_MAX: <I>\]")
        version = results.word(r"^\[LMBENCH VERSION: (\S+)\]")
        kernel = results.word(r"^\[RELEASE: (\S+)\]")
        host = results.word(r"^\[HOSTNAME: ([\w.-]+)\]")
        time = results.time(r"^\[([A-Z][a-z]{2} .{15,40})\]$")
        for run in (*_latencies(results), *_bandwidths(results), *_single_lines(results)):
            run.time = time
            run.tag(threads=copies, kernel=kernel)
            run.note(version=version)
            run.ran_on(host, alone=True)
            yield run


def _latencies(results: Passage) -> Iterator[PrintedRun]:
    for part in results.split_with_lead(r"^(?:Memory|Random) load latency$|^.*lat_mem_rd"):
        random = part.find(r"\A(?:Random load|.* -t\b)")
        for table in part.split(_STRIDE):
            run = PrintedRun("memory-latency", table.line, resource="memory")
            run.tag(stride=table.count(_STRIDE), pattern="random" if random else None)
            # The next table's title, or the empty line below this one, ends it.
            for size, latency in _pairs(table.until(r'^(?:"|\[|Memory |\n\n)')):
                run.add("latency", latency, "ns", working_set=_power_of_two_steps(size * _MIB))
            run.cut_off = not run.figures
            yield run


def _bandwidths(results: Passage) -> Iterator[PrintedRun]:
    for table in results.split(_TITLE):
        yield _bandwidth_run(table.until(r"^[^\d\n]|^$"), _TITLES[table.word(_TITLE) or ""])
    operation = None
    for call in results.split(r"^.*\bbw_mem\b"):
        operation = Passage(call.text.partition("\n")[0]).word(_OPERATION) or operation
        run = _bandwidth_run(call.until(rf'{_STRIDE}|^"|^.*\b(?:lat|bw)_[a-z]'), operation)
        run.tag(threads=call.count(r"\A.* -P ?<I>"))
        if run.figures:
            yield run


def _bandwidth_run(table: Passage, operation: str | None) -> PrintedRun:
    run = PrintedRun("memory-bandwidth", table.line, resource="memory")
    run.tag(operation=operation)
    metric = _METRICS.get(operation or "", "copy" if operation else "bandwidth")
    for size, rate in _pairs(table):
        # Here a megabyte is decimal; in lat_mem_rd it is binary.
        working_set = _power_of_two_steps(size * 1e6)
        run.add(
            "read_write" if operation == "rdwr" else metric, rate, "MB/s", working_set=working_set
        )
    return run


def _single_lines(results: Passage) -> Iterator[PrintedRun]:
    for line in results.split(_STREAM):
        if match := line.find(_STREAM):
            run = PrintedRun("stream", line.line, resource="memory")
            run.add(match[2], number(match[3]), "MB/s", variant="stream2" if match[1] else None)
            yield run
    for line in results.split(_SYSTEM):
        if match := line.find(_SYSTEM):
            run = PrintedRun("os-latency", line.line, resource="processor")
            run.add("latency", number(match[2]), "us", operation=slug(match[1]).replace("_", "-"))
            yield run


def _pairs(table: Passage) -> Iterator[tuple[float, float]]:
    for cells in table.rows(2):
        size, value = number(cells[0]), number(cells[1])
        if size and value and "." in cells[0] and 0 < size < 1e9:
            yield size, value


def _power_of_two_steps(size: float) -> int:
    """Undo the rounding of printed sizes: 0.00049 MiB is 512 bytes, and 67.11 MB is 64 MiB."""
    step = 1 << max(0, int(size).bit_length() - 6)
    nearest = round(size / step) * step
    return nearest if abs(nearest - size) <= max(8, size * 0.002) else round(size)


def _bare(output: Passage) -> Iterator[PrintedRun]:
    """bw_mem prints neither its name nor its operation."""
    run = _bandwidth_run(output, None)
    if run.figures:
        yield run


PROGRAM = Program(
    "lmbench",
    (
        "stride=",
        "bw_mem",
        "[lmbench",
        "Memory read bandwidth",
        "STREAM copy bandwidth",
        "Simple syscall: ",
    ),
    read,
    shares_names=True,
    one_node=True,
    read_unmarked=_bare,
)
