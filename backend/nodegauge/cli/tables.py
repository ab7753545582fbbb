"""The files that a command names, as one table."""

import sys
from pathlib import Path

import polars as pl

from nodegauge.cli.folders import files_in, paths_under
from nodegauge.cli.showing import printable
from nodegauge.cli.survey import Survey
from nodegauge.formats.splits import split_warnings
from nodegauge.model.errors import Refused
from nodegauge.model.jobs_table import JOBS_SCHEMA, each_once

_UNREAD_NAMES = 3  # for each reason; `import --dry-run` lists them all


def read_table(named: list[Path], survey: Survey) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Measurements, jobs and warnings. A folder or archive may hold other files too."""
    tables: list[pl.DataFrame] = []
    warnings, jobs = [], []
    for top in named:
        before, reason = len(tables), "it holds no file"
        for file in (file for path in paths_under(top) for file in files_in(path, top)):
            try:
                data = file.read()
                parsed, _ = survey.parse(file, data, survey.hints_for(file, data), whole=True)
            except (OSError, Refused) as error:
                where = "" if file.name == str(top) else f"no file gave a result; {file.name}: "
                reason = where + survey.leave_out(file.name, error)
                continue
            tables.append(parsed.table)
            jobs += [parsed.jobs] if parsed.job_count else []
            warnings += [printable(f"{file.name}: {warning}") for warning in parsed.warnings]
        if len(tables) == before:
            raise Refused(printable(f"{top}: {reason}"))
    table = pl.concat(tables, rechunk=len(tables) > 1)
    if len(tables) > 1:  # each file may have a value of its own in a tag
        found = map(printable, split_warnings([table]))
        warnings += [new for new in found if not any(old.endswith(new) for old in warnings)]
    every_job = each_once(pl.concat([JOBS_SCHEMA.to_frame(), *jobs]))
    return table, every_job, warnings


def all_warnings(warnings: list[str], survey: Survey) -> list[str]:
    unread = (f"{name}: {reason}" for reason, names in survey.unread.items() for name in names)
    return [*warnings, *unread]


def tell_warnings(warnings: list[str], survey: Survey) -> None:
    sys.stdout.flush()
    notes = (*(f"warning: {one}" for one in warnings), *survey.unread_lines(_UNREAD_NAMES))
    for note in (*survey.column_lines(), *notes, *survey.gaps()):
        print(printable(note), file=sys.stderr)
