"""nccl-tests and rccl-tests: collectives among GPUs, in one node or across many."""

import re
from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_END = r"^# (?:Avg bus bandwidth ?: .*\n?(?:#\n)?(?:# Collective test concluded.*)?)"
_BEGIN = r"^# nThreads?:? \d"
_HEADER = r"^# (size count .{0,200}busbw.{0,200})"
_USUAL_COLUMNS = "size count type redop root" + " time algbw busbw #wrong" * 2
_RANK = r"^# Rank \d+ (?:Group (\d+) )?Pid \d+ on (\S+) device (\d+) \[[^\]\n]*\] ?(.*)"
_PROGRAM = r"(?<![a-z_])([a-z_]{4,24})_perf\b"
_AVERAGE = r"^# Avg bus bandwidth ?: <N>\s"
_WRONG = r"^# Out of bounds values ?: \d+ FAILED"
_CRASHED = r"Test (?:NCCL|CUDA|HIP) failure"
_LOG = r"(?<!\S)(\S{1,100}?):\d{1,9}:\d{1,9} \[\d+\] .*\n"
_METRICS = {
    "time": ("latency", "us"),
    "cputime": ("cpu_time", "us"),
    "algbw": ("bandwidth", "GB/s"),
    "busbw": ("bus_bandwidth", "GB/s"),
}
_Row = list[tuple[str, str]]


def read(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split_after(_END):
        launches = list(part.split(_BEGIN)) or [part]
        above = part.until(_BEGIN) if len(launches[0].text) < len(part.text) else Passage("")
        for launch in launches:
            if launch.find(rf"{_BEGIN}|{_HEADER}|{_AVERAGE}"):
                yield _run(launch, above)
            above = launch


def _run(launch: Passage, above: Passage) -> PrintedRun:
    run = PrintedRun("collectives", launch.line_of(rf"{_BEGIN}|{_RANK}|{_HEADER}|{_AVERAGE}"))
    devices = list(launch.each(_RANK))
    # Ranks are listed from 0. Without the first ones, the other nodes are not known.
    if devices and not devices[0][0].startswith("# Rank 0 "):
        devices, run.remote = [], True
    _place(run, devices)
    rows = list(_rows(launch, {device[2] for device in devices}))
    named = [match[1] for text in (above, launch) for match in text.each(_PROGRAM)]
    operation = named[-1] if named else _operation(rows, len(devices))
    run.tag(operation=operation and _spelled(operation))
    for row in rows:
        _add(run, row)
    sizes = launch.find(r"minBytes:? <I> maxBytes:? <I>")
    run.add(
        "mean_bus_bandwidth",
        launch.number(_AVERAGE),
        "GB/s",
        message_sizes=sizes and f"{sizes[1]}-{sizes[2]}",
    )
    run.failed_check = launch.quote(_WRONG) or run.failed_check
    run.failure = None if run.figures else launch.quote(_CRASHED)
    run.cut_off = not launch.find(_AVERAGE)
    return run


def _place(run: PrintedRun, devices: list[re.Match[str]]) -> None:
    hosts = list(dict.fromkeys(device[2] for device in devices))
    groups = len({device[1] for device in devices})
    run.unsized = not devices
    run.tag(ranks=len(devices) or None, nodes=len(hosts) or None)
    run.tag(groups=groups if groups > 1 else None)
    if len(hosts) == 1:
        run.resource = "gpu"
        run.ran_on(hosts[0], alone=True)
        run.note(gpu=devices[0][4] or None)
    elif hosts:
        run.node = ",".join(host.partition(".")[0] for host in hosts)


def _rows(launch: Passage, hosts: set[str]) -> Iterator[_Row]:
    """Each row's cells with their columns. The library's log can land in the middle of one."""
    table = next(launch.split(_HEADER), launch)
    columns = (table.word(_HEADER) or _USUAL_COLUMNS).split(" ")
    measured = max(at for at, column in enumerate(columns) if column == "busbw") + 2

    def without_log(log: re.Match[str]) -> str:
        glued = (log[1][:at] for at in range(len(log[1])) if log[1][at:] in hosts)
        return next(glued, "") + " "

    text = re.sub(_LOG, without_log, table.text)
    for line in Passage(text).each(r"^ *(\d+ \d+ [a-z].*)\n"):
        cells = line[1].split()
        if len(cells) >= min(measured, len(columns)):
            yield list(zip(columns, cells, strict=False))


def _add(run: PrintedRun, row: _Row) -> None:
    first = dict(reversed(row))
    tags = {
        "message_size": first["size"],
        "datatype": None if first.get("type") == "float" else first.get("type"),
        "reduction": None if first.get("redop") in ("sum", "none") else first.get("redop"),
    }
    seen: set[str] = set()
    for column, cell in row:
        if column == "#wrong" and number(cell):
            run.failed_check = f"{cell} values were wrong at {first['size']} bytes"
        if column in _METRICS and first["size"] != "0":
            metric, unit = _METRICS[column]
            run.add(metric, number(cell), unit, **tags, in_place="yes" if column in seen else None)
            seen.add(column)


def _operation(rows: list[_Row], ranks: int) -> str | None:
    """Older versions do not name it. Each operation has its own columns and bus factor."""
    if not rows:
        return None
    first, last = dict(reversed(rows[-1])), dict(rows[-1])
    rate, bus_rate = number(first.get("algbw")) or 0, number(first.get("busbw")) or 0
    reduces, rooted = first.get("redop", "none") != "none", first.get("root", "-1") != "-1"
    # The bus rate is (n-1)/n of the algorithm's where each rank keeps a share, and else no less.
    keeps_a_share = bus_rate < rate
    if not rate or ranks == 1:
        return None
    if rooted:
        return "reduce" if reduces else "gather-or-scatter" if keeps_a_share else "broadcast"
    if last.get("#wrong") == "N/A" != first.get("#wrong"):  # they cannot work in place
        return "alltoall" if keeps_a_share else "sendrecv"
    if reduces:
        return "reduce_scatter" if keeps_a_share else "all_reduce"
    return "all_gather"


def _spelled(operation: str) -> str:
    return operation.replace("all_", "all").replace("broadcast", "bcast").replace("_", "-")


PROGRAM = Program(
    "nccl",
    ("busbw", "# Avg bus bandwidth", "# nThread"),
    read,
    resource="network",
    shares_names=True,
)
