"""`nodegauge replay`: what a policy would have drained."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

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
from nodegauge.cli.showing import counted, show_table
from nodegauge.cli.waiting import catch_up
from nodegauge.client import Client
from nodegauge.model.errors import Refused
from nodegauge.model.times import read_time
from nodegauge.model.verdict import Policy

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
            answer = _from_server(client, machine)
        _show(
            {key: answer[key] for key in ("drains", "node_years")},
            Policy(**answer["policy"]),
            as_json,
        )
        return

    import pydantic_core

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
    answer = pydantic_core.to_jsonable_python(replay_table(table, policy))
    _show(answer | {"warnings": all_warnings(warnings, survey)}, policy, as_json)
    if not as_json:
        tell_warnings(warnings, survey)


def _from_server(client: Client, machine: str) -> dict[str, Any]:
    """One that takes in all that was received before now, even while more keeps coming."""
    catch_up(client, machine, "findings")
    answer: dict[str, Any] = client.get("/api/v1/replay", machine=machine, renew=True)
    made, end = {answer["made_at"]}, time.monotonic() + _PATIENCE_SECONDS
    # The first one to end from now on may have begun before the last result.
    while not answer["current"] and len(made) < 3:
        if time.monotonic() > end or not client.get("/api/v1/progress")["workers_answer"]:
            raise Refused("the server made no replay; `nodegauge doctor` checks its workers")
        time.sleep(0.5)
        answer = client.get("/api/v1/replay", machine=machine, renew=True)
        made.add(answer["made_at"])
    return answer


def _show(answer: dict[str, Any], policy: Policy, as_json: bool) -> None:
    if as_json:
        print(json.dumps(answer, indent=1))
        return
    drains = answer["drains"]
    nodes = len({(one["machine"], one["node"]) for one in drains})
    print(
        f"In {answer['node_years']:,.4g} node-years, {counted(nodes, 'node')} would have been "
        f"drained for {policy.text}."
    )
    if drains:
        several = len({one["machine"] for one in drains}) > 1
        show_table(
            [
                {"machine": one["machine"] if several else None, "node": one["node"]}
                | {"from": _minute(one["time"]), "until": _minute(one["until"])}
                | {"reason": one["reason"]}
                for one in drains
            ]
        )


def _minute(text: str | None) -> str:
    return f"{read_time(text):%Y-%m-%dT%H:%MZ}" if text else "still"
