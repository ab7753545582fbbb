"""The Intel MPI Benchmarks, once Pallas's: MPI-1, one-sided, non-blocking and I/O tables."""

import re
from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^# ?(?:Intel ?\(R\)|PALLAS) MPI Benchmarks?(?: Suite)? V?(\d[^,\n]{0,30})"
_TEST = r"^# ?Benchmarking ([\w-]+)"
_HEADER = r"^(?:Group )?#(?:bytes|repetitions|rep\.s) .*"
_WRONG = r"^\d+: Error .{0,80}size ?= ?\d|^Process \d+: Got invalid buffer"
_BENCHMARKS = {
    "pingpong": "pingpong",
    "pingping": "pingping",
    "uniband": "unidirectional",
    "biband": "bidirectional",
    "sendrecv": "ring",
    "exchange": "exchange",
    "unidir_put": "rma-put",
    "unidir_get": "rma-get",
}
_COLLECTIVE = re.compile(r"i?(?:all(?:gather|reduce|toall)|barrier|bcast|gather|reduce|scatter)")
_COLUMNS = {
    "t": "latency",
    "t_avg": "latency",
    "t_min": "latency_min",
    "t_max": "latency_max",
    "t_ovrl": "latency",
}
# The messages that a row's rate counts, in its time (the slowest rank's, where there are three).
_MESSAGES = {"pingpong": 1, "pingping": 1, "sendrecv": 2, "exchange": 4}


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        version = launch.word(_BANNER)
        megabyte = _megabyte(launch, version)
        time, kernel = launch.time(r"^# Date ?: (.*)"), launch.word(r"^# Release ?: (\S+)")
        runs = [run for test in launch.split(_TEST) for run in _tables(test, megabyte)]
        for run in runs:
            run.time = time
            run.note(version=version, kernel=kernel)
        ends_in_silence = not version or version[:2] == "2." or launch.find(r"\A.*, MT part")
        if not ends_in_silence and not launch.find(r"All processes entering MPI_Finalize"):
            runs = runs or [PrintedRun("imb", launch.line)]
            runs[-1].cut_off = True
        yield from runs


def _megabyte(launch: Passage, version: str | None) -> str:
    """The header is the same for 2^20 bytes (until early 2017) and 10^6. A large row tells."""
    for test in launch.split(_TEST):
        messages = _MESSAGES.get((test.word(_TEST) or "").lower())
        if not messages:
            continue
        for row in test.each(r"^<I> \d+ (?:<N>|\S+ <N> \S+) <N>\n"):
            micros, rate = float(number(row[2] or row[3]) or 0), number(row[4]) or 0
            if micros > 5 and rate > 5:
                size = messages * int(row[1]) / micros / rate
                if abs(size - 1) < 0.01 or abs(size - 1.048576) < 0.01:
                    return "MB/s" if size < 1.02 else "MiB/s"
    return "MiB/s" if version and re.fullmatch(r"[1-4]\..*|2017", version) else "MB/s"


def _tables(test: Passage, megabyte: str) -> Iterator[PrintedRun]:
    name = (test.word(_TEST) or "").lower()
    groups = test.find(r"^# ?\( ?<I> groups of <I> processes")
    ranks = int(groups[1]) * int(groups[2]) if groups else test.count(r"^# ?#processes ?= ?<I>")
    threads = test.count(r"^# #processes = \d+ \(threads: <I>")
    above = test.until(_HEADER)
    for table in test.split(_HEADER):
        run = _named(name.removeprefix("multi-").removesuffix("mt"), table.line)
        mode = above.word(r"^# ?MODE: (\S+)")
        run.tag(ranks=ranks, groups=groups and groups[1], mode=mode and mode.lower())
        run.tag(threads=threads)
        failed = _read_rows(table.until(r"^# All processes"), run, megabyte)
        above = table
        yield run
        if failed:
            yield PrintedRun(run.benchmark, run.line, keys=dict(run.keys), failed_check=failed)


def _named(name: str, line: int) -> PrintedRun:
    if _COLLECTIVE.match(name):
        return PrintedRun("collectives", line, keys={"operation": name.replace("_", "-")})
    return PrintedRun(_BENCHMARKS.get(name, name.replace("_", "-")), line)


def _metric(column: str, megabyte: str) -> tuple[str, str] | None:
    label, _, unit = column.rstrip("]").partition("[")
    if label in _COLUMNS:
        return _COLUMNS[label], unit or "usec"
    if unit:
        return "overlap_share" if unit == "%" else f"{slug(label).removeprefix('t_')}_time", unit
    if column in ("Mbytes/sec", "Mb/sec"):
        return "bandwidth", megabyte
    return ("message_rate", "1/s") if column == "Msg/sec" else None


def _read_rows(table: Passage, run: PrintedRun, megabyte: str) -> str | None:
    """Each size is checked by itself. The first that failed ends the table, and is the answer."""
    failed = table.quote(_WRONG)
    table = table.until(_WRONG)
    columns = table.text[:1000].partition("\n")[0].split(" ")
    rows = table.sized_rows(len(columns)) if columns[0] == "#bytes" else table.rows(len(columns))
    for cells in rows:
        row = dict(zip(columns, cells, strict=True))
        if None in map(number, cells):
            continue
        if number(row.get("defects")):
            return failed or f"its check found defects: {' '.join(cells)}"
        keys = {"message_size": row.get("#bytes"), "context.group": row.get("Group")}
        for column, cell in row.items():
            if metric := _metric(column, megabyte):
                run.add(metric[0], number(cell), metric[1], **keys)
        if columns[0] not in ("#bytes", "Group"):  # a barrier has one row
            break
    if skipped := table.find(r"^<I> (out-of-mem|time-out|int-overflow)"):
        run.remarks.append(f"this table has no result at {skipped[1]} bytes: {skipped[2]}")
    return failed


PROGRAM = Program(
    "imb", ("# Benchmarking ", "MPI Benchmark"), read, resource="network", shares_names=True
)
