"""nvbandwidth, as text or JSON: copies between the host and each GPU, and between GPUs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from nodegauge.formats.documents import document
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^nvbandwidth Version: (\S+)"
_TEST = r"^Running (?:benchmark )?([a-z]\w{5,80})\.$"
_MATRIX = r"^(.{0,80}\((?:row|column)s?\).{0,80}\((?:GB/s|ns)\)):?$"
_SUM = r"^SUM (\w{0,60}_(?:ce|sm)\w{0,8}|device_local_copy) <N>\n"
_JSON = r'^\{\s{0,3}"nvbandwidth"'
_WRONG = r"Invalid value when checking the pattern"
_Rows = Iterable[tuple[str, list[tuple[str, str | None]]]]


def read(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split(_JSON):
        yield from _from_json(part)
    for launch in output.split_with_lead(_BANNER):
        settings = _described(launch)
        tests = [test for test in launch.split(_TEST) if test.find(rf"{_MATRIX}|{_WRONG}")]
        run = replace(settings, line=launch.line_of(rf"{_BANNER}|{_TEST}|{_SUM}"))
        for test in tests:
            for matrix in test.split(_MATRIX):
                _add(run, test.word(_TEST) or "", matrix.word(_MATRIX) or "", _rows(matrix))
        for total in () if tests else launch.each(_SUM):  # all that `| grep SUM` leaves
            run.add(f"{total[1]}_sum", number(total[2]), "ns" if "latency" in total[1] else "GB/s")
        run.failed_check = launch.quote(_WRONG)
        run.cut_off = not run.figures or bool(launch.find(r"^\d.*\Z"))
        if tests or run.figures or launch.find(_BANNER):
            yield run


def _described(launch: Passage) -> PrintedRun:
    run = PrintedRun("nvbandwidth")
    run.note(
        version=launch.word(_BANNER),
        gpu=launch.word(r"^Device \d+: (.{1,100}?)(?: \([\da-f:]+\))?$"),
        gpu_driver=launch.word(r"^Driver Version: (\S+)"),
    )
    hosts = [match[1] for match in launch.each(r"^Process \d+ \(([\w.-]+)\): device")]
    if len(set(hosts)) > 1:
        run.node, run.resource = ",".join(host.partition(".")[0] for host in hosts), "network"
        run.tag(nodes=len(set(hosts)))
    else:
        run.ran_on(hosts[0] if hosts else launch.word(r"^([\w.-]+)\nDevice 0: "), alone=True)
    return run


def _rows(matrix: Passage) -> _Rows:
    columns = (matrix.word(r"\A.*\n{1,2}(\d+(?: \d+)*)\n") or "").split()
    for row in matrix.until(r"^[^\d\n]").each(r"^(\d+)((?: (?:\d+\.\d+|N/A))+)\n"):
        if len(cells := row[2].split()) == len(columns):
            yield row[1], list(zip(columns, cells, strict=True))


def _add(run: PrintedRun, test: str, title: str, rows: _Rows) -> None:
    unit = "ns" if "(ns)" in title else "GB/s"
    among_gpus = len(re.findall(r"GPU\((?:row|column)", title)) == 2
    # A test in both directions prints each of them, and their total.
    if part := re.search(r"\b(Read\d|Write\d|Total) bandwidth", title):
        test += f"_{part[1]}"
    for row, cells in rows:
        for column, cell in cells:
            keys = {"device": row, "peer_device": column} if among_gpus else {"device": column}
            run.add(test, number(cell), unit, **keys)


def _from_json(part: Passage) -> Iterator[PrintedRun]:
    whole = document(part)
    run = PrintedRun("nvbandwidth", part.line, cut_off=whole is None)
    if whole:
        report = whole["nvbandwidth"]
        first = Passage(report["GPU Device list"][0].text or "")
        run.ran_on(first.word(r": \(([\w.-]+)\)$"), alone=True)
        run.note(version=report["version"].text, gpu_driver=report["Driver Version"].text)
        run.note(gpu=first.word(r"^\d+: ([^(]{1,100})"))
        for test in report["testcases"]:
            rows = [
                (str(row), [(str(column), cell.text) for column, cell in enumerate(cells)])
                for row, cells in enumerate(test["bandwidth_matrix"])
            ]
            _add(run, test["name"].text or "", test["bandwidth_description"].text or "", rows)
        run.failed_check = part.quote(_WRONG)
        run.failure = None if run.figures else report["error"].text or "no test gave a figure"
    yield run


PROGRAM = Program(
    "nvbandwidth", ("nvbandwidth", "(column", "_memcpy_"), read, resource="gpu", one_node=True
)
