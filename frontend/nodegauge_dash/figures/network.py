"""When and where the network is slow, and what load does to it."""

import calendar
from collections.abc import Sequence
from datetime import timedelta

from nodegauge.model.hostlist import natural_order
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Links, Ratio, SwitchTimeline, Timeline
from nodegauge.model.units import for_people
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import CALM_TO_CONGESTED, TAIL, Chart, hover


def slowdown(value: float, usual: float, lower_is_better: bool) -> float:
    """How many times slower than usual, for times and rates alike."""
    if value <= 0 or usual <= 0:
        return 1.0
    return min(value / usual if lower_is_better else usual / value, 1e12)


def week(timeline: Timeline) -> Chart:
    """A column for each hour in which the probe has ever run."""
    unit, hours = timeline.series.unit, sorted({one.hour for one in timeline.week})
    z: list[list[float | None]] = [[None] * len(hours) for _ in range(7)]
    texts = [[""] * len(hours) for _ in range(7)]
    for one in timeline.week:
        ratio = slowdown(one.median, timeline.quantiles.p50, timeline.series.better == "lower")
        z[one.weekday][hours.index(one.hour)] = axes.short(ratio)
        texts[one.weekday][hours.index(one.hour)] = hover(
            f"{calendar.day_name[one.weekday]}, {one.hour:02}:00 UTC",
            f"median {for_people(one.median, unit)} of {counted(one.results, 'result')}",
        )
    trace = {
        "type": "heatmap",
        "z": z,
        "zmin": 1,
        # Differences of a few percent are noise, and should look calm.
        "zmax": max(1.25, *(ratio or 0 for day in z for ratio in day)),
        "colorscale": CALM_TO_CONGESTED,
        "colorbar": axes.colour_bar("slowdown · lower is better", ticksuffix="×"),
        "xgap": 2,
        "ygap": 2,
        "hovertext": texts,
        "hoverinfo": "text",
        "hoverongaps": False,
    }
    layout = {
        "xaxis": axes.names_axis([f"{h:02}" for h in hours], 12, title={"text": "hour (UTC)"}),
        "yaxis": axes.names_axis(list(calendar.day_abbr), autorange="reversed"),
    }
    return Chart(
        [trace],
        layout,
        ["weekday", "hour_utc", "results", "median", "unit"],
        lambda: (
            (calendar.day_name[one.weekday], one.hour, one.results, one.median, unit)
            for one in timeline.week
        ),
        height=400,
    )


def matrix(found: Links) -> Chart:
    """Senders down, receivers across. A slow switch or card shows as a cross."""
    series = found.series
    names = sorted(
        {end for one in found.links for end in (one.source, one.target)}, key=natural_order
    )
    place = {name: index for index, name in enumerate(names)}
    z: list[list[float | None]] = [[None] * len(names) for _ in names]
    texts = [[""] * len(names) for _ in names]
    for one in found.links:
        row, column = place[one.source], place[one.target]
        z[row][column] = round(slowdown(one.median, found.median, series.better == "lower"), 3)
        texts[row][column] = hover(
            f"{words.shortened(one.source, 30)} → {words.shortened(one.target, 30)}",
            f"{for_people(one.median, series.unit)} ({one.results:,})",
        )
    # Calm is what the faster links do: of two switches, most pairs cross between them.
    ratios = sorted(ratio for row in z for ratio in row if ratio is not None) or [1]
    calm = min(ratios[len(ratios) // 4], 1)
    trace = {
        "type": "heatmap",
        "z": z,
        "zmin": calm,
        "zmax": max(1.25 * calm, ratios[-1]),
        "colorscale": CALM_TO_CONGESTED,
        "colorbar": axes.colour_bar("slowdown · lower is better", ticksuffix="×"),
        "xgap": 1,
        "ygap": 1,
        "hovertext": texts,
        "hoverinfo": "text",
        "hoverongaps": False,
    }
    small = {"tickfont": {"size": 10}}
    layout = {
        "xaxis": axes.names_axis(names, 24, title={"text": f"to {found.between}"}, **small),
        "yaxis": axes.names_axis(
            names, 24, title={"text": f"from {found.between}"}, autorange="reversed", **small
        ),
    }
    return Chart(
        [trace],
        layout,
        ["from", "to", "results", "median", "unit"],
        lambda: (
            (one.source, one.target, one.results, one.median, series.unit) for one in found.links
        ),
        height=400,
    )


def switches_over_time(found: SwitchTimeline) -> Chart:
    """A spell of the whole network shows as a column, and a slow switch as a row."""
    series, step = found.series, timedelta(seconds=found.step)
    names = sorted({one.switch for one in found.passages}, key=natural_order)
    first, last = (pick(one.time for one in found.passages) for pick in (min, max))
    columns = range((last - first) // step + 1)
    z: list[list[float | None]] = [[None] * len(columns) for _ in names]
    texts = [[""] * len(columns) for _ in names]
    for one in found.passages:
        row, column = names.index(one.switch), (one.time - first) // step
        z[row][column] = round(slowdown(one.median, found.median, series.better == "lower"), 2)
        texts[row][column] = hover(
            f"{words.shortened(one.switch, 30)}: {for_people(one.median, series.unit)}",
            f"{counted(one.results, 'result')} from {words.moment(one.time)}",
        )
    trace = {
        "type": "heatmap",
        "x": [axes.when(first + column * step) for column in range(len(columns) + 1)],
        "z": z,
        "zmin": 1,
        "zmax": max(1.25, *(ratio or 0 for row in z for ratio in row)),
        "colorscale": CALM_TO_CONGESTED,
        "colorbar": axes.colour_bar("slowdown · lower is better", ticksuffix="×"),
        "xgap": 1,
        "ygap": 1,
        "hovertext": texts,
        "hoverinfo": "text",
        "hoverongaps": False,
    }
    y_axis = axes.names_axis(names, len(names), autorange="reversed", tickfont={"size": 10})
    return Chart(
        [trace],
        {"xaxis": axes.TIME_AXIS, "yaxis": y_axis, "meta": axes.ZOOM_SETS_PERIOD},
        ["switch", "time", "results", "median", "unit"],
        lambda: ((p.switch, p.time, p.results, p.median, series.unit) for p in found.passages),
        height=max(90 + 14 * len(names), 220),
    )


def under_load(ratios: Sequence[Ratio]) -> Chart:
    """How many times slower each test is beside heavy traffic."""
    rows = [(slowdown(r.value, r.against_value, r.series.better == "lower"), r) for r in ratios]
    rows = sorted(rows, key=lambda row: -row[0])[:16]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [axes.short(factor) for factor, _ in rows],
        "y": list(range(len(rows))),
        "width": 0.6,
        "marker": {"color": TAIL},
        "text": [words.times(factor) for factor, _ in rows],
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": [
            hover(
                f"{for_people(one.value, one.series.unit)} loaded",
                f"{for_people(one.against_value, one.series.unit)} isolated",
                words.keys(one.series.tags),
            )
            for _, one in rows
        ],
        "hoverinfo": "text",
    }
    layout = {
        "xaxis": {"title": {"text": "times slower · lower is better"}, "ticksuffix": "×"},
        "yaxis": axes.names_axis([one.series.metric for _, one in rows], autorange="reversed"),
        "margin": {"r": 44},
    }
    return Chart(
        [trace],
        layout,
        ["metric", "tags", "loaded", "isolated", "unit", "ratio", "low", "high"],
        lambda: (
            (
                *(r.series.metric, words.keys(r.series.tags), r.value, r.against_value),
                *(r.series.unit, r.ratio, r.low, r.high),
            )
            for r in ratios
        ),
        height=70 + 32 * len(rows),
    )
