import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from nodegauge.api.routes import statistics
from tests.in_process import in_process_api
from tests.tables import table

KEYS = ["memory_mode", "boot_id", "uptime", "bios", "peer", "switch", "message_size", "threads"]
KEYS += ["ranks", "nodes", "scaling", "cpu_frequency"]
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
ROUTES = ["distributions", "spreads", "timelines", "rankings", "uptime-effects", "links"]


def row(name, value, unit="GB/s", machine="alpha", node="n0", hours=0, **keys):
    time = (MONDAY + timedelta(hours=hours)).isoformat()
    cells = [machine, node, time, *name.split(), value, unit, *(keys.get(key, "") for key in KEYS)]
    return ",".join(map(str, cells))


def fleet():
    """Flat nodes differ by 2%; cache mode loses 2% a day of uptime; BIOS 2 gains 10%."""
    random = np.random.default_rng(5)
    for node, own in enumerate(random.normal(1, 0.02, 40)):
        for day in range(24):
            boot, up = divmod(day + node, 8)
            run = {"node": f"n{node}", "hours": 24 * day, "boot_id": f"{node}-{boot}"}
            run |= {"uptime": up * 86400, "bios": 1 + day // 12}
            noise = random.normal(1, 0.002, 3)
            slow = 0.5 if node == 7 else 1
            yield row("stream triad", 400 * own * slow * noise[0], memory_mode="flat", **run)
            yield row("stream triad", 300 * (1 - 0.02 * up) * noise[1], memory_mode="cache", **run)
            yield row("dgemm flops", own * (1.1 if day >= 12 else 1) * noise[2], "Tflop/s", **run)


def network():
    for hour in range(28 * 24):
        yield row("canary latency", 5 if hour % 168 == 33 else 2, "us", node="", hours=hour)
    for a in range(6):
        for b in set(range(6)) - {a}:
            latency = 3 if 2 in (a // 2, b // 2) else 1
            yield row(
                "pairs latency", latency, "us", node=f"n{a}", peer=f"n{b}", switch=f"s{a // 2}"
            )


def sweeps():
    for size in (2**n for n in range(4, 24)):
        yield row("pingpong bandwidth", 10 * size / (size + 4096), message_size=size)
    for count in (1, 2, 4, 8, 16):
        yield row("openmp overhead", 3 * math.sqrt(count) + 1, "us", threads=count)
        yield row("read rate", 10 * min(count, 4), threads=count)
        yield row("read rate_power", 200, "W", threads=count)
        yield row("cg time", 16 / count + 1, "s", nodes=count, ranks=4 * count, scaling="strong")
        yield row("hybrid time", 1 + abs(count - 4), "s", threads=count, ranks=16 // count)
        yield row("file-io write", 5 * count + 20, "MB/s", cpu_frequency=count * 10**9)


@pytest.fixture(scope="module")
def api(cluster):
    odd = [
        row("odd huge", value, "1", "odd", f"n{n % 3}", n, threads=n % 2, uptime=uptime, peer="n0")
        for n, (value, uptime) in enumerate(
            zip([0, -5, 1e-300, 1e100, 7] * 6, ["x", -1, 5, 10**17, 900, ""] * 5, strict=True)
        )
    ] + [row("odd zero", 0, "1", "odd", f"n{n}", n, threads=1) for n in range(20)]
    other = row("stream triad", 200, machine="beta", memory_mode="flat", threads=63)
    with in_process_api(cluster.new_database()) as api:
        del api.tasks["judge"]
        sent = api.upload(table(*fleet(), *network(), *sweeps(), *odd, other, keys=",".join(KEYS)))
        assert sent["status"] == "done", sent
        yield api


def one(api, route, name, **parameters):
    benchmark, metric = name.split()
    [item] = api.items(
        f"statistics/{route}", machine="alpha", benchmark=benchmark, metric=metric, **parameters
    )
    return item


def test_metrics_list_their_tags_and_series_come_in_pages(api):
    [triad] = [m for m in api.items("benchmarks", machine="alpha") if m["metric"] == "triad"]
    assert (triad["series"], triad["results"], triad["nodes"]) == (2, 1920, 40)
    assert triad["tags"] == {"memory_mode": ["cache", "flat"]}
    first = api.get("/api/v1/series", params={"limit": 2}).json()
    assert first["items"] + api.items("series", cursor=first["next"]) == api.items("series")


def test_a_distribution_names_its_outliers(api):
    found = one(api, "distributions", "stream triad", tag="memory_mode=Flat", of="nodes")
    assert found["results"] == 40
    assert found["quantiles"]["p50"] == pytest.approx(400e9, rel=0.01)
    assert found["robust_cv"] == pytest.approx(0.02, rel=0.3)
    assert [outlier["node"] for outlier in found["outliers"]] == ["n7"]
    assert sum(found["shares"]) == pytest.approx(39 / 40)


@pytest.mark.parametrize("budget", [6000, 300], ids=["all nodes", "a sample"])
def test_the_spread_of_flat_mode_belongs_to_the_node(api, monkeypatch, budget):
    monkeypatch.setattr(statistics, "RESULTS_WITH_CONTEXT", budget)
    found = one(api, "spreads", "stream triad", tag="memory_mode=flat")
    sources = {source["name"]: source for source in found["sources"]}
    assert 0 < found["results"] <= 2 * budget
    assert found["exact"] == (found["results"] == 960) == (budget > 960)
    assert sources["node"]["share"] > 0.9
    assert sources["run"]["cv"] == pytest.approx(0.002, rel=0.25)


def test_a_ranking_starts_with_the_worst_node(api):
    worst = one(api, "rankings", "stream triad", tag="memory_mode=flat")["levels"][0]
    assert (worst["node"], worst["deviation"]) == ("n7", pytest.approx(-0.5, abs=0.03))


def test_uptime_gives_the_reboot_interval_and_what_reboots_return(api):
    found = one(api, "uptime-effects", "stream triad", tag="memory_mode=cache")
    assert found["fresh"] == pytest.approx(300e9, rel=0.01)
    assert found["reboot_interval"] == pytest.approx(2.5 * 86400, rel=0.1)
    assert found["reboot_gain"] == pytest.approx(1 / 0.86 - 1, rel=0.02)
    assert one(api, "uptime-effects", "stream triad", tag="memory_mode=flat")["loss"] is None


def test_the_week_shows_the_congested_hour(api):
    week = one(api, "timelines", "canary latency")["week"]
    assert [(h["weekday"], h["hour"], h["results"]) for h in week if h["median"] > 3e-6] == [
        (1, 9, 4)
    ]


def test_links_know_a_receivers_switch_from_when_it_sent(api):
    found = one(api, "links", "pairs latency")
    slow = {(link["source"], link["target"]) for link in found["links"] if link["median"] > 2e-6}
    assert (found["between"], found["ends"], len(slow)) == ("switch", 3, 5)
    assert all("s2" in link for link in slow)


def test_curves_carry_what_evaluations_derive(api):
    def curve(name, x):
        return one(api, "curves", name, x=x)

    assert curve("pingpong bandwidth", "message_size")["half_bandwidth_size"] == pytest.approx(
        4096, rel=0.01
    )
    for name, x, line in (
        ("openmp overhead", "threads", (3e-6, 1e-6)),
        ("file-io write", "cpu_frequency", (5e-3, 20e6)),
    ):
        fit = curve(name, x)["fit"]
        assert (fit["slope"], fit["intercept"], fit["r_squared"]) == pytest.approx((*line, 1))
    read = curve("read rate", "threads")
    assert (read["saturation"], read["points"][-1]["per_watt"]) == (4, 40e9 / 200)
    last = curve("cg time", "nodes")["points"][-1]
    assert (last["tags"], last["efficiency"]) == ({"ranks": "64"}, pytest.approx(17 / 32))
    assert curve("hybrid time", "threads")["best_split"] == {
        "ranks": 4,
        "threads": 4,
        "gain_over_worst": 13,
    }


def test_curves_never_pool_series_and_can_be_split_by_context(api):
    found = api.items(
        "statistics/curves", machine="alpha", metric="triad", x="uptime", split="bios"
    )
    assert sorted(tuple(sorted(curve["tags"].values())) for curve in found) == [
        (bios, mode) for bios in "12" for mode in ("cache", "flat")
    ]


def test_periods_are_compared_with_what_changed_between_them(api):
    moment = (MONDAY + timedelta(days=12)).isoformat()
    sides = {"machine": "alpha", "benchmark": "dgemm", "since": moment, "against_until": moment}
    found = api.get("/api/v1/statistics/comparison", params=sides).json()
    [ratio] = found["ratios"]
    assert 1.09 < ratio["low"] < ratio["ratio"] < ratio["high"] < 1.11
    assert ratio["verdict"] == "better"
    assert found["context"] == [{"key": "bios", "value": "2", "against_value": "1"}]


def test_machines_with_other_tags_are_compared_and_say_so(api):
    found = api.get("/api/v1/statistics/comparison?machine=beta&against=alpha").json()
    [ratio] = found["ratios"]
    assert (ratio["against"]["tags"], ratio["unlike"]) == ({"memory_mode": "flat"}, ["threads"])
    assert ratio["ratio"] == pytest.approx(0.5, rel=0.02)


def test_a_node_has_its_history_and_its_latest_readings(api):
    history = one(api, "histories", "dgemm flops", node="n7")
    assert (len(history["results"]), len(history["reboots"])) == (24, 3)
    assert [change["key"] for change in history["changes"]] == ["bios"]
    readings = api.items("statistics/readings", machine="alpha", node="n7")
    worst = min(readings, key=lambda reading: reading["deviation"])
    assert (len(readings), worst["series"]["tags"]) == (3, {"memory_mode": "flat"})


def test_a_one_machine_token_reaches_no_other_machine_by_a_series_id(api):
    token = api.token("read", "beta")
    theirs = api.items("series", machine="alpha")[0]["id"]
    for route in ["series", *(f"statistics/{name}" for name in [*ROUTES, "histories", "curves"])]:
        wanted = {"series": theirs, "node": "n0", "x": "uptime"}
        assert api.get(f"/api/v1/{route}", params=wanted, headers=token).json()["items"] == []
    refused = api.get("/api/v1/statistics/comparison?machine=beta&against=alpha", headers=token)
    assert refused.status_code == 403


@pytest.mark.parametrize(
    "route",
    [
        *(f"{name}?machine=odd" for name in ROUTES),
        *(f"{name}?machine=odd&since=2100-01-01" for name in ROUTES),
        *(f"curves?machine=odd&x={x}" for x in ("threads", "uptime", "peer")),
        "comparison?machine=odd&tag=threads=0&against_tag=threads=1",
        "histories?machine=odd&node=n1",
        "readings?machine=odd&node=n1",
    ],
)
def test_zeros_negatives_and_absurd_values_give_an_answer(api, route):
    assert api.get(f"/api/v1/statistics/{route}").status_code == 200


@pytest.mark.parametrize(
    ("query", "advice"), [("machine=alpha", "narrow it"), ("tag=bios=2", "is context")]
)
def test_a_selection_that_cannot_work_is_refused_with_advice(api, query, advice):
    refused = api.get(f"/api/v1/statistics/timelines?{query}")
    assert (refused.status_code, advice in refused.json()["detail"]) == (422, True)
