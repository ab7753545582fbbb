"""Small tables of results, and terms held against them."""

import csv
import io

from nodegauge import formats
from nodegauge.acceptance.judge import judge
from nodegauge.acceptance.sources import TrialTable
from nodegauge.campaigns.file import read_terms
from nodegauge.model.measurement import Hints

TRIAD = "benchmark: stream, metric: triad"


def row(node, value, day=1, **keys):
    time = f"2026-03-{day:02}T04:00:00Z" if day else ""
    names = {"benchmark": "stream", "metric": "triad", "unit": "GB/s"}
    return {"machine": "m", "node": node, "time": time, "value": value} | names | keys


def fleet(values, day=1, **keys):
    """The nodes n1, n2 and so on."""
    return [row(f"n{number}", value, day, **keys) for number, value in enumerate(values, start=1)]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for one in rows for key in one))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def source(rows):
    return TrialTable(formats.parse(as_csv(rows), Hints()).table)


def terms(*clauses, head=""):
    text = f"machine: m\n{head}\nclauses:\n" + "".join(f"  - {{{one}}}\n" for one in clauses)
    return read_terms(text.encode(), "contract.yaml")


def held(rows, demand, head="", subject=TRIAD):
    """The outcome of one clause."""
    return judge(terms(f"{subject}, {demand}", head=head), source(rows)).clauses[0]
