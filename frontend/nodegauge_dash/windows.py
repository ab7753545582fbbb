"""The periods before and after a moment: those in which nothing else happened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nodegauge.model.catalogue import Series
from nodegauge.model.finding import Evidence, MarkedFinding, RecordedEvent
from nodegauge.model.selection import Period
from nodegauge.model.times import EARLIEST
from nodegauge_dash import words
from nodegauge_dash.visit import API, Visit

# Results this near to a moment show its effect, and not a drift that nobody noticed.
AROUND = timedelta(days=30)
# Moments this near each other are one piece of work, unless the same series changed at both.
ONE_PIECE_OF_WORK = timedelta(days=1)
MOST_CHANGES = 100


@dataclass(frozen=True)
class Moment:
    time: datetime
    what: str
    evidence: Sequence[Evidence] = field(default_factory=list)


def moments(visit: Visit, machine: str, benchmark: str | None) -> list[Moment]:
    """Recorded work and the changes that were found, the latest first."""
    events = visit.items(RecordedEvent, "/events", machine=machine)
    found = [Moment(event.time, event.note or event.kind) for event in events]
    wanted = {"machine": machine, "kind": "change", "limit": MOST_CHANGES}
    for change in visit.items(MarkedFinding, "/findings", **wanted):
        evidence = [one for one in change.evidence if benchmark in (None, one.benchmark)]
        name = f"change of {words.signed(change.effect)}"
        for time, what in ((change.since, name), (change.until, f"end of a {name}")):
            found += [Moment(time, what, evidence)] if time and evidence else []
    return sorted(found, key=lambda one: (-one.time.timestamp(), one.what.startswith("end of")))


def around(
    visit: Visit, machine: str, benchmark: str | None, at: datetime, known: Sequence[Moment]
) -> tuple[Period, Period]:
    """Before and after: each up to the nearest other moment, or `AROUND`, that leaves it results.

    Work on Monday shows in Friday's sweep, so neither of these two may cut the other off.
    """
    changes = sorted((one for one in known if one.evidence), key=lambda one: abs(one.time - at))
    lead: Evidence | Series
    if changes:
        lead = changes[0].evidence[0]
    elif fullest := visit.items(Series, "/series", machine=machine, benchmark=benchmark, limit=1):
        lead = fullest[0]
    else:
        return Period(None, at), Period(at, None)
    names = {"machine": machine, "benchmark": lead.benchmark, "metric": lead.metric}

    def first_with_results(periods: Iterable[Period], otherwise: Period) -> Period:
        for one in periods:
            wanted = {"tag": lead.tags, "since": one.since, "until": one.until, "limit": 1}
            if visit.client.get(f"{API}/measurements", **names, **wanted)["items"]:
                return one
        return otherwise

    ends = {max(at - AROUND, EARLIEST), at + AROUND} | {
        one.time
        for one in known
        if abs(one.time - at) >= ONE_PIECE_OF_WORK
        or any((e.benchmark, e.metric) == (lead.benchmark, lead.metric) for e in one.evidence)
    }
    earlier = (Period(end, at) for end in sorted(ends, reverse=True) if end < at)
    later = (Period(at, end) for end in sorted(ends) if end > at)
    return first_with_results(earlier, Period(None, at)), first_with_results(later, Period(at))
