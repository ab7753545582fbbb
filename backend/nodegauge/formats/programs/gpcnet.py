"""GPCNeT's network_test and network_load_test. Bandwidths are per rank."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^Network(?:Load)? Tests v([\d.]+)"
_TITLE = r"^\| (Isolated \w+ Tests|Network Tests running with Congestion Tests)([^|\n]*)\|$"
_ROW = r"^\| ([^|(\n]+) \(<I> B\) \|(.*)\|$"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        loads = launch.find(r"^NetworkLoad|Congestion Tests")
        run = PrintedRun("congestion" if loads else "canary", launch.line)
        if size := launch.find(r"^Test with <I> MPI ranks \(<I> nodes\)"):
            run.tag(ranks=size[1], nodes=size[2])
        run.note(version=launch.word(_BANNER))
        for table in launch.split(_TITLE):
            _read_table(table, run)
        run.cut_off = not launch.find(r"X \|$" if loads else r"^\| Multiple Alltoall.*rank \|$")
        if run.figures or launch.find(_BANNER):
            yield run


def _read_table(table: Passage, run: PrintedRun) -> None:
    title = table.text.partition("\n")[0]
    load = "isolated" if "Isolated" in title else "loaded"
    header = [cell.strip() for cell in (table.word(r"^\| Name \|(.*)\|$") or "").split("|")]
    during = table.word(r"\A[^(\n]*\( ?([^()\n]{1,60}) Network Test\)")
    for row in table.each(_ROW):
        cells = [cell.strip() for cell in row[3].split("|")]
        metric, test = _named(row[1], cells[-1])
        tags: dict[str, object] = {"test": test, "message_size": row[2]}
        if cells[-1].endswith("X") and len(cells) == 2:
            for suffix, cell in zip(("", "_p99"), cells, strict=True):
                run.add(f"{metric}{suffix}_slowdown", number(cell[:-1]), "1", **tags)
        elif len(cells) == len(header):
            values = dict(zip(header, cells, strict=True))
            if run.benchmark == "congestion":
                tags["load"] = load
            if during and during != row[1]:  # a congestor's own rate, beside one of the tests
                tags["during"] = slug(during).replace("_", "-")
            for suffix, column in (("", "Avg"), ("_p99", "99%")):
                unit = cells[-1].removesuffix("/rank")
                run.add(metric + suffix, number(values.get(column)), unit, **tags)


def _named(label: str, last_cell: str) -> tuple[str, str]:
    test = slug(label.replace(" Lat", "").replace(" BW", "")).replace("_", "-")
    if "Allreduce" in label:
        return "allreduce_latency", test
    return "latency" if " Lat" in label or last_cell == "usec" else "bandwidth", test


PROGRAM = Program(
    "gpcnet", ("Isolated Network Tests", " Tests v1"), read, resource="network", shares_names=True
)
