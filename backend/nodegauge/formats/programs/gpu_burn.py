"""gpu-burn: each GPU's rate at the end, when it is hot, and whether it computed right."""

import math
import re
from collections.abc import Iterator

from nodegauge.formats.run import Keys, PrintedNumber, PrintedRun
from nodegauge.formats.section import Passage, Program

_END = r"^Tested \d+ GPUs:\n(?:\n?GPU \d+: (?:OK|FAULTY)\n?){0,64}"
_PROGRESS = r"proc'd: (.{1,4000}?) errors: (.{1,2000}?) temps: (.*)"
_STARTED = r"^Initialized device <I> with"
_BEGIN = r"^GPU 0: .{1,100} \(UUID"


def read(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split_after(_END):
        for launch in list(part.split(_BEGIN)) or [part]:
            if launch.find(rf"{_PROGRESS}|{_STARTED}|{_END}"):
                yield from _runs(launch)


def _runs(launch: Passage) -> Iterator[PrintedRun]:
    run = _described(launch)
    reports = [report for report in launch.each(_PROGRESS) if report.end() < len(launch.text)]
    faulty = {int(match[1]) for match in launch.each(r"^GPU <I>: FAULTY")}
    # The counts of errors start again with each summary.
    for report in reports:
        faulty |= {at for at, cell in enumerate(report[2].split(" - ")) if cell != "0"}
    rates = re.findall(r"\((\d+) Gflop/s\)", reports[-1][1]) if reports else []
    degrees = re.findall(r"(\d+) C|--", reports[-1][3].partition("power")[0]) if reports else []
    # With -i it burns one device, and calls it 0.
    alone = launch.count(_STARTED) if len(rates) == 1 else None
    for at, rate in enumerate(rates):
        heat = degrees[at] if len(degrees) == len(rates) and not alone else None
        keys: Keys = {"device": alone or at, "context.gpu_temperature": heat}
        # A GPU that hangs stays at 0, and is still called OK.
        if at not in faulty and (rate != "0" or launch.find(_END)):
            run.figures.append(PrintedNumber("flops", float(rate), "Gflop/s", keys))
    run.cut_off = not launch.find(_END)
    if run.figures or not faulty:
        run.failure = None if run.figures or run.cut_off else "this version prints no rate"
        yield run
    if faulty:
        failed = _described(launch)
        names = ", ".join(str(alone or at) for at in sorted(faulty))
        failed.failed_check = f"GPU {names} computed wrong results or died"
        yield failed


def _described(launch: Passage) -> PrintedRun:
    run = PrintedRun("gpu-burn", launch.line_of(rf"{_BEGIN}|{_STARTED}|{_PROGRESS}|{_END}"))
    run.time = launch.time(r"^Summary at: (.{1,60})\n")
    kind = launch.word(r"using (FLOATS|DOUBLES)")
    size = launch.count(r"^Results are <I> bytes each")
    run.tag(
        precision={"FLOATS": "single", "DOUBLES": "double"}.get(kind or ""),
        tensor_cores="yes" if launch.find(r"using Tensor Cores") else None,
        matrix_size=size and math.isqrt(size // (8 if kind == "DOUBLES" else 4)),
    )
    run.note(gpu=launch.word(r"^GPU \d+: (.{1,100}) \(UUID"))
    return run


PROGRAM = Program(
    "gpu-burn", ("proc'd: ", "Initialized device ", " GPUs:\n"), read, resource="gpu", one_node=True
)
