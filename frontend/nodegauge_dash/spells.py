"""Spells of contention in a chart and in a list, each with the jobs that fit it."""

from collections.abc import Sequence
from dataclasses import replace

from dash import html

from nodegauge.model.finding import MarkedFinding
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Timeline
from nodegauge_dash import blocks, job_tables, judgements, words
from nodegauge_dash.figures.chart import PLAIN
from nodegauge_dash.figures.timelines import Spell
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

MOST_SPELLS, MOST_SUSPECTS = 10, 4
_SHARES = {True: "yes", False: "no", None: "not known"}


def shaded(spells: Sequence[MarkedFinding], timeline: Timeline) -> list[Spell]:
    """A spell that only other probes showed is grey, and says so."""
    series, usual, shown = timeline.series, timeline.quantiles.p50, []
    for finding in spells:
        own = next((one.effect for one in finding.evidence if one.is_of(series)), None)
        for spell in judgements.spells([finding]):
            if own is None:
                shown.append(replace(spell, colour=PLAIN, name="contention in another probe"))
            elif (speed := 1 + own) > 0:
                level = usual / speed if series.better == "lower" else usual * speed
                shown.append(replace(spell, level=level))
            else:
                shown.append(spell)
    return shown


def _suspects(visit: Visit, spell: MarkedFinding) -> Block:
    if not (best := spell.suspects[:MOST_SUSPECTS]):
        return blocks.note("No job of that time is on record.")
    more: dict[str, Sequence[Block]] = {
        "Fit in time": [
            [f"{one.fit:.0%} ", blocks.badge("accounts for it", "bad") if one.named else None]
            for one in best
        ]
    }
    if any(one.shares_switch is not None for one in best):
        more["On a probe's switch"] = [_SHARES[one.shares_switch] for one in best]
    return job_tables.listed([one.job for one in best], visit, spell.machine, more)


def _entry(visit: Visit, spell: MarkedFinding) -> Block:
    lead, shown = spell.evidence[0], min(len(spell.suspects), MOST_SUSPECTS)
    remarks = [f"{words.signed(spell.effect)} in {lead.benchmark} {lead.metric}"]
    remarks += [f"recurs {spell.recurs}"] if spell.recurs else []
    remarks += [f"{shown} of {counted(spell.jobs_during, 'job')}"] if shown else []
    when = judgements.period(spell)
    if spell.since and not spell.until:
        when = f"{words.moment(spell.since)}, still going"
    head = blocks.row(
        html.H3(blocks.link(when, visit.to("/findings", id=spell.id, state="all"))),
        blocks.muted(" · ".join(remarks)),
    )
    return html.Div([head, _suspects(visit, spell)], className="spell")


def listed(visit: Visit, spells: Sequence[MarkedFinding]) -> Block:
    """The latest first."""
    if not spells:
        return None
    about = (
        "A fit of 100% means that the probe was slow exactly while the job ran. That alone may be "
        "chance: a job accounts for a spell only if it, or its application, fits beyond that."
    )
    if not any(one.suspects for one in spells):
        about = "To see who ran then, start the agent or upload the output of sacct."
    if spells[MOST_SPELLS:]:
        about += f" These are the latest {MOST_SPELLS} of {len(spells):,}; zoom in for others."
    entries = [_entry(visit, one) for one in spells[:MOST_SPELLS]]
    return blocks.card("Spells and their suspects", *entries, about=about)


def culprit_text(spells: Sequence[MarkedFinding]) -> str:
    """Of the application or job that accounts for most of them."""
    named = [one.suspects[0].job for one in spells if one.suspects and one.suspects[0].named]
    if not named:
        return ""
    names = [job.name for job in named]
    if not (name := max(names, key=names.count)):
        return f" Jobs account for {len(named):,} of them, the latest {named[0].id}."
    return f" Runs of {words.shortened(name, 60)} account for {names.count(name):,} of them."
