"""Why a node is slow: the diagnosis and its proof, its state, and how that differs."""

from collections.abc import Sequence

from dash import html

from nodegauge.model.catalogue import Run
from nodegauge.model.diagnosis import DIAGNOSES, Diagnosis, OddKey, SensorReading
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.state import ERROR_COUNTERS, LASTING_KEYS
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

# Enough to get past a sweep's worth of imported results, which tell no state.
RUNS_FOR_STATE = 100
_IDENTITY = ("cpu", "rack", "switch", "boot_id")
_LONGEST_VALUE = 200


def badge(diagnosis: Diagnosis | None) -> Block:
    return blocks.badge(DIAGNOSES[diagnosis], "info") if diagnosis else None


def why(finding: MarkedFinding) -> Block:
    """The proof of a diagnosis. Without one, what was looked at."""
    normal = f"Checked and found normal: {', '.join(finding.checked)}." * bool(finding.checked)
    if finding.diagnosis:
        proof = html.Ul([html.Li(phrase) for phrase in finding.proof], className="proof")
        title = html.H3(f"Diagnosis: {DIAGNOSES[finding.diagnosis]}")
        return html.Div([title, proof, blocks.note(normal) if normal else None])
    if not finding.nodes or finding.effect >= 0:
        return None
    lacking = "Its results come with no state or sensors that could tell."
    if finding.sensors or finding.differences:
        lacking = "Nothing that was recorded proves a cause."
    return html.Div([html.H3("No diagnosis"), blocks.note(normal or lacking)])


def _sensor_row(one: SensorReading) -> list[str]:
    figures = (
        "–" if x is None else for_people(x, one.unit) for x in (one.value, one.peers, one.past)
    )
    return [f"{one.benchmark} {one.metric}".strip(), *figures]


def _key_row(one: OddKey) -> list[str]:
    values = one.value or "none", one.usual or "–", one.past or "–"
    return [one.key, *(words.shortened(text, _LONGEST_VALUE) for text in values)]


def against_class(
    who: str, findings: Sequence[MarkedFinding], now: Sequence[OddKey] = (), width: int = 12
) -> Block:
    """What `findings` saw, and the differences that hold `now`. Nothing if there is neither."""
    keys = {one.key: one for finding in findings[::-1] for one in finding.differences}
    keys |= {one.key: one for one in now if one.key not in keys or keys[one.key].value != one.value}
    sensors = {(s.benchmark, s.metric): s for finding in findings[::-1] for s in finding.sensors}
    rows = [*(_key_row(keys[key]) for key in sorted(keys)), *map(_sensor_row, sensors.values())]
    if not rows:
        return None
    about = "State that differs" + ", and the sensors at the latest bad results" * bool(sensors)
    table = blocks.table(["", who, "Its class", "Before"], rows)
    return blocks.card("Against its class", table, about=about, width=width)


def state(visit: Visit, machine: str, node: str, unlike: Sequence[OddKey] = ()) -> Block:
    """Of each key the latest that a run of the node told."""
    runs = visit.items(Run, "/runs", machine=machine, node=node, limit=RUNS_FOR_STATE)
    runs = [run for run in runs if run.node == node and run.context.keys() & LASTING_KEYS]
    if not runs:
        return None
    told = {key: value for run in runs[::-1] for key, value in run.context.items()}
    usual = {one.key: one.usual for one in unlike}
    entries = [
        html.Div(
            [
                html.Dt(key),
                html.Dd(words.shortened(told[key], 10 * _LONGEST_VALUE)),
                html.Dd(f"its class: {usual[key]}", className="unlike") if key in usual else None,
            ]
        )
        for key in (*_IDENTITY, *sorted(LASTING_KEYS), *ERROR_COUNTERS)
        if key in told
    ]
    about = f"As recorded on {words.moment(runs[0].time)}"
    return blocks.card("State", html.Dl(entries, className="state-keys"), about=about)


def ticket_button(visit: Visit, machine: str, node: str) -> Block:
    return html.A(
        [blocks.icon("download"), "Page for the vendor"],
        href=visit.to("/ticket.html", machine=machine, node=node),
        className="button",
    )
