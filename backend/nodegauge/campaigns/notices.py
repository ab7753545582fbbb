"""What a campaign tells people about findings, its own end, and alerts that do not arrive."""

from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from urllib.parse import urlencode

from nodegauge.campaigns.overview import Overview, mismatches, troubles
from nodegauge.campaigns.remedies import OpenFinding
from nodegauge.model import hostlist
from nodegauge.model.acceptance import Acceptance
from nodegauge.model.campaign import TRIAL, Agent, Campaign, Destination, Notice, Remedy
from nodegauge.model.times import time_text

_LISTED_CHARACTERS = 1000


def _listed(nodes: Sequence[str]) -> str:
    text = hostlist.compress(nodes)
    return text if len(text) <= _LISTED_CHARACTERS else text[:_LISTED_CHARACTERS] + "..."


def _deed(remedy: Remedy) -> str | None:
    if remedy.state in ("requested", "held"):
        return "Being drained" if remedy.kind == "drain" else "To be rebooted when idle"
    return f"No {remedy.kind} ({remedy.note})" if remedy.state == "withheld" else None


def _concerning(view: Overview, findings: Sequence[OpenFinding]) -> list[OpenFinding]:
    ours = {standing.node for standing in view.standings}
    return [f for f in findings if not f.finding.nodes or not ours.isdisjoint(f.finding.nodes)]


def of_findings(
    view: Overview, findings: Sequence[OpenFinding], remedies: Sequence[Remedy]
) -> Iterator[Notice]:
    """A suspect is no news: the campaign's retest will clear or confirm it."""
    concerning = {found.id for found in _concerning(view, findings)}
    for found in findings:
        finding = found.finding
        news = found.id in concerning and finding.kind != "suspect-node" and not found.muted
        news = news and not view.campaign.finished_at
        reboots: dict[str, list[str]] = {}
        drains = []
        for remedy in remedies:
            if remedy.finding != found.id or not (deed := _deed(remedy)):
                continue
            if remedy.kind == "reboot":
                reboots.setdefault(deed, []).append(remedy.node)
            else:
                drains.append((f"drain {remedy.id} {deed}", f"{deed}: {remedy.node}"))
        deeds = [f"{deed}: {_listed(nodes)}" for deed, nodes in reboots.items()]
        yield Notice(
            f"finding {found.id}", finding.summary, "\n".join([finding.advice, *deeds]), news
        )
        # A drain takes more occasions than its finding, so it comes later and is news of its own.
        for key, subject in drains:
            yield Notice(key, subject, f"{finding.summary}\n{finding.advice}", news, lasts=False)


def still_open(findings: Sequence[OpenFinding]) -> Iterator[Notice]:
    return (Notice(f"finding {found.id}", "", "", news=False) for found in findings)


def _report_path(view: Overview) -> str:
    query = urlencode({"machine": view.campaign.machine, "since": time_text(view.round.since)})
    return f"/report.html?{query}"


def of_the_end(view: Overview, findings: Sequence[OpenFinding], public_url: str | None) -> Notice:
    """The outcome of a one-off campaign."""
    campaign, found = view.campaign, _concerning(view, findings)
    missed: dict[str, list[str]] = {}
    for standing in view.standings:
        if standing.status != "measured":
            missed.setdefault(standing.status, []).append(standing.node)
    lines = [f"Not measured ({status}): {_listed(nodes)}" for status, nodes in missed.items()]
    lines += [each.finding.summary for each in found[:20]]
    if public_url:
        lines.append(f"The report: {public_url.rstrip('/')}{_report_path(view)}")
    return Notice(
        f"finished {campaign.id} {time_text(view.round.since)}",
        f"The campaign {campaign.name} has finished: {view.counts['measured']:,} of "
        f"{len(view.standings):,} nodes measured, {len(found)} open "
        f"finding{'s' * (len(found) != 1)}",
        "\n".join(lines),
        lasts=False,
    )


def trial(campaign: Campaign, actor: str, now: datetime) -> Notice:
    text = f"{actor} asked for it. Alerts of the campaign {campaign.name} reach this address."
    return Notice(f"{TRIAL}{campaign.id} {time_text(now)}", "A test alert", text, lasts=False)


def undelivered(view: Overview, failing: Container[Destination]) -> Iterator[Notice]:
    """Of each destination that fails. Everybody reads these, so they name no address."""
    campaign = view.campaign
    for channel in sorted({one[0] for one in view.spec.notify.destinations if one in failing}):
        what = "its webhook" if channel == "webhook" else "one of its mail addresses"
        subject = f"Alerts of {campaign.name} do not reach {what}"
        text = "They are tried again for a week. The page Alerts gives the cause."
        yield Notice(f"undelivered {campaign.id} {channel}", subject, text)


def addressed(
    view: Overview, said: Sequence[Notice], failing: Container[Destination]
) -> dict[Destination, list[Notice]]:
    """A destination that fails is not told of its own failure, or of another's."""
    broken = list(undelivered(view, failing))
    destinations = view.spec.notify.destinations
    return {one: [*said, *([] if one in failing else broken)] for one in destinations}


def all_troubles(
    view: Overview, agents: Sequence[Agent], spent_hours: float, failing: Container[Destination]
) -> list[str]:
    """For whoever looks at the campaign: also those that are no matter for an alert."""
    told = [f"{n.subject}. {n.text}" for n in troubles(view, agents, spent_hours) if n.news]
    told += [text for text in mismatches(view, agents) if not any(text in one for one in told)]
    return told + [f"{n.subject}. {n.text}" for n in undelivered(view, failing)]


def _end(view: Overview, outcome: str, lines: Sequence[str]) -> Notice:
    campaign = view.campaign
    # Terms that are corrected end the same round again.
    key = f"finished {campaign.id} {time_text(view.round.since)} {outcome}"
    subject = f"The campaign {campaign.name} has finished: {outcome}"
    return Notice(key, subject, "\n".join(lines), lasts=False)


def of_unfit_terms(view: Overview, refusal: str) -> Notice:
    return _end(view, "its terms do not fit its results", [refusal])


def of_acceptance(view: Overview, found: Acceptance, public_url: str | None) -> Notice:
    lines = [
        f"Clause {number}, {one.subject} {one.demand}: {one.summary}"
        for number, one in enumerate(found.clauses, start=1)
        if not one.passed
    ]
    for label, nodes in (("Failing", found.failing), ("Unmeasured", found.unmeasured)):
        lines += [f"{label}: {_listed(list(nodes))}"] * bool(nodes)
    if public_url:
        path = f"/acceptance.html?campaign={view.campaign.id}"
        lines.append(f"The report: {public_url.rstrip('/')}{path}")
    return _end(view, found.summary.removesuffix("."), lines)
