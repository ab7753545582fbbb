"""The figures on the pages, worked out by hand. Pages are drawn on the API in this process."""

import csv
import io
import json
import re
from urllib.parse import parse_qsl, urlsplit

import plotly.graph_objects as go
import pytest
from plotly.io.json import to_json_plotly

from nodegauge.client import Client
from nodegauge.model import hostlist
from nodegauge.papers.values import published_table
from nodegauge_dash import words
from nodegauge_dash.page import all_pages
from nodegauge_dash.report import write_report
from nodegauge_dash.visit import Visit
from tests.dash import situations
from tests.dash.callbacks import figures, of_class, texts, walk
from tests.dash.situations import ago
from tests.in_process import in_process_api


@pytest.fixture(scope="module")
def client(cluster):
    with in_process_api(cluster.new_database()) as api, Client("http://testserver") as client:
        for name in ("steps", "two_machines", "devices", "slow_switch", "one_sweep_a_mode"):
            api.upload(situations.table(getattr(situations, name)))
        api.upload(published_table(), bulk=True, tag="context.origin=published")
        client.close()
        client._http = api
        yield client
        client._http = Client("http://testserver")._http


class Drawn:
    def __init__(self, client, address):
        address = urlsplit(address)
        self.visit, page = Visit(client, address.path, address.query), all_pages()[address.path]
        blocks = [*page.draw(self.visit), *(page.details(self.visit) if page.details else [])]
        self.tree = json.loads(to_json_plotly(blocks))
        self.answer = texts(of_class(self.tree, "answer"))
        for figure in figures(self.tree).values():
            go.Figure({"data": figure["data"], "layout": figure["layout"] | {"template": None}})

    def csv(self, chart):
        return list(csv.DictReader(io.StringIO(self.visit.charts[chart].csv())))

    def card(self, title):
        return next(one for one in of_class(self.tree, "card") if texts(one).startswith(title))

    def rows(self, title):
        return [texts(one) for one in walk(self.card(title)) if one.get("type") == "Tr"][1:]

    def link(self, text):
        links = (one for one in walk(self.tree) if "href" in one.get("props", {}))
        return next(one["props"]["href"] for one in links if texts(one).startswith(text))


def day(days):
    return words.day(ago(days))


def test_a_change_is_compared_with_the_level_just_before_it(client):
    last = Drawn(client, "/compare?machine=steps&by=time").answer
    assert "117 GB/s against 130 GB/s, a ratio of 0.90×: worse" in last
    assert f"from {day(15)} until {day(-15)}, against those from {day(30)} until {day(15)}" in last
    first = Drawn(client, f"/compare?machine=steps&at={ago(30):%F}").answer
    assert "130 GB/s against 100 GB/s, a ratio of 1.30×: better" in first


def test_work_recorded_before_a_change_shows_does_not_cut_it_off(client):
    work = {"machine": "steps", "time": f"{ago(16):%F} 06:00", "note": "BIOS"}
    event = client.post("/api/v1/events", work)
    for at in (work["time"], f"{ago(15):%F}"):
        assert "a ratio of 0.90×" in Drawn(client, f"/compare?machine=steps&at={at}").answer
    client.delete(f"/api/v1/events/{event['id']}")


def test_both_windows_can_be_set(client):
    page = Drawn(client, f"/compare?machine=steps&since={ago(5):%F}&against_until={ago(40):%F}")
    assert "117 GB/s against 100 GB/s" in page.answer
    assert f"from {day(5)} on, against those before {day(40)}" in page.answer
    assert [(row["results"], row["against_results"]) for row in page.csv("ratios")] == [
        ("48", "232")
    ]


@pytest.mark.parametrize(
    ("query", "cell", "period"),
    [
        ("last=7d&tag=memory_mode=flat", "1.92× 384 GB/s over 200 GB/s", f"from {day(7)} on"),
        ("tag=memory_mode=flat", "1.18× 294 GB/s over 250 GB/s", "of all time"),
        ("tag=memory_mode=cache&until=20d", "0.50× 150 GB/s over 300 GB/s", "before"),
    ],
)
def test_variabilitys_ratio_is_that_of_its_chart_and_of_compare(client, query, cell, period):
    page = Drawn(client, f"/variability?baseline=slow&{query}")
    medians = {row["machine"]: float(row["p50"]) for row in page.csv("distributions")}
    assert cell in page.rows("Every machine")[0]
    assert period in page.answer
    assert period in texts(page.card("Every machine"))
    [ratio] = Drawn(client, page.link("fast")).csv("ratios")
    assert (float(ratio["value"]), float(ratio["against_value"])) == (
        medians["fast"],
        medians["slow"],
    )


def test_a_paper_is_compared_by_the_figure_that_the_chart_shows_in_any_period(client):
    page = Drawn(client, "/variability?baseline=slow&tag=memory_mode=flat&until=20d")
    assert [row["p50"] for row in page.csv("distributions") if row["machine"] == "theta"] == [
        "485000000000.0"
    ]
    assert "≈1.94× 485 GB/s over 250 GB/s" in page.rows("Every machine")[0]


def test_compare_has_a_row_for_all_that_both_sides_measured(client):
    rows = Drawn(client, "/compare?machine=fast&against=theta").csv("ratios")
    latencies = {row["tags"]: float(row["ratio"]) for row in rows if row["unit"] == "s"}
    assert latencies == pytest.approx({"level=L1, threads=1": 0.5, "level=ddr, threads=1": 0.5})
    triads = {row["tags"]: float(row["against_value"]) for row in rows if row["metric"] == "triad"}
    assert triads == {"memory_mode=flat": 485e9, "memory_mode=cache": 352e9}


def test_the_page_of_papers_holds_a_latency_against_thetas_and_says_what_is_missing(client):
    page = Drawn(client, "/papers?machine=fast&paper=theta")
    assert "of the paper's 19 measured figures and tables" in page.answer
    assert "2× its speed (DDR latency: 70 ns against 140 ns;" in texts(page.card("Table II."))
    assert "lmp -in" in texts(page.card("Figure 12."))


def test_the_sources_of_spread_see_a_step_and_ignore_the_machine_filter(client):
    alone, among = (
        [row for row in Drawn(client, address).csv("spread") if row["machine"] == "steps"]
        for address in ("/variability?machine=steps", "/variability")
    )
    assert alone == among
    assert [row["source"] for row in alone if float(row["share_of_variance"]) > 0.99] == ["day"]


def test_a_node_stands_beside_the_fleet_of_its_time(client):
    for query, level in (("", 117), (f"&until={ago(20):%F}", 130)):
        [row] = Drawn(client, f"/node?machine=steps&node=n3{query}").rows("Latest results")
        assert re.search(rf"{level} GB/s {level} GB/s 8 nodes [+−]?0", row)


def test_a_slow_device_is_its_nodes_worst_result_and_its_run_says_what_is_excluded(client):
    page = Drawn(client, "/node?machine=gpus&node=g0")
    assert re.match(r"offload triad 8\d\d GB/s device 2 .* −16%", page.rows("Latest results")[0])
    runs = page.rows("Runs")
    assert len(runs) == 8
    assert re.search(r"offload triad, device 2:  8\d\d GB/s.* and 1 more .*Exclude all 5", runs[0])


def test_runs_come_in_pages_and_keep_to_the_period(client):
    page = Drawn(client, f"/node?machine=steps&node=n3&since={ago(12):%F}")
    older = Drawn(client, page.link("Older")).rows("Runs")
    days = [row.partition(",")[0] for row in page.rows("Runs") + older]
    assert days == [day(days) for days in range(13)]


def test_a_node_behind_a_slow_switch_is_what_the_map_says(client):
    on_map = {row["node"]: row["verdict"] for row in Drawn(client, "/?machine=fabric").csv("nodes")}
    page = Drawn(client, "/node?machine=fabric&node=f1")
    assert (on_map["f1"], on_map["f9"]) == ("watch", "good")
    assert page.answer.startswith("Watch f1.")
    assert "s0" in page.answer
    assert page.card("f1 against the fleet: pairs bandwidth")


def test_nodes_slow_in_both_modes_are_not_rebooted_and_recovered_ones_are_good(client):
    def listed(page, title):
        [names] = [texts(one) for one in walk(page.card(title)) if one.get("type") == "Pre"]
        return set(hostlist.expand(names))

    page = Drawn(client, "/cache-mode?machine=knl")
    assert listed(page, "Nodes to reboot") == {f"k{node}" for node in range(2, 26)}
    assert listed(page, "Nodes to retest") == {"k0", "k1"}
    assert "No node is found to be slow" not in texts(page.tree)
    client.post("/api/v1/uploads", situations.table(situations.after_reboots))
    page = Drawn(client, "/cache-mode?machine=knl")
    assert listed(page, "Nodes to reboot") == {"k24", "k25"}
    on_map = Drawn(client, "/?machine=knl").csv("nodes")
    assert {row["node"] for row in on_map if row["verdict"] != "good"} == {"k0", "k1", "k24", "k25"}


def test_explore_against_uptime_drops_no_result(client):
    page = Drawn(client, "/explore?machine=fast&metric=triad&tag=memory_mode=flat&x=uptime")
    rows = page.csv("explore")
    assert sum(int(row["results"]) for row in rows) == 180
    assert (float(rows[0]["from"]), float(rows[-1]["to"])) == (0, 179 * 3600)
    assert "class of uptime" in page.answer


def test_a_map_names_the_best_of_all_maps_and_the_tag_that_it_is_of(client):
    page = Drawn(
        client, "/explore?machine=fast&metric=write&x=buffer_size&split=aggregators&view=map"
    )
    assert (
        "with stripes=8, mpi-io write is best at buffer size 2 MiB and aggregators 2: 42"
        in page.answer
    )
    assert len(page.rows("Map by map")) == 3


def report(client, **selection):
    body = write_report(client, **selection).partition("<main")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def test_a_report_has_one_median_and_applies_its_period_to_both_sides(client):
    text = report(client, machine="fast", against="slow", since=f"{ago(7):%F}")
    assert re.search(r"memory_mode=flat; higher is better 48 6 \S+ GB/s 384 GB/s", text)
    assert "384 GB/s 48 results 200 GB/s 48 results 1.92×" in text
    assert "61% less than in flat mode" in text
    assert re.findall(r"pingpong bandwidth (message_size=\w+); ", text) == ["message_size=4MiB"]
    assert "49% less than in flat mode" in report(client, machine="fast")


@pytest.mark.parametrize("query", ["machine=steps&by=time", "machine=fast&by=tag&last=7d"])
def test_a_report_holds_the_comparison_on_the_screen(client, query):
    page = Drawn(client, f"/compare?{query}")
    assert page.answer in report(client, **dict(parse_qsl(urlsplit(page.link("Report")).query)))
