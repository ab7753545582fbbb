"""mdtest: the mean rate of each metadata operation."""

import re
from collections.abc import Iterator

from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedNumber, PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r"^(?:-- started at .*\n{1,3})?mdtest-(\S+) was launched with <I> total task\(s\) on <I>"
_SUMMARY = r"^SUMMARY\b.*"
_TIMES = "SUMMARY time"
_ROW = r"^((?:File|Directory|Tree) [a-z ()]{1,30}?) ?:?((?: (?:[\d.]++|NA|-?nan|inf)){4,8})$"


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        banner = launch.find(_BANNER)
        shared = _described(launch)
        runs = []
        for step in launch.split_with_lead(r"^\d+ tasks, \d+ (?:files|directories)"):
            size = step.find(r"\A<I> tasks, <I> ")
            tables = list(step.split(_SUMMARY))
            # Times say what the rates say. With -Z they are all there is.
            rates = [table for table in tables if not table.text.startswith(_TIMES)]
            for table in rates or tables:
                run = PrintedRun("mdtest", table.line, time=shared.time, keys=dict(shared.keys))
                run.tag(ranks=size and size[1], items=size and size[2])
                run.failed_check = launch.quote(r"(?i)verifying the data .{0,40}errors")
                _read_table(table, run)
                runs.append(run)
        yield from (run for run in runs if run.figures or banner)
        if banner and not runs:
            shared.failure, shared.cut_off = launch.quote(r"FAILED in|^ERROR"), True
            yield shared


def _described(launch: Passage) -> PrintedRun:
    # Whatever the locale, it prints the month first.
    run = PrintedRun("mdtest", launch.line, time=launch.time(r"^-- started at (.{1,30}) --"))
    if banner := launch.find(_BANNER):
        run.tag(ranks=banner[2], nodes=banner[3])
        run.note(version=banner[1])
    if command := launch.word(r"^Command line used: (.*)"):
        options = re.sub("['\"]", "", command).split(" ")
        run.tag(directory="unique" if "-u" in options else "shared")
        run.tag(file_size=Passage(" ".join(options)).count(r" -w[ =]?<I>"))
    return run


def _read_table(table: Passage, run: PrintedRun) -> None:
    iterations = table.count(r"\(of <I> iterations")
    # Times are seconds for a whole phase, even where the title says ms/op.
    suffix, unit = ("_time", "s") if table.text.startswith(_TIMES) else ("", "1/s")
    # Some versions put per-rank columns before those per iteration.
    header = table.word(r"^Operation (.{1,200})") or "Max Min Mean Std"
    columns = re.findall(r"Max|Min|Mean|Std", header)
    for row in table.each(_ROW):
        cells = row[2].split()
        values = dict(zip(columns, cells, strict=True)) if len(cells) == len(columns) else {}
        mean = number(values.get("Mean"))
        deviation = number(cells[-1]) if columns[-1:] == ["Std"] else None
        if mean and mean > 0:  # 0.000 marks a phase that did not run
            spread = deviation / mean if deviation else None
            metric = slug(row[1]) + suffix
            run.figures.append(PrintedNumber(metric, mean, unit, {}, None, spread, iterations))
    run.cut_off = not table.find(r"^Tree removal|^-- finished")


PROGRAM = Program(
    "mdtest", ("mdtest-", "SUMMARY rate", _TIMES, "SUMMARY: (of"), read, resource="storage"
)
