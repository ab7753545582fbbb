"""A machine held against its terms."""

from dataclasses import replace

from nodegauge.acceptance.clauses import judge_clause
from nodegauge.acceptance.sources import TrialSource
from nodegauge.acceptance.trials import Scope
from nodegauge.model import hostlist
from nodegauge.model.acceptance import Acceptance
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.plurals import counted
from nodegauge.model.terms import Terms, is_duration
from nodegauge.model.times import read_duration, read_time


def scope_of(
    source: TrialSource, name: str | None, nodes: str | None, since: str | None, until: str | None
) -> Scope:
    if not name:
        raise Refused("name the machine, with a line like `machine: theta` or with --machine")
    if not (machine := source.machine(name)):
        raise Refused(f"there are no results of the machine {quoted(name)}")
    end = read_time(until) if until else None
    if not since or not is_duration(since):
        start = read_time(since) if since else None
    elif now := end or source.now(machine):
        start = now - read_duration(since)
    else:
        raise Refused(f"since: no result has a time, so none is of the last {since}")
    names = hostlist.nodes_in(nodes) if nodes else source.nodes(machine)
    return Scope(machine, set(names), start, end)


def _summary(found: Acceptance) -> str:
    failed = sum(not one.passed for one in found.clauses)
    total, failing, unmeasured = len(found.clauses), len(found.failing), len(found.unmeasured)
    if found.passed:
        text = f"{found.machine} meets " + (f"all {total} clauses" if total > 1 else "its clause")
        allowed = f", with {counted(failing, 'failing node')} that the terms allow"
        return text + allowed * bool(failing) + "."
    why = [f"{counted(failing, 'node')} fail{'s' * (failing == 1)}"] * bool(failing)
    why += [f"{counted(unmeasured, 'node')} lack{'s' * (unmeasured == 1)} a result"] * bool(
        unmeasured
    )
    text = f"{found.machine} does not meet "
    text += f"{failed} of {total} clauses" if total > 1 else "its clause"
    return text + f": {', and '.join(why)}" * bool(why) + "."


def judge(terms: Terms, source: TrialSource) -> Acceptance:
    """Refuses terms that do not fit the results, with the fault of each clause that has one."""
    scope = scope_of(source, terms.machine, terms.nodes, terms.since, terms.until)
    outcomes, faults, times, origins = [], [], [], set[str]()
    nodes = set(scope.nodes or ())
    for number, clause in enumerate(terms.clauses, start=1):
        try:
            outcome, trials = judge_clause(clause, terms, scope, source)
        except Refused as refusal:
            faults.append(f"clause {number}: {refusal}")
            continue
        outcomes.append(outcome)
        origins |= trials.origins
        nodes.update(hostlist.nodes_in(clause.nodes or ""))
        if dated := [one.time for own in trials.of_node.values() for one in own if one.time]:
            times += [min(dated), max(dated)]
    if faults:
        raise Refused("\n".join(faults))
    found = Acceptance(
        all(one.passed for one in outcomes),
        "",
        scope.machine,
        terms.name,
        hostlist.compress(nodes),
        scope.since,
        scope.until,
        min(times, default=None),
        max(times, default=None),
        sorted(origins),
        outcomes,
        [],
    )
    named = found.failing | found.unmeasured
    verdicts = [
        one
        for one in source.verdicts(scope.machine)
        if one.node in named or (one.node in nodes and one.verdict in ("watch", "drain"))
    ]
    return replace(found, summary=_summary(found), verdicts=verdicts)
