"""`nodegauge replay`: what a policy would have drained."""

import json
import time
from pathlib import Path
from typing import Annotated

import pydantic_core
import typer

from nodegauge.cli.answers import fetch
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.policy import Occasions, SmallestLoss, Spacing, changes, policy_of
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
from nodegauge.cli.showing import minute_text, show_table
from nodegauge.cli.waiting import catch_up
from nodegauge.client import Client
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted
from nodegauge.model.progress import WorkerProgress
from nodegauge.model.verdict import Policy, Replay, StoredReplay, most_at_once

app = typer.Typer()

_PATIENCE_SECONDS = 3600


@app.command()
def replay(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Without any, what the server holds of --machine.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    machine: Machine = None,
    smallest_loss: SmallestLoss = None,
    occasions: Occasions = None,
    spacing: Spacing = None,
    path_tags: PathTags = None,
    file_times: FileTimes = False,
    format_: Format = None,
    tag: Tags = None,
    benchmark: Benchmark = None,
    column: Columns = None,
    recipes: Recipes = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show which nodes would have been drained, knowing only the results up to each moment."""
    if not files:
        if not machine:
            raise Refused("give files to replay, or --machine for what the server holds")
        if changes(smallest_loss, occasions, spacing):
            raise Refused(
                "the server replays the machine's own policy; to try another, replay a file "
                "from `nodegauge export`"
            )
        with connect(server, token_file) as client:
            stored = _from_server(client, machine)
        _show(Replay(stored.drains, stored.node_years), stored.policy, as_json)
        return

    from nodegauge.analysis.analyze import replay_table
    from nodegauge.cli.path_patterns import PathPatterns
    from nodegauge.cli.survey import Survey
    from nodegauge.cli.tables import all_warnings, read_table, tell_warnings

    policy = policy_of(smallest_loss, occasions, spacing)
    hints, known = given(format_, machine, tag, recipes, benchmark, column)
    survey = Survey(hints, PathPatterns(path_tags or []), file_times, known)
    table, _, warnings = read_table(files, survey)
    if undated := table["time"].null_count():
        warnings.append(f"{counted(undated, 'measurement')} without a time cannot be replayed")
    _show(replay_table(table, policy), policy, as_json, warnings=all_warnings(warnings, survey))
    if not as_json:
        tell_warnings(warnings, survey)


def _from_server(client: Client, machine: str) -> StoredReplay:
    """One that takes in all that was received before now, even while more keeps coming."""
    catch_up(client, machine, "findings")
    stored = fetch(client, StoredReplay, "/replay", machine=machine, renew=True)
    made, end = {stored.made_at}, time.monotonic() + _PATIENCE_SECONDS
    # The first one to end from now on may have begun before the last result.
    while not stored.current and len(made) < 3:
        if time.monotonic() > end or not fetch(client, WorkerProgress, "/progress").workers_answer:
            raise Refused("the server made no replay; `nodegauge doctor` checks its workers")
        time.sleep(0.5)
        stored = fetch(client, StoredReplay, "/replay", machine=machine, renew=True)
        made.add(stored.made_at)
    return stored


def _show(found: Replay, policy: Policy, as_json: bool, **more: list[str]) -> None:
    if as_json:
        print(json.dumps(pydantic_core.to_jsonable_python(found) | more, indent=1))
        return
    nodes = len({(one.machine, one.node) for one in found.drains})
    print(
        f"In {found.node_years:,.4g} node-years, {counted(nodes, 'node')} would have been "
        f"drained for {policy.text}."
    )
    if found.drains:
        several = len({one.machine for one in found.drains}) > 1
        show_table(
            [
                {"machine": one.machine if several else None, "node": one.node}
                | {"from": minute_text(one.time), "until": minute_text(one.until) or "still"}
                | {"reason": one.reason}
                for one in found.drains
            ]
        )
        most = counted(most_at_once(found.drains), "node")
        print(f"That is at most {most} at one time, without a campaign's max_share or any mute.")
