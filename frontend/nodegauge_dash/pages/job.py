"""My job: why was it slow?"""

import shlex
from collections.abc import Sequence

from dash import html

from nodegauge.client import ApiError
from nodegauge.model import hostlist
from nodegauge.model.batch_job import SACCT_LINE, BatchJob
from nodegauge.model.catalogue import Machine, Metric, Run, Series
from nodegauge.model.errors import quoted
from nodegauge.model.explanation import Explanation, Slowest, Topic
from nodegauge.model.statistics import History, Timeline
from nodegauge_dash import blocks, controls, filters, job_tables, judgements, words
from nodegauge_dash.failures import reason
from nodegauge_dash.figures import timelines
from nodegauge_dash.figures.chart import MAIN
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

_HEADINGS: dict[Topic, str] = {
    "speed": "How slow",
    "nodes": "Its nodes",
    "network": "Network",
    "file_system": "File system",
    "neighbours": "Who ran beside it",
    "advice": "What to do",
}
_TONES: dict[str, blocks.Tone] = {
    "bad": "bad",
    "good": "good",
    "unknown": "plain",
    "neutral": "info",
}
_SWITCH_TONES: dict[str, blocks.Tone] = {"slow": "bad", "normal": "good", "unknown": "plain"}

MOST_ROWS = 20


def _slowest_chart(visit: Visit, found: Explanation, slowest: Slowest) -> Block:
    names = {"benchmark": slowest.benchmark, "metric": slowest.metric, "tag": slowest.tags}
    for series in visit.items(Series, "/series", machine=found.machine, **names):
        if series.tags != slowest.tags:
            continue
        fleet = visit.items(Timeline, "/statistics/timelines", series=series.id)
        own = visit.items(History, "/statistics/histories", series=series.id, node=slowest.node)
        if fleet and own:
            during = (
                [timelines.Spell(found.since, found.until, MAIN, "the job")] if found.since else []
            )
            return blocks.chart(
                visit,
                "slowest-node",
                f"Its slowest node against the fleet: {series.benchmark} {series.metric}",
                timelines.against_fleet(fleet[0], {slowest.node: own[0]}, during),
                about=blocks.node_link(visit, found.machine, slowest.node),
                width=7,
            )
    return None


def _headline(found: Explanation) -> tuple[str, blocks.Tone]:
    """It is green only if nothing that could have slowed the job is unknown."""
    states = {one.topic: one.state for one in found.answers}
    who, usual = f"Job {found.job}" if found.job else "This job", found.against_usual
    grounds: dict[Topic, str] = {
        "nodes": "its nodes",
        "network": "the network",
        "file_system": "the file system",
    }
    bad, unknown = (
        words.listing([name for topic, name in grounds.items() if states[topic] == state])
        for state in ("bad", "unknown")
    )
    if usual and states["speed"] == "bad":
        who += " was slower than usual, and"
    elif usual:
        pace = "faster than usual" if usual.is_unusual else "within its usual range"
        who += f" was {pace}, {'but' if bad else 'and'}"
    if bad:
        is_blamed = any(finding.blames(found.job) for finding in found.findings)
        own = " It accounts for the congestion itself." * is_blamed
        return f"{who} had trouble with {bad}.{own}", "bad"
    if unknown:
        return f"{who} met no trouble that we know of. Too little is known of {unknown}.", "plain"
    return f"{who} met no trouble on the machine.", "info" if states["speed"] == "bad" else "good"


def _answers(found: Explanation) -> Block:
    more: dict[Topic, Block] = {}
    if found.switches:
        shown = found.switches[:MOST_ROWS]
        badges = [blocks.badge(f"{s.name}: {s.state}", _SWITCH_TONES[s.state]) for s in shown]
        rest = len(found.switches) - len(shown)
        more["network"] = blocks.row(*badges, blocks.muted(f"and {rest:,} more") if rest else None)
    if found.exclude:
        more["advice"] = blocks.copyable(f"--exclude={shlex.quote(found.exclude)}", "the flag")
    entries = [
        html.Li(
            [
                blocks.icon(_TONES[one.state]),
                html.H3(_HEADINGS[one.topic]),
                html.Div([html.P(one.text), more.get(one.topic)]),
            ],
            className=f"tone-{_TONES[one.state]}",
        )
        for one in found.answers
    ]
    return html.Section(html.Ol(entries, className="answers"), className="card span-12")


def _not_good(visit: Visit, found: Explanation) -> Block:
    rows = [
        [
            blocks.node_link(visit, found.machine, one.nodes),
            blocks.badge(one.verdict, judgements.VERDICT_TONES[one.verdict]),
            one.reason,
        ]
        for one in found.not_good[:MOST_ROWS]
    ]
    about = (
        f"The first {MOST_ROWS} of {len(found.not_good):,}" if found.not_good[MOST_ROWS:] else None
    )
    table = blocks.table(["Nodes", "Verdict", "Why"], rows)
    return blocks.card("Nodes that were not good", table, about=about) if rows else None


def _neighbours(visit: Visit, found: Explanation) -> Block:
    if not (beside := found.neighbours):
        return None
    more: dict[str, Sequence[Block]] = {
        "Shares": [f"a {n.shares}" if n.shares else "" for n in beside]
    }
    if any(one.fit is not None for one in beside):
        more["Fit with the congestion"] = [
            [f"{one.fit:.0%} ", blocks.badge("accounts for it", "bad") if one.named else None]
            if one.fit is not None
            else ""
            for one in beside
        ]
    about = f"{len(beside):,} of {found.neighbour_count:,}, the likeliest to matter first."
    table = job_tables.listed([one.job for one in beside], visit, found.machine, more)
    return blocks.card("Jobs beside it", table, about=about)


def _explained(visit: Visit, found: Explanation, origin: str | None) -> list[Block]:
    when = " to ".join(dict.fromkeys(words.moment(t) for t in (found.since, found.until) if t))
    nodes = words.shortened(hostlist.compress(found.nodes), 200)
    who = [found.record.name, found.record.user] if found.record else []
    detail = " · ".join(filter(None, [*who, f"{found.machine}: {nodes}", when]))
    chart = _slowest_chart(visit, found, found.slowest) if found.slowest else None
    sentence, tone = _headline(found)
    touching = judgements.listed(visit, found.findings[:MOST_ROWS])
    return [
        blocks.answer(sentence, detail, tone, blocks.origin_badge(origin)),
        _answers(found),
        _not_good(visit, found),
        _neighbours(visit, found),
        chart,
        blocks.card(
            "Findings that touched it",
            touching if found.findings else blocks.note("None."),
            width=5 if chart else 12,
        ),
    ]


def _example(visit: Visit, machines: Sequence[Machine]) -> tuple[str, str] | None:
    """A machine and one of its latest jobs: one on record that has ended, or that sent results."""
    name = visit.one("machine")
    for job in visit.items(BatchJob, "/jobs", machine=name, limit=50):
        if job.end and job.machine:
            return job.machine, job.id
    with_jobs = {one.machine for one in visit.items(Metric, "/benchmarks") if "job" in one.context}
    name = name or next((one.name for one in machines if one.name in with_jobs), None)
    runs = visit.items(Run, "/runs", machine=name, limit=50) if name else []
    runs = [run for run in runs if run.node and "job" in run.context]
    runs.sort(key=lambda run: not hostlist.is_many(run.node or ""))
    return next(((run.machine, run.context["job"]) for run in runs), None)


def draw(visit: Visit) -> list[Block]:
    machines, name = filters.machines(visit), visit.one("machine")
    asked = {key: visit.one(key) for key in ("job", "node", "since", "until")}
    example = None if asked["job"] or asked["node"] else _example(visit, machines)
    if example:
        name, asked["job"] = example
    if not (machines or asked["job"] or asked["node"]):
        return [filters.nothing_yet(visit)]
    blank = visit.to("/job", machine=visit.one("machine"))
    bar = controls.bar(
        filters.machine_menu(visit, machines, visit.one("machine"), every=True, drops=()),
        controls.search(
            blank,
            controls.field("Job id, or its line of sacct", "job", asked["job"], "81273", 190),
            controls.submit("Explain job", primary=True),
        ),
        controls.search(
            blank,
            controls.field("Or its nodes", "node", asked["node"], "nid[001-064]", 130),
            controls.field("From (UTC)", "since", asked["since"], "2026-03-01 04:00", 130),
            controls.field("To (UTC)", "until", asked["until"], "2026-03-01 09:30", 130),
            controls.submit("Explain nodes"),
        ),
    )
    sacct = blocks.copyable(SACCT_LINE, "the command")
    if not asked["job"] and not asked["node"]:
        advice = "For a job that is not on record, paste the line that this prints:"
        return [bar, blocks.empty("Paste a job id, or a hostlist and a time", advice, sacct)]
    try:
        found = visit.fetch(Explanation, "/explanation", machine=name, **asked)
    except ApiError as error:
        if error.status not in (404, 422):
            raise
        named = [one.name for one in machines if not name and quoted(one.name) in reason(error)]
        links = [blocks.link(f"It ran on {one}", visit.here(machine=one)) for one in named]
        return [bar, blocks.empty("This job cannot be explained", reason(error), *links or [sacct])]
    origin = next((one.origin for one in machines if one.name == found.machine), None)
    origin = origin or (found.record.origin if found.record else None)
    hint = blocks.note(f"As an example, this is job {found.job}, one of the latest.")
    return [bar, hint if example else None, *_explained(visit, found, origin)]


PAGE = DashboardPage("/job", "My job", "Why was it slow?", "Health", 35, "job", draw)
