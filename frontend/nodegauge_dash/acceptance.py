"""An acceptance as blocks, which its page and its report share."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from dash import html

from nodegauge.model import hostlist
from nodegauge.model.acceptance import Acceptance, ClauseOutcome, told_apart
from nodegauge.model.diagnosis import DIAGNOSES
from nodegauge.model.plurals import counted
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, words
from nodegauge_dash.page import Block

MOST_ROWS = 25
COUNTS = {
    "latest": "the latest run counts",
    "median": "the median run counts",
    "best": "the best run counts",
    "worst": "the worst run counts",
}

Named = Callable[[str], Block]


def mark_of(passed: bool) -> Block:
    return blocks.badge("Pass", "good") if passed else blocks.badge("Fail", "bad")


def period(found: Acceptance) -> str:
    if not found.first or not found.last:
        return "No dated result counts."
    ends = dict.fromkeys(map(words.moment, (found.first, found.last)))
    return f"Results of {' to '.join(ends)}."


def answer(found: Acceptance, *marks: Block) -> Block:
    count = counted(hostlist.count(found.nodes), "node") + ". " if found.nodes else ""
    sentence = f"{'Pass' if found.passed else 'Fail'}: {found.summary}"
    origin = blocks.origin_badge(", ".join(found.origins))
    tone: blocks.Tone = "good" if found.passed else "bad"
    return blocks.answer(sentence, count + period(found), tone, origin, *marks)


def title(clause: ClauseOutcome) -> str:
    return clause.name or clause.subject


def clause_table(found: Acceptance, link: Callable[[int, str], Block]) -> Block:
    rows = []
    for number, one in enumerate(found.clauses, start=1):
        worst = one.marks[0] if one.marks else None
        subject = f"{one.subject}: " * bool(one.name)
        counts = [len(one.failing), len(one.unmeasured)]
        rows.append(
            [
                number,
                [link(number, title(one)), html.Small(subject + one.demand)],
                mark_of(one.passed),
                "–" if one.median is None else for_people(one.median, one.unit),
                told_apart(worst.value, worst.limit, one.unit)[0] if worst else "–",
                *("–" if one.whole else f"{n:,}" for n in (one.nodes - sum(counts), *counts)),
            ]
        )
    headings = ["", "Clause", "", "Median", "Worst", "Pass", "Fail", "Unmeasured"]
    return blocks.table(headings, rows, numbers=range(3, 8))


def _numbers(found: Acceptance, nodes: Callable[[ClauseOutcome], Iterable[str]]) -> dict[str, str]:
    """The clauses that concern each node."""
    concerning = defaultdict(list)
    for number, clause in enumerate(found.clauses, start=1):
        for node in nodes(clause):
            concerning[node].append(str(number))
    return {node: ", ".join(numbers) for node, numbers in concerning.items()}


def _grouped(
    rows: Iterable[tuple[str, tuple[str, ...]]],
) -> list[tuple[list[str], tuple[str, ...]]]:
    groups = defaultdict(list)
    for node, alike in rows:
        groups[alike].append(node)
    ordered = sorted(groups, key=lambda alike: min(map(hostlist.natural_order, groups[alike])))
    return [(groups[alike], alike) for alike in ordered]


def _diagnosis(found: Acceptance, nodes: list[str]) -> Block:
    """With the node's own reason, where the row is of one node."""
    verdict = next((one for one in found.verdicts if one.node == nodes[0]), None)
    label = (
        DIAGNOSES[verdict.diagnosis].capitalize() if verdict and verdict.diagnosis else "None found"
    )
    is_telling = verdict and len(nodes) == 1 and verdict.verdict in ("watch", "drain")
    return [label, html.Small(verdict.reason) if verdict and is_telling else None]


def _listed(nodes: list[str], named: Named) -> Block:
    return (
        named(nodes[0])
        if len(nodes) == 1
        else html.Span(hostlist.compress(nodes), className="hosts")
    )


def failing(found: Acceptance, named: Named) -> Block:
    if not (clauses := _numbers(found, lambda clause: clause.failing)):
        return None
    diagnoses = {one.node: one.diagnosis or "" for one in found.verdicts}
    # A few nodes each have a row, with their reason.
    own = len(clauses) <= MOST_ROWS
    groups = _grouped((n, (clauses[n], diagnoses.get(n, ""), n * own)) for n in clauses)
    rows = [[_listed(nodes, named), alike[0], _diagnosis(found, nodes)] for nodes, alike in groups]
    return blocks.card(
        counted(len(clauses), "failing node"),
        blocks.copyable(hostlist.compress(clauses), "the failing nodes"),
        blocks.table(["Nodes", "Clauses", "Diagnosis"], rows),
    )


def unmeasured(found: Acceptance, named: Named) -> Block:
    if not found.unmeasured:
        return None
    lacking = defaultdict(list)
    for number, clause in enumerate(found.clauses, start=1):
        for why, nodes in clause.reasons.items():
            for node in hostlist.expand(nodes):
                lacking[node, why].append(str(number))
    diagnoses = {one.node: one.diagnosis or "" for one in found.verdicts}
    groups = _grouped(
        (node, (", ".join(numbers), why, diagnoses.get(node, "")))
        for (node, why), numbers in lacking.items()
    )
    rows = [
        [_listed(nodes, named), clauses, why[0].upper() + why[1:], _diagnosis(found, nodes)]
        for nodes, (clauses, why, _) in groups
    ]
    return blocks.card(
        counted(len(found.unmeasured), "unmeasured node"),
        blocks.copyable(hostlist.compress(found.unmeasured), "the unmeasured nodes"),
        blocks.table(["Nodes", "Clauses", "Why", "Diagnosis"], rows),
    )


def doubtful(found: Acceptance, named: Named) -> Block:
    """What the terms do not ask about, and whoever signs should still know."""
    told = found.failing | found.unmeasured
    others = [one for one in found.verdicts if one.node not in told]
    if not others:
        return None
    own = len(others) <= MOST_ROWS
    groups = _grouped((o.node, (o.verdict, o.diagnosis or "", o.node * own)) for o in others)
    rows = [[_listed(nodes, named), alike[0], _diagnosis(found, nodes)] for nodes, alike in groups]
    return blocks.card(
        f"{counted(len(others), 'node')} within the terms, yet in doubt",
        blocks.table(["Nodes", "Verdict", "Diagnosis"], rows),
        about="Against their peers and their past. This decides no clause.",
    )


def about(clause: ClauseOutcome) -> str:
    return f"{clause.subject} must be {clause.demand}; {COUNTS[clause.counts]}."


def particulars(clause: ClauseOutcome, named: Named) -> list[Block]:
    """What a clause came to, its failing nodes' figures, and what was left out."""
    missed = [one for one in clause.marks if not one.passed and not clause.whole]
    rows = [
        [
            [named(one.node), html.Small(one.detail) if one.detail else None],
            *told_apart(one.value, one.limit, clause.unit),
            words.signed(one.value / one.limit - 1) if one.limit else "–",
            f"{one.missed_runs:,} of {one.runs:,}",
            words.moment(one.time) if one.time else "undated",
        ]
        for one in missed[:MOST_ROWS]
    ]
    headings = ["Failing node", "Result", "Limit", "From the limit", "Runs that miss", "Run of"]
    notes = [f"These are the worst {MOST_ROWS} of {len(missed):,}."] * (len(missed) > MOST_ROWS)
    notes += [f"Unmeasured{f' ({n})' * bool(n)}: {why}." for why, n in clause.reasons.items()]
    notes += clause.notes
    notes += [f"Series: {words.keys(clause.tags)}."] * bool(clause.tags)
    return [
        html.P(clause.summary),
        blocks.table(headings, rows, numbers=range(1, 5)) if rows else None,
        *map(blocks.note, notes),
    ]
