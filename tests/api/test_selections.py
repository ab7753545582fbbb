"""For seeded tables and selections, every figure equals a plain recomputation from the export."""

import csv
import io
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from statistics import median

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nodegauge.store.results import samples
from tests.in_process import in_process_api
from tests.tables import table, triad

START = datetime(2026, 3, 2, tzinfo=UTC)
DAYS = 20
MACHINES = ("alpha", "beta")
SHARES = {"min": 0, "p05": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p99": 0.99, "max": 1}
# Each example takes several requests, and a selection is short enough as it is.
unshrunk = settings(max_examples=15, phases=[Phase.generate])


def rows(machine):
    """Lopsided on purpose: levels step, some nodes run far more often, and some runs give 0."""
    draw = random.Random(machine)
    for node in range(draw.randint(9, 14)):
        own = draw.gauss(1, 0.05)
        for minute in draw.sample(range(DAYS * 1440), draw.choice([3, 12, 60])):
            time = START + timedelta(minutes=minute)
            head = f"{machine},n{node},{time.isoformat()}"
            level = own * (100, 130, 117)[minute // (7 * 1440)] * (draw.random() > 0.02)
            mode, threads = draw.choice(["flat", "cache"]), draw.choice([1, 8])
            value = level * threads * draw.gauss(1, 0.02)
            yield f"{head},stream,triad,{value},GB/s,{mode},{threads},{minute * 7 % 9973},"
            for device in range(3):
                yield f"{head},gemm,time,{draw.gauss(5 / own, 0.2)},s,{mode},,,{device}"


@pytest.fixture(scope="module")
def api(cluster):
    with in_process_api(cluster.new_database()) as api:
        del api.tasks["judge"]
        for machine in MACHINES:
            api.upload(table(*rows(machine), keys="memory_mode,threads,uptime,device"))
        for run in api.items("runs", limit=400)[::40]:
            api.post("/api/v1/exclusions", json={k: run[k] for k in ("machine", "node", "time")})
        yield api


def exported(api, **selection):
    """By series, the rows of the export that no one has excluded."""
    text = api.get("/api/v1/exports", params=selection).content.decode("utf-8-sig")
    out = {(one["machine"], one["node"], moment(one)) for one in api.items("exclusions")}
    found = defaultdict(list)
    for row in csv.DictReader(io.StringIO(text)):
        row |= {"time": moment(row), "value": float(row["value"])}
        if (row["machine"], row["node"], row["time"]) not in out:
            found[row["metric"], row["memory_mode"], row.get("threads") or None].append(row)
    return found


def moment(one):
    return datetime.fromisoformat(one["time"])


def key(series):
    return series["metric"], series["tags"]["memory_mode"], series["tags"].get("threads")


def by_series(api, route, **selection):
    return {key(one["series"]): one for one in api.items(f"statistics/{route}", **selection)}


def values(rows):
    return [row["value"] for row in rows]


def assert_quantiles(found, rows):
    assert found["results"] == len(rows)
    expected = dict(zip(SHARES, np.quantile(values(rows), list(SHARES.values())), strict=True))
    assert {name: found["quantiles"][name] for name in SHARES} == pytest.approx(expected)


def levels(rows):
    """Each node's latest result; of its devices, the one that took longest."""
    latest = {row["node"]: row["time"] for row in sorted(rows, key=lambda row: row["time"])}
    return {
        node: max(row["value"] for row in rows if (row["node"], row["time"]) == (node, time))
        for node, time in latest.items()
    }


@st.composite
def selections(draw):
    hours = sorted(draw(st.lists(st.integers(0, DAYS * 24), min_size=2, max_size=2)))
    since, until = ((START + timedelta(hours=hour)).isoformat() for hour in hours)
    optional = {
        "since": st.just(since),
        "until": st.just(until),
        "benchmark": st.sampled_from(["stream", "gemm"]),
        "tag": st.sampled_from(["memory_mode=cache", "memory_mode=flat", "threads=8"]),
    }
    return draw(st.fixed_dictionaries({"machine": st.sampled_from(MACHINES)}, optional=optional))


@unshrunk
@given(selections())
def test_distributions_timelines_and_rankings_are_those_of_the_export(api, selection):
    expected = exported(api, **selection)
    routes = ("distributions", "timelines", "rankings", "spreads")
    shapes, lines, rankings, spreads = (by_series(api, route, **selection) for route in routes)
    assert shapes.keys() == lines.keys() == rankings.keys() == spreads.keys() == expected.keys()
    for name, rows in expected.items():
        assert_quantiles(shapes[name], rows)
        assert_quantiles(lines[name], rows)
        if len(rows) >= 3 and (centre := median(values(rows))):
            scatter = 1.4826 * median(abs(value - centre) for value in values(rows))
            assert shapes[name]["robust_cv"] == pytest.approx(scatter / centre)
        step = timedelta(seconds=lines[name]["step"])
        for interval in lines[name]["intervals"]:
            start = moment(interval)
            assert_quantiles(interval, [row for row in rows if start <= row["time"] < start + step])
        assert {one["node"]: one["value"] for one in rankings[name]["levels"]} == levels(rows)
        assert rankings[name]["median"] == pytest.approx(median(levels(rows).values()))
        logs = np.log([value for value in values(rows) if value > 0])
        assert spreads[name]["results"] == len(logs)
        if len(logs) >= 60:
            variance = sum(source["cv"] ** 2 for source in spreads[name]["sources"])
            # Loosely: they are estimated for all nodes, and here a node or two has most results.
            assert variance == pytest.approx(logs.var(), rel=0.5)


@unshrunk
@given(selections(), selections())
def test_a_ratio_is_that_of_the_two_exports_medians(api, ours, theirs):
    theirs = {name: theirs[name] for name in ("machine", "since", "until") if name in theirs}
    theirs |= {name: ours[name] for name in ("benchmark", "tag") if name in ours}
    against = {f"against_{name}": theirs[name] for name in theirs.keys() - {"machine", "benchmark"}}
    wanted = ours | against | {"against": theirs["machine"]}
    found = api.get("/api/v1/statistics/comparison", params=wanted).json()["ratios"]
    left, right = exported(api, **ours), exported(api, **theirs)
    assert {key(one["series"]) for one in found if not one["unlike"]} == {
        name
        for name in left.keys() & right.keys()
        if median(values(left[name])) and median(values(right[name]))
    }
    for one in found:
        over, under = values(left[key(one["series"])]), values(right[key(one["against"])])
        assert (one["results"], one["against_results"]) == (len(over), len(under))
        assert (one["value"], one["against_value"], one["ratio"]) == pytest.approx(
            (median(over), median(under), median(over) / median(under))
        )
        assert one["low"] is None or one["low"] <= one["ratio"] <= one["high"]


@unshrunk
@given(selections(), st.sampled_from(["threads", "uptime"]))
def test_the_points_of_curves_share_out_the_export(api, selection, x):
    expected = exported(api, **selection | {"benchmark": "stream"})
    seen = 0
    for curve in api.items("statistics/curves", x=x, **selection | {"benchmark": "stream"}):
        for point in curve["points"]:
            rows = expected[key(curve | {"tags": {"threads": point["x"]} | curve["tags"]})]
            low, high = point["span"] or [point["number"]] * 2
            assert_quantiles(point, [row for row in rows if low <= float(row[x]) <= high])
            seen += point["results"]
    assert seen == sum(map(len, expected.values()))


@unshrunk
@given(selections(), st.integers(0, 8))
def test_a_node_stands_beside_the_fleet_of_its_time(api, selection, number):
    selection = {k: v for k, v in selection.items() if k in ("machine", "since", "until")}
    expected, node = exported(api, **selection), f"n{number}"
    found = by_series(api, "readings", node=node, **selection)
    assert found.keys() == {name for name, rows in expected.items() if node in levels(rows)}
    for name, reading in found.items():
        then = levels([r for r in expected[name] if r["time"] < moment(reading) + timedelta(1)])
        assert (reading["value"], reading["nodes"]) == (then[node], len(then))
        assert reading["fleet"] == pytest.approx(median(then.values()))


def test_a_sampled_series_has_one_median_whatever_is_asked_for_with_it(api, monkeypatch):
    monkeypatch.setattr(samples, "EXACT_RESULTS", 1000)
    draw = random.Random(1)
    large = [
        triad(draw.gauss(9 + day, 1), "large", f"n{node}", f"2026-03-0{day}T0{node % 10}:00")
        + f",{mode}"
        for mode in ("flat", "cache")
        for day in range(1, 4)
        for node in range(600)
    ]
    api.upload(table(*large, keys="memory_mode"))
    flat, name = {"machine": "large", "tag": "memory_mode=flat"}, ("triad", "flat", None)
    alone = by_series(api, "distributions", **flat)[name]
    sides = flat | {"against_tag": "memory_mode=cache"}
    [ratio] = api.get("/api/v1/statistics/comparison", params=sides).json()["ratios"]
    [curve] = api.items("statistics/curves", x="memory_mode", **flat)
    medians = {
        by_series(api, "distributions", machine="large")[name]["quantiles"]["p50"],
        by_series(api, "timelines", machine="large")[name]["quantiles"]["p50"],
        curve["points"][0]["quantiles"]["p50"],
        ratio["value"],
    }
    assert (alone["exact"], curve["exact"], alone["results"]) == (False, False, 1800)
    assert medians == {alone["quantiles"]["p50"]}
    assert ratio["value"] == pytest.approx(median(values(exported(api, **flat)[name])), rel=0.003)
    hour = flat | {"since": "2026-03-01T09:00", "until": "2026-03-02T01:00"}
    assert_quantiles(by_series(api, "distributions", **hour)[name], exported(api, **hour)[name])


@pytest.mark.parametrize("route", ["measurements", "runs", "statistics/distributions"])
def test_a_period_can_begin_so_long_ago(api, route):
    now = datetime.now(UTC)
    times = [(now - timedelta(days=days)).isoformat() for days in (3, 10)]
    machine = route.replace("/", "-")
    api.upload(table(*(f"{machine},n1,{time},stream,triad,1,GB/s" for time in times)))

    def results(**period):
        return sum(one.get("results") or 1 for one in api.items(route, machine=machine, **period))

    assert (results(since="7d"), results(since="2w"), results(until="2w")) == (1, 2, 0)
