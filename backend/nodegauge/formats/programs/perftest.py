"""perftest: ib_write_bw, ib_send_lat and their siblings, as either end prints them."""

import re
from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_TITLE = r"^(RDMA_Write(?:_imm)?|RDMA_Read|Send|Atomic) ([\w -]{0,60}?)(?:BW|Latency) Test$"
_HEADER = r"^#bytes (?:#sl )?#iterations .*"
_COMMAND = r"\bib_(write|read|send|atomic)_(?:bw|lat)\b(.{0,300})"
_COLUMN = re.compile(r"#\w+|tps average|[A-Za-z9][\w .%]{0,30}\[[^\]]{1,10}\]")
_METRICS = {
    "BW average": "bandwidth",
    "BW peak": "peak_bandwidth",
    "MsgRate": "message_rate",
    "t_typical": "latency",  # the median
    "t_avg": "latency_mean",
    "t_min": "latency_min",
    "t_max": "latency_max",
    "99% percentile": "latency_p99",
}
_UNITS = {"MB/sec": "MiB/s", "Mpps": "Mop/s"}  # its MB is 2^20 bytes, and its Gb 10^9 bits
_ON_GPU = r"^(?:allocated GPU buffer|cuMemAlloc\(\)|Using ROCm Device|Picking device No)"


def read(output: Passage) -> Iterator[PrintedRun]:
    above = Passage("")
    for test in output.split_with_lead(_TITLE):
        tables = list(test.split(_HEADER))
        head = test.until(_HEADER)
        for table in tables:
            run = _described(head, above, test.line if test.find(_TITLE) else table.line)
            _read_table(table, run)
            if run.figures or table is tables[-1]:  # both ends may print to one terminal
                yield run
        if test.find(_TITLE) and not tables:
            run = _described(test, above, test.line)
            run.failure, run.cut_off = test.quote(r"^(?:Failed|Unable|Couldn't) "), True
            yield run
        above = tables[-1] if tables else test


def _described(head: Passage, above: Passage, line: int) -> PrintedRun:
    title = head.find(_TITLE)
    command = [None, *(above if title else head).each(_COMMAND)][-1]
    verb = title[1].lower().removeprefix("rdma_") if title else command and command[1]
    run = PrintedRun(f"perftest-{verb}".replace("_", "-") if verb else "perftest", line)
    connection, pairs = (
        head.word(r"^Connection type ?: (\w+)"),
        head.count(r"^Number of qps ?: <I>"),
    )
    run.tag(
        variant=title and "-".join(title[2].lower().replace("_", " ").split()),
        connection=None if connection == "RC" else connection,
        queue_pairs=None if pairs == 1 else pairs,
        buffers="device" if above.find(_ON_GPU) or head.find(_ON_GPU) else None,
        device=head.word(r"\bDevice ?: (\S+)"),
    )
    # A client's command ends in its server, which follows no option that takes a value.
    if server := command and re.search(r"(?<! -[dxi]) ([a-z][\w.-]*\d[\w.-]*)$", command[2]):
        run.talked_to(server[1])
    return run


def _read_table(table: Passage, run: PrintedRun) -> None:
    columns = _COLUMN.findall(table.text[:1000].partition("\n")[0])
    # A row's line ends only after the tear-down, whose complaints then stick to it.
    body = re.sub(r"(?m)^(\d[\d. ]{9,200}\.\d+)[A-Za-z ]{5}.*", r"\1", table.until(r"^-{20}").text)
    # Latencies of a millisecond and more fill their column and run into the next.
    body = re.sub(r"(\.\d\d)(?=\d{1,9}\.\d\d)", r"\1 ", body)
    rows = list(Passage(body).rows(len(columns)))
    for cells in rows:
        for column, cell in zip(columns, cells, strict=True):
            label, _, unit = column.removesuffix("]").partition("[")
            if label in _METRICS:
                run.add(
                    _METRICS[label], number(cell), _UNITS.get(unit, unit), message_size=cells[0]
                )
    run.failure = table.quote(r"^Completion with error")
    run.cut_off = not rows


PROGRAM = Program(
    "perftest",
    ("#iterations", " BW Test", "Dual-port"),
    read,
    resource="network",
    one_node=True,
)
