"""`nodegauge upload` and `reprocess`: looking after stored files."""

import sys
import time
from typing import Annotated, Literal

import typer

from nodegauge.cli.answers import fetch, first, read, read_upload
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.reading import Columns, Tags
from nodegauge.cli.showing import minute_text, printable, show_table
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted
from nodegauge.model.upload import Reprocessed, Upload

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(
    group, name="upload", help="List, relabel and delete stored files; `import` sends them."
)

Machine = Annotated[str | None, typer.Option(help="Only this machine's.")]
_LABEL_HELP = "For where the file names none; an empty one is taken back."
Label = Annotated[str | None, typer.Option(help=_LABEL_HELP)]


@group.command("list")
def list_uploads(
    machine: Machine = None,
    status: Literal["pending", "done", "rejected"] | None = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 20,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show the newest uploads, and why any was rejected."""
    with connect(server, token_file) as client:
        found = first(client, Upload, "/uploads", machine=machine, status=status, limit=limit)
    rows = [
        {
            "id": upload.id,
            "received": minute_text(upload.received_at),
            "status": upload.status,
            "name": upload.name,
            "results": f"{upload.measurements:,}",
            "jobs": f"{upload.jobs:,}" if upload.jobs else None,
            "machine": ", ".join(upload.machines),
            "error": upload.error or (upload.repeats and f"repeats {upload.repeats}"),
        }
        for upload in found
    ]
    show_table(rows, right={"id", "results"})


@group.command()
def delete(ids: list[int], server: Server = None, token_file: TokenFile = None) -> None:
    """Delete uploads, with their measurements and the findings that rest on them."""
    with connect(server, token_file) as client:
        for upload in ids:
            client.delete(f"/api/v1/uploads/{upload}")
            print(f"Deleted upload {upload}.")


@group.command()
def relabel(
    id: int,
    like: Annotated[int | None, typer.Option(help="Start from this upload's labels.")] = None,
    machine: Label = None,
    node: Label = None,
    when: Annotated[str | None, typer.Option("--time", help=_LABEL_HELP)] = None,
    benchmark: Label = None,
    tag: Tags = None,
    column: Columns = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Read a stored file again with other labels. Those that are not named stay."""
    from nodegauge.model.columns import read_choices
    from nodegauge.model.measurement import as_parameters
    from nodegauge.model.tags import read_pairs

    named = {"machine": machine, "node": node, "time": when, "benchmark": benchmark}
    with connect(server, token_file) as client:
        labels = as_parameters(fetch(client, Upload, f"/uploads/{like or id}").labels)
        labels |= {name: value for name, value in named.items() if value is not None}
        labels["tag"] = labels.get("tag", {}) | read_pairs(tag or [])
        labels["column"] = labels.get("column", {}) | read_choices(column or [])
        client.put(f"/api/v1/uploads/{id}/labels", **labels)
        upload = read_upload(client, id)
    if upload.error:
        raise Refused(printable(upload.error))
    print(f"Upload {id} now has {counted(upload.measurements, 'measurement')}.")
    for warning in upload.warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)


@app.command()
def reprocess(
    ids: Annotated[list[int] | None, typer.Argument(help="By default every upload.")] = None,
    machine: Machine = None,
    status: Literal["done", "rejected"] | None = None,
    file_format: Annotated[str | None, typer.Option("--format", help="Only this format.")] = None,
    wait: Annotated[bool, typer.Option(help="Return when no upload is pending.")] = True,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Read stored uploads again with today's parsers. Notes, mutes and exclusions stay."""
    which = {"uploads": ids or [], "machine": machine, "status": status, "format": file_format}
    with connect(server, token_file) as client:
        count = read(Reprocessed, client.post("/api/v1/reprocessings", which)).uploads
        print(f"Reading {count:,} uploads again.", flush=True)
        while wait and first(client, Upload, "/uploads", status="pending", limit=1):
            time.sleep(0.5)
    if wait:
        print("Done; `nodegauge upload list --status rejected` shows what could not be read.")
