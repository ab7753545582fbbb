"""`nodegauge campaign`."""

import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from nodegauge.cli.answers import every, fetch, read
from nodegauge.cli.connect import Server, TokenFile, connect
from nodegauge.cli.showing import printable, show_table
from nodegauge.cli.waiting import catch_up
from nodegauge.client import ApiError, Client
from nodegauge.model import hostlist
from nodegauge.model.campaign_answer import OUTSTANDING, CampaignAnswer, RoundStanding
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.repair import AuditEntry
from nodegauge.model.times import EARLIEST, time_text
from nodegauge.model.verdict import Policy, Verdict

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="campaign", help="Have a machine's nodes measured on a schedule.")

Which = Annotated[str, typer.Argument(metavar="CAMPAIGN", help="Its name, or its id.")]
Machine = Annotated[str | None, typer.Option(help="Only this machine's.")]

_PATH = "/api/v1/campaigns"
_WAIT_SECONDS = 2
_AWAY_SECONDS = 600
_NO_AGENT = "No agent has reported yet; start `nodegauge-collect agent` on a login node."


def _say(*cells: object) -> None:
    print(printable("  ".join(map(str, cells))).rstrip())


def _find(client: Client, which: str, machine: str | None) -> CampaignAnswer:
    known = every(client, CampaignAnswer, "/campaigns", machine=machine)
    meant = [one for one in known if one.name == which]
    meant = meant or [one for one in known if str(one.id) == which]
    if not meant:
        raise Refused(f"there is no campaign {quoted(which)}; see `nodegauge campaign list`")
    if len(meant) > 1:
        raise Refused(f"several machines have a campaign {quoted(which)}; give --machine")
    return meant[0]


def _measured(campaign: CampaignAnswer) -> str:
    return f"{campaign.coverage.measured} of {campaign.coverage.total}"


def _standings(client: Client, campaign: CampaignAnswer) -> list[RoundStanding]:
    return every(client, RoundStanding, f"/campaigns/{campaign.id}/nodes", limit=10_000)


def _check_suites(specs: list[Spec], name: str) -> None:
    """Against this collector's. Only the cluster knows the site's own."""
    from nodegauge.campaigns.suites import check_suite
    from nodegauge.model.campaign import OfferedSuite
    from nodegauge_collect.agent.offers import offers

    known = [OfferedSuite(**offer) for offer in offers(None, reaches_each_node=True)]
    try:
        for spec in specs:
            check_suite(spec, known)
    except Refused as error:
        raise Refused(f"{name}: {error}") from None


@group.command()
def apply(
    file: Annotated[Path, typer.Argument(help="YAML, JSON or TOML.")],
    check: Annotated[bool, typer.Option("--check", help="Only check the file.")] = False,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Make the campaigns in a file, or change those of the same name and machine."""
    from nodegauge.campaigns.file import read_campaigns

    specs = read_campaigns(file.read_bytes(), file.name)
    if check:
        _check_suites(specs, file.name)
        _say(f"{file} is valid: {', '.join(spec.name for spec in specs)}")
        for spec in specs:
            _say(f"{spec.name}: {spec.remedies.text}")
        return
    with connect(server, token_file) as client:
        for spec in specs:
            known = every(client, CampaignAnswer, "/campaigns", machine=spec.machine)
            if old := next((one for one in known if one.name == spec.name), None):
                verb, sent = "Applied", client.put(f"{_PATH}/{old.id}", spec.model_dump())
            else:
                verb, sent = "Made", client.post(_PATH, spec.model_dump())
            new = read(CampaignAnswer, sent)
            _say(f"{verb} campaign {new.id}, {new.name}, on {new.machine}.")
            _say(new.remedies.text)
            if not new.agent_seen_at:
                _say(_NO_AGENT)


@group.command("list")
def list_campaigns(
    machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Show the campaigns and their coverage."""
    with connect(server, token_file) as client:
        rows = [
            {
                "id": one.id,
                "machine": one.machine,
                "name": one.name,
                "suite": one.suite,
                "when": f"every {one.every}" if one.every else one.cron or "once",
                "state": one.state + ", in trouble" * bool(one.troubles),
                "measured": _measured(one),
                "jobs": f"{one.jobs} of {one.max_jobs}",
            }
            for one in every(client, CampaignAnswer, "/campaigns", machine=machine)
        ]
    show_table(rows)


def _show(client: Client, campaign: CampaignAnswer) -> None:
    coverage = f"{_measured(campaign)} nodes measured"
    _say(f"{campaign.name} on {campaign.machine} is {campaign.state}: {coverage}.")
    _say(campaign.remedies.text)
    for trouble in campaign.troubles:
        _say(trouble)
    groups: dict[tuple[str, str], list[str]] = {}
    for node in _standings(client, campaign):
        if node.status != "measured" or node.reason:
            groups.setdefault((node.status, node.reason or ""), []).append(node.node)
    for (status, reason), nodes in sorted(groups.items()):
        _say(f"{status:9}", hostlist.compress(nodes), reason)


@group.command()
def show(
    which: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Show which nodes are not measured yet, and why."""
    with connect(server, token_file) as client:
        campaign = _find(client, which, machine)
        _show(client, campaign)
    if campaign.webhook_secret:
        _say("The secret that signs its webhook:", campaign.webhook_secret)


def _set_paused(client: Client, which: str, machine: str | None, paused: bool) -> None:
    path = f"{_PATH}/{_find(client, which, machine).id}"
    campaign = read(CampaignAnswer, client.patch(path, {"paused": paused}))
    _say(f"{campaign.name} is {campaign.state}.")


@group.command()
def pause(
    which: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Withdraw its queued jobs, and touch no node until it is resumed."""
    with connect(server, token_file) as client:
        _set_paused(client, which, machine, True)


@group.command()
def resume(
    which: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Go on after a pause."""
    with connect(server, token_file) as client:
        _set_paused(client, which, machine, False)


@group.command()
def run(
    which: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Start a new round now. A paused campaign is resumed for it."""
    with connect(server, token_file) as client:
        before = _find(client, which, machine)
        campaign = read(CampaignAnswer, client.post(f"{_PATH}/{before.id}/rounds"))
    if before.state == "paused":
        _say(f"{campaign.name} was paused, and is resumed.")
    _say(f"A new round of {campaign.name} has started.")
    if not campaign.agent_seen_at:
        _say(_NO_AGENT)


def _is_through(campaign: CampaignAnswer) -> bool:
    coverage = campaign.coverage
    outstanding = sum(coverage.count(key) for key in OUTSTANDING)
    tried = coverage.measured + coverage.failing
    return bool(campaign.state == "finished" if campaign.once else tried and not outstanding)


def _progress(campaign: CampaignAnswer) -> str:
    if not campaign.agent_seen_at:
        return _NO_AGENT
    counts = f"{_measured(campaign)} nodes measured."
    paused = ["It is paused."] if campaign.state == "paused" else []
    if campaign.repeats:
        counts += f" Those that miss the terms are tested again (repeat {campaign.repeats})."
    return " ".join([counts, *paused, *campaign.troubles])


def _unjudged(client: Client, machine: str, nodes: set[str]) -> dict[str, list[str]]:
    """The nodes whose latest result says nothing of their health, by the reason."""
    spacing = timedelta(seconds=fetch(client, Policy, "/policy", machine=machine).spacing)
    found: dict[str, list[str]] = {}
    for one in every(client, Verdict, "/verdicts", machine=machine, limit=10_000):
        if one.node not in nodes or not one.measured_at:
            continue
        if one.measured_at - (one.judged_at or EARLIEST) >= spacing:
            reason = "Its latest result is of no use." if one.verdict == "good" else one.reason
            found.setdefault(reason, []).append(one.node)
    return found


def _patiently(client: Client, path: str) -> Any:
    """A wait of hours must outlast a dropped connection, or a restart of the server."""
    end = time.monotonic() + _AWAY_SECONDS
    while True:
        try:
            return client.get(path)
        except ApiError as error:
            if error.status not in (None, 429, 502, 503, 504) or time.monotonic() > end:
                raise
        time.sleep(_WAIT_SECONDS)


def _is_accepted(client: Client, campaign: CampaignAnswer, report: Path | None) -> bool:
    from nodegauge.cli.acceptance import read_acceptance, show_acceptance, write_acceptance

    found = read_acceptance(client.get(f"{_PATH}/{campaign.id}/acceptance"))
    show_acceptance(found)
    if report:
        write_acceptance(found, report)
    return found.passed


@group.command()
def wait(
    which: Which,
    report: Annotated[Path | None, typer.Option(help="Write the round's report here.")] = None,
    machine: Machine = None,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Wait for the round's end. Exit status 1: a node was missed, not judged, or has a finding.

    For a campaign with terms, they alone decide.
    """
    with connect(server, token_file) as client:
        campaign = _find(client, which, machine)
        told = ""
        while not _is_through(campaign):
            if (news := _progress(campaign)) != told:
                print(printable(told := news), file=sys.stderr)
            time.sleep(_WAIT_SECONDS)
            campaign = read(CampaignAnswer, _patiently(client, f"{_PATH}/{campaign.id}"))
        catch_up(client, campaign.machine, "findings", "statistics", seconds=300)
        _show(client, campaign)
        if campaign.terms:
            raise typer.Exit(0 if _is_accepted(client, campaign, report) else 1)
        nodes = {one.node for one in _standings(client, campaign)}
        found = [
            finding
            for finding in every(
                client,
                MarkedFinding,
                "/findings",
                machine=campaign.machine,
                open="true",
                muted="false",
            )
            if not finding.nodes or not nodes.isdisjoint(finding.nodes)
        ]
        for finding in found:
            _say(finding.summary)
        unjudged = _unjudged(client, campaign.machine, nodes)
        for reason, names in unjudged.items():
            _say(f"Measured, but not judged: {hostlist.compress(names)}. {reason}")
        if report:
            from nodegauge_dash.report import write_report

            text = write_report(client, campaign.machine, None, time_text(campaign.since))
            report.write_text(text, encoding="utf-8")
            _say(f"Wrote {report}.")
    if found or unjudged or campaign.coverage.measured < campaign.coverage.total:
        raise typer.Exit(1)


@group.command()
def delete(
    which: Which, machine: Machine = None, server: Server = None, token_file: TokenFile = None
) -> None:
    """Delete a campaign. Its results and its audit log stay."""
    with connect(server, token_file) as client:
        campaign = _find(client, which, machine)
        client.delete(f"{_PATH}/{campaign.id}")
    _say(f"Deleted {campaign.name}.")


@group.command()
def log(
    machine: Machine = None,
    node: Annotated[str | None, typer.Option(help="Only this node's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 50,
    server: Server = None,
    token_file: TokenFile = None,
) -> None:
    """Show the end of the audit log."""
    with connect(server, token_file) as client:
        entries = client.get("/api/v1/audit", machine=machine, node=node, limit=limit)["items"]
    show_table(
        [
            {
                "time": time_text(entry.time.replace(microsecond=0)),
                "machine": entry.machine,
                "campaign": entry.campaign,
                "actor": entry.actor,
                "action": entry.action,
                "node": entry.node,
                "detail": entry.detail,
            }
            for entry in reversed(read(list[AuditEntry], entries))
        ]
    )
