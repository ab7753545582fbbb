"""An acceptance on the terminal, and its report."""

import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from nodegauge.cli.showing import printable
from nodegauge.model import hostlist
from nodegauge.model.acceptance import Acceptance
from nodegauge.model.diagnosis import DIAGNOSES

_INDENT = " " * 9


def read_acceptance(answer: Mapping[str, Any]) -> Acceptance:
    return TypeAdapter(Acceptance).validate_python(answer)


def show_acceptance(found: Acceptance) -> None:
    origins = f"[{', '.join(found.origins)}] " * bool(found.origins)
    print(printable(f"{'PASS' if found.passed else 'FAIL'}: {origins}{found.summary}") + "\n")
    for number, clause in enumerate(found.clauses, start=1):
        title = f"{clause.name}: " * bool(clause.name) + f"{clause.subject} {clause.demand}"
        print(printable(f"{number:>2} {'pass' if clause.passed else 'FAIL'}  {title}"))
        lines = [clause.summary]
        lines += [f"Failing: {hostlist.compress(clause.failing)}"] * bool(clause.failing)
        lines += [
            f"Unmeasured: {nodes} ({why})" if nodes else f"Unmeasured: {why}"
            for why, nodes in clause.reasons.items()
        ]
        print(textwrap.indent("\n".join(map(printable, [*lines, *clause.notes])), _INDENT))
    diagnosed: dict[str, list[str]] = {}
    for one in found.verdicts:
        if one.diagnosis:
            diagnosed.setdefault(DIAGNOSES[one.diagnosis], []).append(one.node)
    for label, nodes in diagnosed.items():
        print(printable(f"Diagnosis of {hostlist.compress(nodes)}: {label}"))


def write_acceptance(found: Acceptance, path: Path) -> None:
    from nodegauge_dash.report.acceptance import acceptance_report

    path.write_text(acceptance_report(found), encoding="utf-8")
    sys.stdout.flush()
    print(printable(f"Wrote {path}."), file=sys.stderr)
