"""What the user of a job should do."""

from collections.abc import Iterator, Sequence

from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.explain.nodes import short
from nodegauge.model.explanation import Answer, NotGood
from nodegauge.model.finding import Finding
from nodegauge.model.hostlist import compress, expand

_LONGEST_EXCLUDE = 200


def _remedies(
    job: AskedJob,
    findings: Sequence[Finding],
    not_good: Sequence[NotGood],
    exclude: str | None,
    ran_well: bool,
) -> Iterator[str]:
    """Another run costs allocation, so none is advised for a job that ran well or still runs."""
    is_blamed, still_runs = job.is_blamed_in(findings), job.record and not job.record.end
    repeat = not (ran_well or is_blamed or still_runs)
    if is_blamed:
        yield "Another run may cause the congestion again, so talk to the administrators first."
    if exclude:
        flag = f"--exclude={exclude}" if len(exclude) <= _LONGEST_EXCLUDE else "the --exclude below"
        which = "it again" if repeat else "later jobs"
        yield f"Submit {which} with {flag} to keep off nodes that are slow or may be."
    elif repeat and any(f.until and f.summary == of.reason for f in findings for of in not_good):
        yield "What was wrong with its nodes has ended, so run it again."
    if not is_blamed and (spells := [one for one in findings if one.kind == "contention"]):
        if not all(one.until for one in spells):
            yield f"The congestion goes on{', so wait' * repeat}."
        else:
            yield f"The congestion is over{', so run it again' * repeat}."
    if ran_well:
        return
    if any(f.kind in ("change", "slow-switch") and not f.until and not f.nodes for f in findings):
        yield "Tell the administrators: the machine itself is slower, and that has not ended."
    if unknown := [n for one in not_good if one.verdict == "unknown" for n in expand(one.nodes)]:
        yield f"Ask the administrators to test {short(compress(unknown))}."


def answer(
    job: AskedJob,
    answers: Sequence[Answer],
    findings: Sequence[Finding],
    not_good: Sequence[NotGood],
    exclude: str | None,
    is_judged: bool,
) -> Answer:
    states = {one.topic: one.state for one in answers}
    ran_well = states["speed"] == "good"
    said = list(_remedies(job, findings, not_good, exclude, ran_well))
    if ran_well:
        needs = "It need not be repeated" if said else "Nothing needs doing"
        said.insert(0, f"{needs}: it was no slower than usual.")
    elif not said:
        unsure = any(states[topic] == "unknown" for topic in ("nodes", "network", "file_system"))
        said.append(
            "What was wrong has ended."
            if findings and all(one.until for one in findings)
            else "No cause was found, but what is not known above may be one."
            if unsure
            else "Nothing on the machine accounts for it: look at its input, build and placement."
        )
    if not findings:
        said.insert(0, "No finding touched this job.")
    if not is_judged:
        said.append("New results are still being judged, so ask again in a minute.")
    return Answer("advice", "neutral", " ".join(said))
