"""`nodegauge job`: the jobs of a machine's batch system."""

import json
from itertools import islice
from typing import Annotated

import typer

from nodegauge.cli.answers import read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import printable, show_jobs
from nodegauge.model.batch_job import BatchJob, JobSettings
from nodegauge.model.times import span_text

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="job", help="List a machine's batch jobs, and set how they are kept.")


@group.command("list")
def list_jobs(
    machine: Annotated[str | None, typer.Option()] = None,
    node: Annotated[str | None, typer.Option(help="A name or a hostlist.")] = None,
    since: Annotated[str | None, typer.Option(help="A time, UTC by default; or as 7d.")] = None,
    until: Annotated[str | None, typer.Option()] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to show.")] = 100,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show the jobs that ran on some nodes at some time, the latest first."""
    with connect(server, token_file) as client:
        found = client.items("/api/v1/jobs", machine=machine, node=node, since=since, until=until)
        jobs = list(islice(found, limit + 1))
    if as_json:
        print(json.dumps({"jobs": jobs[:limit], "more": len(jobs) > limit}, indent=1))
        return
    show_jobs(read(list[BatchJob], jobs[:limit]))
    if len(jobs) > limit:
        print(f"These are the latest {limit:,}; --limit shows more.")


@group.command()
def settings(
    machine: str,
    record: Annotated[bool | None, typer.Option(help="Whether new jobs are recorded.")] = None,
    keep: Annotated[
        str | None, typer.Option(help="Delete jobs this long after their end, as 90d; or forever.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="Of files and pasted lines, as Europe/Berlin.")
    ] = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show or change whether a machine's jobs are recorded, for how long, and their time zone."""
    asked = {"recording": record, "keep": keep, "time_zone": time_zone}
    given = {key: None if v == "forever" else v for key, v in asked.items() if v is not None}
    with connect(server, token_file) as client:
        if given:
            answer = client.patch("/api/v1/job-settings", given, machine=machine)
        else:
            answer = client.get("/api/v1/job-settings", machine=machine)
    now = read(JobSettings, answer)
    kept = f"for {span_text(now.keep)} after their end" if now.keep else "forever"
    print(
        printable(
            f"New jobs of {machine} are {'' if now.recording else 'not '}recorded. Jobs are "
            f"kept {kept}. Times without a zone are read as {now.time_zone or 'UTC'}."
        )
    )
