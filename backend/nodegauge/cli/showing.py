"""Text, tables and findings for the terminal."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime

from nodegauge.model.batch_job import BatchJob
from nodegauge.model.columns import Column
from nodegauge.model.explanation import Explanation
from nodegauge.model.finding import Finding, MarkedFinding
from nodegauge.model.hostlist import compress
from nodegauge.model.plurals import counted
from nodegauge.model.suspect import Suspect
from nodegauge.model.times import time_text
from nodegauge.model.verdict import Verdict

_LONGEST_HOSTLIST = 400
_SHOWN_COLUMNS = 60
_SHOWN_NODES = 40
_SHOWN_SUSPECTS = 3


def printable(text: str) -> str:
    """Somebody's text without what would steer the terminal, or what it cannot show."""
    shown = "".join(c if c.isprintable() else "?" for c in text)
    return shown.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)


def show_table(rows: Sequence[Mapping[str, object]], right: Container[str] = ("id",)) -> None:
    """Under the rows' keys as headings. A column that is empty throughout is left out."""
    if not rows:
        print("There are none.")
        return
    texts = [{key: "" if cell is None else str(cell) for key, cell in row.items()} for row in rows]
    longest = {key: max(len(row[key]) for row in texts) for key in texts[0]}
    widths = {key: max(width, len(key)) for key, width in longest.items() if width}
    for row in [{key: key for key in widths}, *texts]:
        cells = (f"{row[key]:{'>' if key in right else '<'}{widths[key]}}" for key in widths)
        print(printable("  ".join(cells).rstrip()))


def column_lines(columns: Iterable[Column]) -> list[str]:
    taken = list(dict.fromkeys((one.name, one.meaning) for one in columns))
    width = min(40, max(len(name) for name, _ in taken))
    lines = [printable(f"  {name:{width}}  {meaning}") for name, meaning in taken[:_SHOWN_COLUMNS]]
    more = [f"  and {len(taken) - len(lines):,} more"] if taken[_SHOWN_COLUMNS:] else []
    return ["Columns, which --column NAME=USE corrects:", *lines, *more]


def minute_text(time: datetime | None) -> str | None:
    return f"{time:%Y-%m-%dT%H:%MZ}" if time else None


def show_jobs(jobs: Iterable[BatchJob]) -> None:
    rows = [
        {"machine": job.machine, "id": job.id, "start": time_text(job.start)}
        | {"end": job.end and time_text(job.end), "state": job.state, "size": job.size}
        | {"nodes": job.nodes[:_SHOWN_NODES] + "..." * bool(job.nodes[_SHOWN_NODES:])}
        | {"user": job.user, "name": job.name, "origin": job.origin}
        for job in jobs
    ]
    show_table(rows, right={"id", "size"})


def _job_text(job: BatchJob) -> str:
    about = filter(None, [job.name, job.user, counted(job.size, "node")])
    return f"{job.id} ({', '.join(about)})"


def _suspects(suspects: Sequence[Suspect]) -> str:
    best = (f"{_job_text(one.job)} {one.fit:.0%}" for one in suspects[:_SHOWN_SUSPECTS])
    return f"Jobs by their fit in time: {'; '.join(best)}"


def _state(finding: Finding) -> str:
    marked = finding if isinstance(finding, MarkedFinding) else None
    if marked and marked.repair in ("in-repair", "awaiting-test", "closed"):
        return marked.repair
    if finding.until:
        return "ended"
    if marked and marked.muted:
        return "muted"
    return "acknowledged" if marked and marked.acknowledged else "open"


def _paragraphs(finding: Finding) -> list[str]:
    origin = f"[{finding.origin}] " if finding.origin else ""
    texts = [origin + finding.summary, "> " + finding.advice]
    texts += [_suspects(finding.suspects)] if finding.suspects else []
    if isinstance(finding, MarkedFinding):
        marks = {"Owner": finding.owner, "Ticket": finding.ticket, "Note": finding.note}
        texts += [f"{name}: {text}" for name, text in marks.items() if text]
    return texts


def show_findings(findings: Sequence[Finding]) -> None:
    """Each with its advice beneath it."""
    if not findings:
        return
    ids = [one.id if isinstance(one, MarkedFinding) else "" for one in findings]
    id_width = max(map(len, ids))
    id_width += 2 * bool(id_width)
    heading = f"{'id' if id_width else '':{id_width}}{'kind':16}{'state':14}{'effect':>7}  "
    width = max(shutil.get_terminal_size((120, 0)).columns - len(heading), 40)
    print(heading + "finding")
    for id_, finding in zip(ids, findings, strict=True):
        start = f"{id_.ljust(id_width)}{finding.kind:16}{_state(finding):14}"
        start += f"{finding.effect:+7.1%}  "
        for text in _paragraphs(finding):
            for line in textwrap.wrap(printable(text), width, break_on_hyphens=False):
                print(start + line)
                start = " " * len(heading)


def show_verdicts(verdicts: Sequence[Verdict]) -> None:
    """The nodes that are not good, as a hostlist for each verdict."""
    for name in ("drain", "watch", "unknown"):
        if nodes := [one.node for one in verdicts if one.verdict == name]:
            listed = compress(nodes)
            short = len(listed) <= _LONGEST_HOSTLIST
            print(printable(f"{name + ':':9}{listed if short else counted(len(nodes), 'node')}"))


def show_explanation(found: Explanation) -> None:
    """The answers in their order, then the lists behind them."""
    nodes, origin = compress(found.nodes), found.record and found.record.origin
    nodes = nodes if len(nodes) <= _SHOWN_NODES else counted(len(found.nodes), "node")
    who = f"Job {found.job}" if found.job else "A job"
    where = f"{found.machine}{f' [{origin}]' if origin else ''}: {nodes}"
    print(printable(f"{who} on {where}, {time_text(found.since)} to {time_text(found.until)}"))
    width = max(shutil.get_terminal_size((120, 0)).columns - 14, 40)
    for answer in found.answers:
        start = answer.topic.replace("_", " ")
        text = printable(answer.text)
        for line in textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False):
            print(f"{start:14}{line}")
            start = ""
    if found.exclude:
        print(f"{'':14}" + printable(f"--exclude={shlex.quote(found.exclude)}"))
    if found.findings:
        print()
        show_findings(found.findings)
