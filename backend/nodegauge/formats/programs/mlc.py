"""Intel's Memory Latency Checker: latency and bandwidth, by NUMA node and under load."""

import re
from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^Intel\(R\) Memory Latency Checker.{0,60}- v(\S+)"
_PART = r"^(?:Measuring |Remote Socket ).*"
_MIX = r"^(ALL Reads|\d:\d Reads-Writes|Stream-triad like) ?: <N>\n"
_IDLE = r"^Each iteration took .{1,60}\( ?<N> ns\)"
# These choose a test. Any other option changes what it measures.
_TESTS = re.compile(r"--(?:\w+_(?:matrix|bandwidth|latency))\b")


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        line = launch.line_of(rf"{_BANNER}|{_PART}|{_MIX}|{_IDLE}")
        latency, bandwidth = (
            PrintedRun("memory-latency", line),
            PrintedRun("memory-bandwidth", line),
        )
        latency.add("latency", launch.number(_IDLE), "ns")
        for part in launch.split_with_lead(_PART):
            _read_part(part, latency, bandwidth)
        options = _TESTS.sub("", launch.word(r"^Command line parameters: (.{1,200})") or "")
        runs = [run for run in (latency, bandwidth) if run.figures]
        for run in runs:
            run.tag(options=" ".join(options.split()))
            run.note(version=launch.word(_BANNER))
        yield from runs
        if not runs and launch.find(_BANNER):
            yield PrintedRun("mlc", line, cut_off=True)


def _read_part(part: Passage, latency: PrintedRun, bandwidth: PrintedRun) -> None:
    title = part.text[:200].partition("\n")[0]
    if "idle latencies" in title:
        pattern = "random" if "random" in title else None
        for cell, keys in _matrix(part):
            latency.add("latency", cell, "ns", pattern=pattern, **keys)
    elif "between nodes" in title:
        for cell, keys in _matrix(part):
            bandwidth.add("bandwidth", cell, "MB/s", **keys)
    elif "Loaded Latencies" in title:
        table = next(part.split(r"^={9}"), part).until(r"^[^\d\n]")
        for row in table.each(r"^(\d{5,9}) <N> <N>\n"):
            latency.add("loaded_latency", number(row[2]), "ns", delay=int(row[1]))
            bandwidth.add("loaded_bandwidth", number(row[3]), "MB/s", delay=int(row[1]))
    elif home := re.match(r"Remote Socket .* homed in (\w+)", title):
        for cell, keys in _matrix(part):
            writer, reader = keys.values()
            latency.add(
                "remote_hitm_latency", cell, "ns", home=home[1], between=f"{writer}-{reader}"
            )
    for row in part.each(r"^Local Socket L2->L2 (HITM?) latency <N>\n"):
        latency.add(f"local_{row[1]}_latency", number(row[2]), "ns")
    for row in part.each(_MIX):
        kind = "max" if "Maximum" in title else "peak"
        bandwidth.add(f"{kind}_bandwidth", number(row[2]), "MB/s", traffic=slug(row[1]))


def _matrix(part: Passage) -> Iterator[tuple[float | None, dict[str, str]]]:
    """Rows are where the threads ran, and columns where the memory lay."""
    header = r"(?i)^(?:writer )?(?:numa node|socket)((?: \d{1,4}){1,256})$"
    table = next(part.split(header), Passage("")).until(r"^[^\d\n]")
    columns = (table.word(header) or "").split()
    for row in table.each(r"^(\d{1,4})((?: (?:\d+\.\d+|-)){1,256})\n"):
        if len(cells := row[2].split()) == len(columns):
            for column, cell in zip(columns, cells, strict=True):
                yield number(cell), {"numa_node": row[1], "memory_node": column}


PROGRAM = Program(
    "mlc",
    (
        "Memory Latency Checker",
        "Measuring idle latencies",
        "MB/sec = 1,000,000",
        "ALL Reads :",
        " clocks ( ",
        "Stream-triad like:",
        "Measuring Loaded Latencies",
    ),
    read,
    resource="memory",
    shares_names=True,
    one_node=True,
)
