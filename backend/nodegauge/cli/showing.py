"""Text, tables and findings for the terminal."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from nodegauge.model.columns import Column
from nodegauge.model.hostlist import compress

_LONGEST_HOSTLIST = 400
_SHOWN_COLUMNS = 60
_SHOWN_NODES = 40
_SHOWN_SUSPECTS = 3


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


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


def show_jobs(jobs: Sequence[Mapping[str, Any]]) -> None:
    """Batch jobs in their JSON form."""
    rows = [
        {key: job[key] for key in ("machine", "id", "start", "end", "state", "size")}
        | {"nodes": job["nodes"][:_SHOWN_NODES] + "..." * bool(job["nodes"][_SHOWN_NODES:])}
        | {key: job[key] for key in ("user", "name", "origin")}
        for job in jobs
    ]
    show_table(rows, right={"id", "size"})


def job_text(job: Mapping[str, Any]) -> str:
    about = filter(None, [job["name"], job["user"], counted(job["size"], "node")])
    return f"{job['id']} ({', '.join(about)})"


def _suspects(suspects: Sequence[Mapping[str, Any]]) -> str:
    best = (f"{job_text(one['job'])} {one['fit']:.0%}" for one in suspects[:_SHOWN_SUSPECTS])
    return f"Jobs by their fit in time: {'; '.join(best)}"


def show_findings(findings: Sequence[Mapping[str, Any]]) -> None:
    """Findings in their JSON form, each with its advice beneath it."""
    if not findings:
        return
    id_width = max(len(str(finding.get("id", ""))) for finding in findings)
    id_width += 2 * bool(id_width)
    heading = f"{'id' if id_width else '':{id_width}}{'kind':16}{'state':14}{'effect':>7}  "
    width = max(shutil.get_terminal_size((120, 0)).columns - len(heading), 40)
    print(heading + "finding")
    for finding in findings:
        state = "ended" if finding["until"] else "muted" if finding.get("muted") else "open"
        state = "acknowledged" if state == "open" and finding.get("acknowledged") else state
        if finding.get("repair") in ("in-repair", "awaiting-test", "closed"):
            state = finding["repair"]
        origin = f"[{finding['origin']}] " if finding.get("origin") else ""
        texts = [origin + finding["summary"], "> " + finding["advice"]]
        texts += [_suspects(finding["suspects"])] if finding.get("suspects") else []
        marks = ("owner", "ticket", "note")
        texts += [f"{name.title()}: {finding[name]}" for name in marks if finding.get(name)]
        start = f"{finding.get('id', ''):{id_width or ''}}{finding['kind']:16}{state:14}"
        start += f"{finding['effect']:+7.1%}  "
        for text in texts:
            for line in textwrap.wrap(printable(text), width, break_on_hyphens=False):
                print(start + line)
                start = " " * len(heading)


def show_verdicts(verdicts: Sequence[Mapping[str, Any]]) -> None:
    """The nodes that are not good, as a hostlist for each verdict."""
    for name in ("drain", "watch", "unknown"):
        if nodes := [one["node"] for one in verdicts if one["verdict"] == name]:
            listed = compress(nodes)
            short = len(listed) <= _LONGEST_HOSTLIST
            print(printable(f"{name + ':':9}{listed if short else counted(len(nodes), 'node')}"))


def show_explanation(found: Mapping[str, Any]) -> None:
    """In its JSON form: the answers in their order, then the lists behind them."""
    nodes, origin = compress(found["nodes"]), (found["record"] or {}).get("origin")
    nodes = nodes if len(nodes) <= _SHOWN_NODES else counted(len(found["nodes"]), "node")
    who = f"Job {found['job']}" if found["job"] else "A job"
    where = f"{found['machine']}{f' [{origin}]' if origin else ''}: {nodes}"
    print(printable(f"{who} on {where}, {found['since']} to {found['until']}"))
    width = max(shutil.get_terminal_size((120, 0)).columns - 14, 40)
    for answer in found["answers"]:
        start = answer["topic"].replace("_", " ")
        text = printable(answer["text"])
        for line in textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False):
            print(f"{start:14}{line}")
            start = ""
    if found["exclude"]:
        print(f"{'':14}" + printable(f"--exclude={shlex.quote(found['exclude'])}"))
    if found["findings"]:
        print()
        show_findings(found["findings"])
