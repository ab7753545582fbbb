"""The terms that a one-off campaign ends in, and whom it tests again before it gives up."""

from collections.abc import Iterable
from datetime import datetime

from nodegauge.campaigns.overview import Overview, affordable_nodes
from nodegauge.model import hostlist
from nodegauge.model.acceptance import Acceptance
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.terms import StoredTerms, Terms
from nodegauge.model.times import time_text


def terms_of(view: Overview, stored: Iterable[StoredTerms], now: datetime) -> Terms:
    """Held against this round, and against the campaign's nodes where the terms name none."""
    campaign, terms = view.campaign, view.spec.terms
    if isinstance(terms, str):
        terms = next((one.terms for one in stored if one.name == terms), None)
    if terms is None:
        raise Refused(f"the campaign {quoted(campaign.name)} has no terms")
    nodes = hostlist.compress(standing.node for standing in view.standings)
    round_ = {
        "name": terms.name or campaign.name,
        "machine": campaign.machine,
        "nodes": terms.nodes or nodes or None,
        "since": time_text(view.round.since.replace(microsecond=0)),  # as results are dated
        "until": time_text(campaign.finished_at or now),
    }
    return terms.model_copy(update=round_)


def _missing(view: Overview, terms: Terms, found: Acceptance) -> set[str]:
    """The measured nodes that keep a clause from passing, while repeats are left.

    The runs that the terms ask for are no retests.
    """
    if view.campaign.repeats >= terms.most_runs - 1 + view.spec.retests:
        return set()
    usable = {target.node.name for target in view.targets if target.node.takes_jobs}
    usable &= {standing.node for standing in view.standings if standing.status == "measured"}
    failed = [clause for clause in found.clauses if not clause.passed]
    if any(clause.whole for clause in failed):
        return usable
    return usable & {node for one in failed for node in (*one.failing, *one.unmeasured)}


def to_repeat(view: Overview, terms: Terms, found: Acceptance, spent_hours: float) -> set[str]:
    """The nodes to test again: none, unless the node-hours allow it for all of them."""
    again, affordable = _missing(view, terms, found), affordable_nodes(view.spec, spent_hours, [])
    too_dear = affordable is not None and affordable < max(len(again), view.spec.job_nodes)
    return set() if too_dear else again
