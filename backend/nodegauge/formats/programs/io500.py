"""IO500's console or result_summary.txt: each phase and the scores."""

from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^IO500 version (\S+)"
_PHASE = (
    r"^\[(?:RESULT(?:-invalid)?| )\] (?:(?:BW|IOPS) phase \d+ )?([\w-]+) <N> (Gi?B/s|k(?i:iops)) : "
    r"time [\d.]+ seconds.*"
)
_SCORE = r"^\[SCORE(X?)(?: |-invalid)?\] Bandwidth <N> Gi?B/s : IOPS <N> k(?i:iops) : TOTAL <N>.*\n"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        # Before 2020 it had no banner.
        parts = [launch] if launch.find(_BANNER) else launch.split_after(_SCORE)
        yield from (_run(part) for part in parts if part.find(rf"{_BANNER}|{_PHASE}|{_SCORE}"))


def _run(launch: Passage) -> PrintedRun:
    run = PrintedRun("io500", launch.line_of(rf"{_BANNER}|{_PHASE}|{_SCORE}"), unsized=True)
    run.note(version=launch.word(_BANNER))
    invalid = []
    for row in launch.each(_PHASE):
        if "invalid" in row[0].lower():
            invalid.append(row[1])
        else:  # its GB was always 2^30 bytes
            run.add(slug(row[1]), number(row[2]), "GiB/s" if row[3][0] == "G" else "kop/s")
    for row in launch.each(_SCORE):
        name = "extended_score" if row[1] else "score"
        if invalid or "invalid" in row[0].lower():
            invalid.append(name)
        else:
            run.add(f"bandwidth_{name}", number(row[2]), "GiB/s")
            run.add(f"metadata_{name}", number(row[3]), "kop/s")
            run.add(name, number(row[4]), "1")
    if invalid:
        run.remarks.append(f"io500 marks these invalid, so they are left out: {', '.join(invalid)}")
    run.cut_off = not launch.find(_SCORE)
    return run


PROGRAM = Program("io500", ("IO500 version", "[RESULT", "[SCORE"), read, resource="storage")
