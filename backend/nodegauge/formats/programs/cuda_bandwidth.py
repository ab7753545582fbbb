"""bandwidthTest of the CUDA samples, as text or with --csv."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^\[CUDA Bandwidth Test\]"
_TABLE = r"^(Host to Device|Device to Host|Device to Device) Bandwidth, <I> Device.*"
_CSV = (
    r"^bandwidthTest-(H2D|D2H|D2D)(?:-(\w+))?\S*, Bandwidth = <N> ([MG]B/s), Time = \S+ s, "
    r"Size = <I> [bB]ytes, NumDevsUsed = <I>"
)
_METRICS = {
    **dict.fromkeys(("Host to Device", "H2D"), "to_device"),
    **dict.fromkeys(("Device to Host", "D2H"), "from_device"),
    **dict.fromkeys(("Device to Device", "D2D"), "on_device"),
}
# Up to CUDA 10.0 it divides by 2^20 bytes, and counts 1,024 milliseconds to the second.
_OLD_MEGABYTE = 1_024_000
# The size that came with GB/s. The first such version kept the old heading.
_DECIMAL_SIZE = "32000000"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        run = PrintedRun("offload", launch.line_of(rf"{_BANNER}|{_TABLE}|{_CSV}"))
        devices = list(launch.until(_TABLE).each(r"^Device (\d+): (.{1,100})"))
        run.note(gpu=devices[0][2] if devices else None)
        # With --device=all it prints their sum.
        run.tag(device=devices[0][1] if len(devices) == 1 else None)
        for table in launch.split(_TABLE):
            title = table.find(_TABLE)
            unit = table.word(r"Bandwidth ?\(([MG]B/s)\)")
            memory = table.word(r"(?i)\b(pinned|pageable|paged) memory")
            body = next(table.split(r"^Transfer Size"), Passage("")).until(r"^[A-Za-z]")
            for row in body.each(r"^<I> (\d+\.\d+)$"):
                if title and unit:
                    _add(run, (title[1], memory, row[2], unit, row[1], title[2]))
        for row in launch.each(_CSV):
            _add(run, row.groups())
        run.failure = launch.quote(r"^Result = FAIL")
        run.cut_off = not run.figures or bool(launch.find(_BANNER) and not launch.find("^Result ="))
        if run.figures or launch.find(_BANNER):
            yield run


def _add(run: PrintedRun, cells: tuple[str | None, ...]) -> None:
    direction, memory, rate, unit, size, devices = cells
    metric = _METRICS[direction or ""]
    scale = _OLD_MEGABYTE if unit == "MB/s" and size != _DECIMAL_SIZE else 1e9
    pageable = metric != "on_device" and (memory or "").lower().startswith("page")
    run.add(
        metric,
        (number(rate) or 0) * scale,
        "B/s",
        transfer_size=size,
        host_memory="pageable" if pageable else None,
        devices=None if devices == "1" else devices,
    )


PROGRAM = Program(
    "cuda-bandwidth",
    ("[CUDA Bandwidth Test]", " Device(s)", "bandwidthTest-"),
    read,
    resource="gpu",
    shares_names=True,
    one_node=True,
)
