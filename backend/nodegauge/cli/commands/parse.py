"""`nodegauge parse`: how a file is read, with no server."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodegauge.cli.reading import (
    Benchmark,
    Columns,
    Format,
    Machine,
    Recipes,
    Tags,
    file_bytes,
    given,
)
from nodegauge.cli.showing import column_lines, printable, show_jobs, show_table
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted

if TYPE_CHECKING:
    import polars as pl

    from nodegauge.formats import Parsed

app = typer.Typer()

_SHOWN = 500


@app.command()
def parse(
    file: Annotated[Path, typer.Argument(help="A benchmark's output, a table, an archive, or -.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in base units.")] = False,
    format_: Format = None,
    machine: Machine = None,
    tag: Tags = None,
    benchmark: Benchmark = None,
    column: Columns = None,
    recipes: Recipes = None,
) -> None:
    """Show the measurements or jobs in a file. Nothing is stored."""
    from nodegauge import formats

    hints, known = given(format_, machine, tag, recipes, benchmark, column)
    if file.is_dir():
        raise Refused(f"{file} is a folder; try nodegauge analyze, or nodegauge import --dry-run")
    try:
        parsed = formats.parse(file_bytes(file), hints, known)
    except Refused as refusal:
        raise Refused(printable(f"{file}: {refusal}")) from None
    if as_json:
        _print_json(parsed)
    else:
        _print_table(parsed)


def _print_json(parsed: "Parsed") -> None:
    import polars as pl

    write = sys.stdout.buffer.write
    write(f'{{"format": {json.dumps(parsed.format)}, "measurements": ['.encode())
    # Tags and context are JSON already, so each row is put together as text.
    keys = ("tags", "context")
    plain = pl.struct(pl.exclude(keys)).struct.json_encode().str.strip_suffix("}")
    row = pl.format('{},"tags":{},"context":{}', plain, *keys) + "}"
    for index, batch in enumerate(parsed.batches()):
        rows = batch.with_columns(pl.col("time").dt.to_string("%FT%T%.fZ")).select(row)
        write((("," if index else "") + "\n" + ",\n".join(rows.to_series())).encode())
    write(f'\n], "jobs": {_jobs_text(parsed.jobs)}'.encode())
    write(f', "columns": {json.dumps([asdict(one) for one in parsed.columns])}'.encode())
    write(f', "warnings": {json.dumps(parsed.warnings)}}}\n'.encode())


def _jobs_text(jobs: "pl.DataFrame") -> str:
    return jobs.with_columns(
        jobs[end].dt.to_string("%FT%TZ") for end in ("start", "end")
    ).write_json()


def _print_table(parsed: "Parsed") -> None:
    from nodegauge.model.jobs_table import jobs_in
    from nodegauge.model.measurements_table import from_table
    from nodegauge.model.times import time_text
    from nodegauge.model.units import for_people

    rows = [
        {
            "machine": one.machine or "",
            "node": (one.node or "")[:40],
            "time": time_text(one.time) if one.time else "",
            "benchmark": one.benchmark,
            "metric": one.metric,
            "value": for_people(one.value, one.unit),
            "tags": " ".join(f"{key}={value}" for key, value in one.tags.items()),
        }
        for one in from_table(parsed.head(_SHOWN))
    ]
    if rows:
        show_table(rows, right={"value"})
    if parsed.job_count:
        show_jobs(jobs_in(parsed.jobs.head(_SHOWN)))
    counts = {"measurement": parsed.count, "job": parsed.job_count}
    found = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    rest = f"; the first {_SHOWN} are shown, and --json gives all" * (max(counts.values()) > _SHOWN)
    print(f"{found} in the format {parsed.format}{rest}", flush=True)
    if parsed.columns:
        print("\n".join(column_lines(parsed.columns)), flush=True)
    for warning in parsed.warnings:
        print(f"warning: {warning}", file=sys.stderr)
