"""`nodegauge import`: years of folders at once."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodegauge.cli.connect import Server, TokenFile, connect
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
from nodegauge.cli.showing import printable
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted

if TYPE_CHECKING:
    from nodegauge.cli.importing import ImportedFile
    from nodegauge.cli.survey import Survey

app = typer.Typer()


@app.command("import")
def import_folder(
    folder: Annotated[Path, typer.Argument(help="A folder of results, an archive, or one file.")],
    path_tags: PathTags = None,
    file_times: FileTimes = False,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="Delete and send again files that were sent under other flags, or have grown.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Read every file and send none.")
    ] = False,
    format_: Format = None,
    machine: Machine = None,
    tag: Tags = None,
    benchmark: Benchmark = None,
    column: Columns = None,
    recipes: Recipes = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Send every result under a folder. Run it again to resume: no file is stored twice."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from nodegauge.cli.folders import files_in, paths_under
    from nodegauge.cli.importing import Importer, try_file
    from nodegauge.cli.path_patterns import PathPatterns
    from nodegauge.cli.survey import Survey

    hints, known = given(format_, machine, tag, recipes, benchmark, column)
    survey = Survey(hints, PathPatterns(path_tags or []), file_times, known)
    if not folder.exists():
        raise Refused(f"there is no folder {folder}")
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        paths = bar.track(paths_under(folder), description="Reading")
        files = (file for path in paths for file in files_in(path, folder))
        if dry_run:
            outcomes = [one for file in files if (one := try_file(survey, file))]
        else:
            with connect(server, token_file) as client:
                importer = Importer(survey, client, replace)
                sent = list(filter(None, map(importer.send, files)))
                stored = map(importer.settled, bar.track(sent, description="Storing"))
                outcomes = list(filter(None, stored))
    _report(outcomes, survey, dry_run)
    if not outcomes:
        raise Refused("no file held a result")


def _report(read: list["ImportedFile"], survey: "Survey", dry_run: bool) -> None:
    for one in read:
        for warning in one.warnings:
            print(printable(f"warning: {one.name}: {warning}"), file=sys.stderr)
    for line in (*survey.column_lines(), *survey.unread_lines()):
        print(printable(line))
    for name, count in Counter(one.format for one in read).most_common():
        measurements = sum(one.measurements for one in read if one.format == name)
        jobs = sum(one.jobs for one in read if one.format == name)
        counts = {"measurements": measurements, "jobs": jobs}
        held = "".join(f"{number:12,} {what}" for what, number in counts.items() if number)
        print(f"{name:14}{count:8,} files{held}")
    total = counted(len(read) + sum(map(len, survey.unread.values())), "file")
    before = sum(one.sent_before for one in read)
    print(
        f"{'Would import' if dry_run else 'Imported'} {len(read):,} of {total}"
        + (f"; the server had {before:,} of them already." if before else ".")
    )
    if outdated := [one.name for one in read if one.outdated]:
        print(
            printable(
                f"Already stored under other flags, or grown since, and not counted again: "
                f"{counted(len(outdated), 'file')}, such as {outdated[0]}. "
                "--replace deletes the earlier uploads and sends them anew."
            )
        )
    for gap in survey.gaps():
        print(printable(gap))
