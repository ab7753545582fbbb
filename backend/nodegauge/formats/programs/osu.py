"""The OSU micro-benchmarks: point-to-point, one-sided and collective, for MPI, UPC and SHMEM."""

import re
from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_TITLE = r"^# ?OSU (.{1,120})"
_HEADER = r"^(?:# ?)?(?=(?:Size|Operation|Avg Latency|Latency|Overall)\b).*(?:\(us\)|/s)"
_SWEEP = r"^# ?(?:Uni-directional Bandwidth \(MB/sec\)|Message Rate Profile)"
_OTHER_TABLE = r"^[A-Za-z].{0,80}(?:B/s|B/sec|\(ns)\)"  # of a program that ran next
_TWO_RANKS = ("pingpong", "unidirectional", "bidirectional")
_COLUMN = re.compile(
    r"Million ops/s|Messages/s|MB/s|Iterations|Validation|Errors|Transmit Size"
    r"|[A-Z][^()]{0,30}\([^()]{1,8}\)"
)
_COLLECTIVE = re.compile(
    r"(?:neighborhood_|neighbor_)?(?:all_?(?:gather|reduce|to_?all)[vw]?|reduce_scatter(?:_block)?"
    r"|barrier|broadcast|bcast|f?collect|exchange|gather(?:_all|v)?|reduce|scatterv?)(?![a-z])"
)
_ONE_SIDED = re.compile(r"get_accumulate|accumulate|fetch_and_op|compare_and_swap|atomic|put|get")
_SAYS_NOTHING = re.compile(
    r"\b(?:mpi|test|latency|bandwidth|one sided|personalized exchange|multiple|message rate|mem)\b"
)


def read(output: Passage) -> Iterator[PrintedRun]:
    for test in output.split(_TITLE):
        title = test.word(_TITLE) or ""
        tables = list(test.split(_HEADER))
        above = test.until(_HEADER)
        for table in tables:
            run = _named(title, test.line)
            _describe(run, above)
            _read_table(table.until(_OTHER_TABLE), run)
            yield run
            above = table
        if start := test.find(r"^nprocs: <I>, min: \d+ ms, max: \d+ ms, avg: <N> ms"):
            run = PrintedRun("mpi-init", test.line)
            run.add("time", number(start[2]), "ms", ranks=start[1])
            yield run
        elif test.find(_SWEEP):
            yield from _window_sweeps(test, title)
        elif not tables and "Hello" not in title:
            yield PrintedRun(_named(title, test.line).benchmark, test.line, cut_off=True)


def _named(title: str, line: int) -> PrintedRun:
    """Only the title names the test, and its wording varies by version."""
    version = re.search(r"(?:\bv|\(Version )(\d[\w.-]*)", title)
    words = slug(title[: version.start()] if version else title).replace("mem", "mem_")
    run = PrintedRun("pingpong", line)
    run.note(version=version and version[1])
    if found := _COLLECTIVE.search(words):
        run.benchmark, run.unsized = "collectives", True
        operation = found[0].replace("broadcast", "bcast").replace("all_to_all", "alltoall")
        run.tag(operation=operation.replace("_", "-"))
    elif found := _ONE_SIDED.search(words):
        run.benchmark = "rma-" + found[0].replace("_", "-")
    elif found := re.search(r"bi_?directional", words):
        run.benchmark = "bidirectional"
    elif "message_rate" in words:
        run.benchmark = "message-rate"
    elif found := re.search(r"multi(?=_latency)", words):
        run.benchmark, run.unsized = "multi-pair", True
    elif "bandwidth" in words:
        run.benchmark = "unidirectional"
    rest = words.replace(found[0], "", 1) if found else words
    # What is left tells the variants apart: upc, cuda, non-blocking, multi-threaded.
    run.tag(variant="-".join(_SAYS_NOTHING.sub("", rest.replace("_", " ")).split()))
    return run


def _describe(run: PrintedRun, notes: Passage) -> None:
    pairs = notes.count(r"^# ?\[ pairs: <I>")
    buffers = notes.find(r"^# ?(?:Send Buffer|Rank 0 Memory) on (\w+) \(\w+\) and [\w ]+ on (\w+)")
    datatype = notes.word(r"^# ?Datatype: MPI_(\w+)")
    run.tag(
        ranks=2 * pairs if pairs else 2 if run.benchmark in _TWO_RANKS else None,
        window=notes.count(r"\[ window size: <I>"),
        synchronization=notes.word(r"^# ?Synchronization: (\S+)"),
        buffers=buffers and f"{buffers[1]}-{buffers[2]}".lower(),
        # The defaults, which versions before 7 did not print.
        datatype=None if datatype in ("CHAR", "FLOAT", "INT", None) else str(datatype).lower(),
    )


def _metric(column: str) -> tuple[str, str] | None:
    label, _, unit = column.rstrip(")").partition("(")
    name = slug(label)
    rank = re.match(r"(min|max|p\d+)_", name)
    suffix = f"_{rank[1]}" if rank else ""
    if column in ("Messages/s", "Million ops/s"):
        return "message_rate", "1/s" if column == "Messages/s" else "Mop/s"
    if "MB/s" in column:
        return "bandwidth" + suffix, "MB/s"
    if name == "overall":
        return "latency", unit
    if "lat" in name:
        return "latency" + suffix, unit
    if name == "overlap":
        return "overlap_share", "%"
    return (f"{name}_time", unit) if unit else None


def _read_table(table: Passage, run: PrintedRun) -> None:
    header = table.text[:1000].partition("\n")[0].lstrip("# ")
    key = {"Size": "message_size", "Oper": "operation"}.get(header[:4])
    columns = _COLUMN.findall(re.sub(r"^(?:Size(?: ?\(\w+\))?|Operation)", "", header))
    metrics = [_metric(column) for column in columns]
    # A derived datatype sends only a part of each buffer.
    derived = "Transmit Size" in columns
    if key == "operation":
        rows = [row[0].split(" ") for row in table.each(r"^shmem_\w+ .*(?=\n)")]
    else:
        rows = list(table.sized_rows(len(columns) + 1) if key else table.rows(len(columns)))
    for cells in rows if key else rows[:1]:
        tags = {key: cells[0]} if key else {}
        part = (
            {"transmit_size": cells[len(tags) + columns.index("Transmit Size")]} if derived else {}
        )
        if "Fail" in cells:
            run.failed_check = f"its validation failed: {' '.join(cells)}"
        for metric, cell in zip(metrics, cells[len(tags) :], strict=False):
            if metric:
                run.add(metric[0], number(cell), metric[1], **tags, **part)
    run.failed_check = run.failed_check or table.quote(r"DATA VALIDATION ERROR")
    # There is no end marker: only a missing or half-written row shows a cut.
    half_row = table.find(r"^\d[\d. ]*\Z")
    run.cut_off = not rows or bool(half_row and half_row[0] != " ".join(rows[-1]))


def _window_sweeps(test: Passage, title: str) -> Iterator[PrintedRun]:
    """osu_mbw_mr -V prints a column for each window size: bandwidths, then message rates."""
    notes = test.until(_SWEEP)
    for table in test.split(_SWEEP):
        run = _named(title, table.line)
        _describe(run, notes)
        windows = (table.word(r"^#? ?(1 2(?: \d{1,9}){0,30})$") or "").split()
        metric, unit = (
            ("bandwidth", "MB/s") if "MB/sec" in table.text[:60] else ("message_rate", "1/s")
        )
        for size, *cells in table.sized_rows(len(windows) + 1):
            for window, cell in zip(windows, cells, strict=True):
                run.add(metric, number(cell), unit, message_size=size, window=window)
        yield run


PROGRAM = Program("osu", ("# OSU ", "#OSU "), read, resource="network", shares_names=True)
