"""BabelStream, called GPU-STREAM up to version 2, as text or with --csv."""

from collections.abc import Iterator
from dataclasses import replace

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^(?:BabelStream|GPU-STREAM)(?: Fortran)?$"
_HEADER = r"^Function,? ?(?:Max )?([KMGT]i?B)(?:ytes)?/s(?:ec)?,? ?Min|^function,num_times,.*"
_KERNEL = "(Copy|Mul|Add|Triad|Dot|Nstream)"
_FAILED = r"Validation failed|FAILED validation"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        above, tables = launch.until(_HEADER), list(launch.split(_HEADER))
        settings = _described(launch)
        for table in tables:
            run = replace(settings, line=table.line, keys=dict(settings.keys), figures=[])
            # The verdict goes to standard error, so beside a lone table it may stand anywhere.
            run.failed_check = (launch if len(tables) == 1 else above).quote(_FAILED)
            (_read_csv if table.text.startswith("function,") else _read_text)(table, run)
            above = table
            if run.figures or table is tables[-1]:
                yield run
        if not tables and launch.find(_BANNER):
            yield replace(settings, failed_check=launch.quote(_FAILED), cut_off=True)


def _described(launch: Passage) -> PrintedRun:
    run = PrintedRun("stream", launch.line)
    size = launch.find(r"^Total size: <N> ([KMG]i?B)")
    run.tag(
        implementation=launch.word(r"^Implementation: (.{1,100})"),
        precision="single" if launch.find(r"^Precision: (?:float|REAL32)") else None,
        working_set=size and size[1] + size[2],
        accelerator=launch.word(r"^Using \w+ device:? ([^(\n]{1,100})"),
    )
    run.note(version=launch.word(r"^Version: ([\w.]+)"))
    return run


def _read_text(table: Passage, run: PrintedRun) -> None:
    unit = f"{table.word(_HEADER)}/s"
    # Rates of a million MB/s and more fill their column and run into the next.
    for row in table.each(rf"^{_KERNEL},? ?(\d++\.\d{{3}}(?=\d\.\d)|[\d.e+]++(?=[ ,]+\d))"):
        run.add(_metric(row[1]), number(row[2]), unit)
    if alone := table.find(r"^Bandwidth \((Gi?B/s)\): <N>\n"):  # --triad-only
        run.add("triad", number(alone[2]), alone[1])
    run.cut_off = not table.find(r"^(?:Triad|Nstream|Bandwidth|Dot)\b.*\d")


def _read_csv(table: Passage, run: PrintedRun) -> None:
    prefix = table.word(r"(?i)^function,.*?[,_]([kmgt]i?)b(?:ytes)?_per_sec") or "m"
    for row in table.each(rf"^{_KERNEL},\d+,<I>,<I>,<N>,"):
        run.add(_metric(row[1]), number(row[4]), f"{prefix}B/s")
        run.tag(working_set=3 * int(row[2]) * int(row[3]))
        run.tag(precision="single" if row[3] == "4" else None)
    run.cut_off = not run.figures


def _metric(kernel: str) -> str:
    return "scale" if kernel == "Mul" else kernel


PROGRAM = Program(
    "babelstream",
    ("BabelStream", "GPU-STREAM", "/sec Min", "B/s Min", "function,num_times,"),
    read,
    resource="memory",
    shares_names=True,
    one_node=True,
)
