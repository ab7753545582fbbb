"""BerkeleyGW's epsilon, sigma, kernel and absorption: wall times from the closing table."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^(?:BSE/)?(\w+) code, (\w+) version, run on (.*)"
_TABLE = r"^(?:Routine )?CPU (?:time )?[(\[]s[)\]] WALL (?:time )?[(\[]s[)\]].*"
_ROW = (
    r"^(?:- )?([A-Za-z].{0,60}?)??:? ?(?:\((min\.?|max\.?|root|PE 0)\))?"
    r"((?: -?\d++\.\d++){2,4})(?: \d+)?(?=\n)|^- (.{1,60}):$"
)


def read(output: Passage) -> Iterator[PrintedRun]:
    version = output.word(r"^BerkeleyGW (?:version |branch |trunk revision )([^\s,]+)")
    for launch in output.split_with_lead(_BANNER):
        banner = launch.find(_BANNER)
        run = PrintedRun(f"berkeleygw-{banner[1]}" if banner else "berkeleygw", launch.line)
        run.time = launch.time(r"\A.* run on (.*)") if banner else None
        run.tag(
            flavor=banner and banner[2].lower(),
            ranks=launch.count(r"^Running with <I> MPI task|^Running on <I> proc"),
            threads=launch.count(r"Number of threads per MPI task: <I>"),
            bands=launch.count(r"^- Total number of bands in the calculation: <I>"),
        )
        run.note(version=version)
        timers: dict[str, float | None] = {}
        for table in launch.split(_TABLE):
            for name, seconds in _wall_times(table):
                timers.setdefault(slug(name), seconds)
        # The total is the last row, so without it the table is cut.
        run.cut_off = "total" not in timers
        run.add("time", timers.pop("total", None), "s")
        for name, seconds in timers.items():
            run.add(f"{name}_time", seconds, "s")
        if banner or run.figures:
            yield run


def _wall_times(table: Passage) -> Iterator[tuple[str, float | None]]:
    """CPU time comes first. A routine has one to four lines, and the slowest rank counts."""
    name = ""
    has_maxima = table.find(r"\(min\.?\)")
    for row in table.each(_ROW):
        name = row[1] or row[4] or name
        if row[3] and (not has_maxima or (row[2] or "max").startswith("max")):
            yield name, number(row[3].rpartition(" ")[2])
            if name == "TOTAL":
                return


PROGRAM = Program(
    "berkeleygw",
    (" version, run on ", "CPU (s) WALL (s)", "WALL time (s)"),
    read,
    resource="application",
)
