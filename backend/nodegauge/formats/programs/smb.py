"""The Sandia message-rate benchmark, as text or with -o. Its rates are per process."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_PATTERNS = ("single direction", "pair-based", "pre-post", "all-start")
_SETTINGS = {
    "job size": "ranks",
    "npeers": "peers",
    "niters": "context.iterations",
    "nmsgs": "window",
    "nbytes": "message_size",
    "cache size": "cache_size",
    "ppn": "ranks_per_node",
}


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(r"^job size: \d"):
        run = PrintedRun(
            "message-rate", launch.line, failed_check=launch.quote(r"^Verification failed on rank")
        )
        run.keys = {key: launch.count(rf"^{label}: <I>") for label, key in _SETTINGS.items()}
        for row in launch.each(rf"^({'|'.join(_PATTERNS)}): (\d+\.\d\d)"):
            run.add("message_rate", number(row[2]), "1/s", pattern=row[1].replace(" ", "-"))
        run.cut_off = not launch.find(r"^all-start: \d+\.\d\d")
        if run.figures or launch.find(r"^npeers: "):
            yield run


def _machine_readable(output: Passage) -> Iterator[PrintedRun]:
    for line in output.split(r"^(?:\d{1,18} ){7}(?:\d+\.\d\d ){3}\d+\.\d\d$"):
        cells = line.text.partition("\n")[0].split(" ")
        run = PrintedRun(
            "message-rate", line.line, keys=dict(zip(_SETTINGS.values(), cells, strict=False))
        )
        for pattern, cell in zip(_PATTERNS, cells[7:], strict=True):
            run.add("message_rate", number(cell), "1/s", pattern=pattern.replace(" ", "-"))
        yield run


PROGRAM = Program(
    "smb",
    ("npeers: ", "pair-based: "),
    read,
    resource="network",
    shares_names=True,
    read_unmarked=_machine_readable,
)
