"""`nodegauge analyze`: the findings and verdicts in some files, with no server."""

import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from nodegauge.cli.policy import Occasions, SmallestLoss, Spacing, policy_of
from nodegauge.cli.reading import (
    Benchmark,
    Columns,
    FileTimes,
    Format,
    Machine,
    PathTags,
    Recipes,
    Tags,
    given,
)
from nodegauge.cli.showing import printable, show_findings, show_verdicts
from nodegauge.model.errors import quoted
from nodegauge.model.plurals import counted

app = typer.Typer()


def _unused_jobs(owners: list[str | None], measured: list[str]) -> list[str]:
    from nodegauge.model.measurement import UNNAMED_MACHINE

    unnamed = measured[0] if len(measured) == 1 else UNNAMED_MACHINE
    return [
        printable(
            f"{counted(count, 'job')} of the machine {quoted(name)} left out, since no result is "
            "of it; give results too, or name their machine with --machine"
        )
        for name, count in Counter(owner or unnamed for owner in owners).items()
        if name not in measured
    ]


@app.command()
def analyze(
    files: Annotated[
        list[Path], typer.Argument(help="Outputs, tables, archives or folders of them.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    path_tags: PathTags = None,
    file_times: FileTimes = False,
    format_: Format = None,
    machine: Machine = None,
    tag: Tags = None,
    benchmark: Benchmark = None,
    column: Columns = None,
    recipes: Recipes = None,
    smallest_loss: SmallestLoss = None,
    occasions: Occasions = None,
    spacing: Spacing = None,
) -> None:
    """Find slow nodes, changes and contention in files, as the server would. Nothing is stored."""
    import pydantic_core

    from nodegauge.analysis.analyze import analyze as analyze_table
    from nodegauge.cli.path_patterns import PathPatterns
    from nodegauge.cli.survey import Survey
    from nodegauge.cli.tables import all_warnings, read_table, tell_warnings

    policy = policy_of(smallest_loss, occasions, spacing)
    hints, known = given(format_, machine, tag, recipes, benchmark, column)
    survey = Survey(hints, PathPatterns(path_tags or []), file_times, known)
    table, jobs, warnings = read_table(files, survey)
    analyses = analyze_table(table, policy, datetime.now(UTC), jobs)
    warnings += _unused_jobs(jobs["machine"].to_list(), [a.assessment.machine for a in analyses])
    if as_json:
        answer = {
            "findings": [finding for one in analyses for finding in one.findings],
            "verdicts": [verdict for one in analyses for verdict in one.verdicts],
            "assessments": [one.assessment for one in analyses],
            "warnings": all_warnings(warnings, survey),
        }
        sys.stdout.buffer.write(pydantic_core.to_json(answer, indent=1) + b"\n")
        return
    for analysis in analyses:
        print(printable(analysis.assessment.summary))
        show_verdicts(analysis.verdicts)
        show_findings(analysis.findings)
    tell_warnings(warnings, survey)
