"""Selecting machines, metrics, tags and periods through the address."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from dash import html

from nodegauge.model.catalogue import Machine, Metric, Series
from nodegauge.model.hostlist import natural_order
from nodegauge.model.tags import as_number, read_pairs, sort_keys
from nodegauge.model.times import EARLIEST, read_duration, read_moment, time_text
from nodegauge_dash import blocks, controls, words
from nodegauge_dash.figures.curves import key_text
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

MOST_TAG_MENUS = 4
# What a choice of machine or metric makes void.
OF_METRIC = ("benchmark", "metric", "unit", "tag")
_PERIODS = {
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
}


def machines(visit: Visit) -> list[Machine]:
    """The largest first."""
    found = visit.items(Machine, "/machines")
    return sorted(found, key=lambda one: (one.is_published, -one.nodes, -one.series))


def nothing_yet(visit: Visit) -> Block:
    """The page of a site, or a machine, without results."""
    uploads = blocks.link("upload a benchmark's output", visit.to("/uploads"))
    if machine := visit.one("machine"):
        everything = blocks.link("See the other machines", visit.to(visit.path))
        return blocks.empty(
            f"There are no results of {machine}", [everything, ", or ", uploads, "."]
        )
    command = f"nodegauge-collect run --suite quick --server {visit.origin}{visit.prefix}"
    return blocks.empty(
        "No results yet",
        ["Measure a node, with a token in NODEGAUGE_TOKEN, or ", uploads, "."],
        blocks.copyable(command, "the command"),
    )


def nothing_matches(visit: Visit) -> Block:
    address = visit.to(visit.path, machine=visit.one("machine"))
    return blocks.empty(
        "No results match this selection", blocks.link("Clear the filters", address)
    )


def marked(name: str, origin: str | None) -> str:
    """A machine's name in a menu or a sentence, which says if its data is not measured here."""
    return f"{name} ({origin})" if origin and origin not in name else name


def machine_menu(
    visit: Visit,
    among: Iterable[Metric | Series | Machine],
    chosen: str | None,
    *,
    every: bool = False,
    drops: Sequence[str] = OF_METRIC,
    title: str = "Machine",
    parameter: str = "machine",
) -> Block:
    origins = {m.name if isinstance(m, Machine) else m.machine: m.origin for m in among}
    names = sorted(origins, key=lambda name: (origins[name] == "published", natural_order(name)))
    options = [("All machines", "")] * every + [(marked(n, origins[n]), n) for n in names]
    return controls.parameter(
        visit, title, parameter, options, chosen or "", drops=drops, width=190
    )


def same_metric(one: Metric | Series, other: Metric | Series) -> bool:
    return (one.benchmark, one.metric, one.unit) == (other.benchmark, other.metric, other.unit)


def asked_for(visit: Visit, one: Metric | Series) -> bool:
    """Whether the address names no other benchmark, metric or unit."""
    return all(
        (visit.one(name) or getattr(one, name)).lower() == getattr(one, name).lower()
        for name in ("benchmark", "metric", "unit")
    )


def metric_menu(
    visit: Visit,
    among: Sequence[Metric | Series],
    chosen: Metric | Series | None,
    drops: Sequence[str] = ("tag",),
) -> Block:
    units: dict[tuple[str, str], set[str]] = {}
    for one in among:
        units.setdefault((one.benchmark, one.metric), set()).add(one.unit)

    def option(benchmark: str, metric: str, unit: str) -> controls.Option:
        which = unit if len(units.get((benchmark, metric), ())) > 1 else None
        changes = dict.fromkeys(drops) | {"benchmark": benchmark, "metric": metric, "unit": which}
        return " ".join(filter(None, [benchmark, metric, which])), visit.here(**changes)

    options = [option(*names, unit) for names in sorted(units) for unit in sorted(units[names])]
    current = option(chosen.benchmark, chosen.metric, chosen.unit)[1] if chosen else None
    return controls.choice("Metric", options, current, 200)


def wanted_tags(visit: Visit) -> dict[str, str]:
    return sort_keys(read_pairs(visit.many("tag")))[0]


def with_tags(visit: Visit, series: Iterable[Series], but: Sequence[str] = ()) -> list[Series]:
    wanted = {key: value for key, value in wanted_tags(visit).items() if key not in but}
    return [one for one in series if wanted.items() <= one.tags.items()]


def in_order(key: str, values: Iterable[str]) -> list[str]:
    return sorted(set(values), key=lambda value: (as_number(key, value) or 0, natural_order(value)))


def tag_menus(visit: Visit, series: Sequence[Series], but: Sequence[str] = ()) -> list[Block]:
    """A menu for each tag in use, and for those that best tell these series apart."""
    wanted = wanted_tags(visit)
    keys = {key for one in series for key in one.tags}
    telling = [key for key in keys if len({one.tags.get(key) for one in series}) > 1]
    telling.sort(key=lambda key: (-sum(one.results for one in series if key in one.tags), key))
    shown = [key for key in dict.fromkeys([*telling, *wanted]) if key not in but]

    def address(key: str, value: str | None) -> str:
        return visit.here(tag=[f"{k}={v}" for k, v in sorted((wanted | {key: value}).items()) if v])

    menus = []
    for place, key in enumerate(shown):
        if place < MOST_TAG_MENUS or key in wanted:
            values = [one.tags[key] for one in with_tags(visit, series, [key]) if key in one.tags]
            values = in_order(key, [*values, wanted[key]] if key in wanted else values)
            options = [("Any", address(key, None))]
            options += [(key_text(key, value), address(key, value)) for value in values]
            menus.append(controls.choice(key, options, address(key, wanted.get(key)), 112))
    return menus


def bound(time: datetime | None) -> str | None:
    return time_text(time) if time else None


def period(visit: Visit, newest: datetime) -> dict[str, str | None]:
    """`since` and `until` for the API. `last` counts back from the newest result, not from now."""
    since, until = (read_moment(visit.one(name), visit.now) for name in ("since", "until"))
    if not since and (last := visit.one("last")):
        since = max(min(newest, until or newest) - read_duration(last), EARLIEST)
    return {"since": bound(since), "until": bound(until)}


def period_text(
    chosen: Mapping[str, str | None], series: Iterable[Series | Metric] = (), prefix: str = ""
) -> str:
    """As in "results from 1 Mar 2026 on". Of all time, it gives the dates of these series."""
    since, until = (read_moment(chosen.get(prefix + name)) for name in ("since", "until"))
    dated = [one for one in series if one.origin != "published"]
    if since or until or not dated:
        return words.period(since, until)
    last = words.day(max(one.last for one in dated))
    if not (starts := [one.first for one in dated if isinstance(one, Series)]):
        return f"of all time, up to {last}"
    first = words.day(min(starts))
    return f"of {last}" if first == last else f"of all time, {first} to {last}"


def on_both_sides(selection: Mapping[str, object]) -> dict[str, object]:
    """Tags and a period as the parameters of a comparison."""
    return {**selection, **{f"against_{name}": value for name, value in selection.items()}}


def time_field(title: str, name: str, value: str | None) -> Block:
    """It shows a time as people type it."""
    plain = re.sub(r"(?:T00:00)?:00Z$|Z$", "", value or "").replace("T", " ")
    return controls.field(title, name, plain, "a date, or 7d", 128)


def period_menu(visit: Visit) -> Block:
    """The usual periods, and a range of dates."""

    def address(last: str | None) -> str:
        return visit.here(last=last, since=None, until=None)

    options = [
        ("All time", address(None)),
        *((text, address(last)) for last, text in _PERIODS.items()),
    ]
    current = address(visit.one("last"))
    if visit.one("since") or visit.one("until"):
        current = visit.here()
        options.append(("These dates", current))
    elif (last := visit.one("last")) and last not in _PERIODS:
        options.append((f"Last {last}", current))
    dates = controls.search(
        address(None),
        time_field("From (UTC)", "since", visit.one("since")),
        time_field("Before", "until", visit.one("until")),
        controls.submit("Apply"),
    )
    return html.Div([controls.choice("Period", options, current, 125), dates], className="form")


def shared_tags(tag_sets: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {k: v for k, v in tag_sets[0].items() if all(tags.get(k) == v for tags in tag_sets)}


def telling_tags(tag_sets: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """Of each, the tags that not all share."""
    shared = shared_tags(tag_sets)
    return [{key: value for key, value in tags.items() if key not in shared} for tags in tag_sets]


def report_button(visit: Visit, machine: str, **selection: str | None) -> Block:
    address = visit.to("/report.html", machine=machine, **selection)
    return html.A([blocks.icon("report"), "Report"], href=address, className="button")
