import json
from datetime import UTC, datetime

import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import Level, Ranking
from nodegauge_dash import words
from nodegauge_dash.figures import distributions, nodes
from nodegauge_dash.figures.chart import TEMPLATE, Chart
from nodegauge_dash.figures.node_map import MappedNode, node_map

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
SERIES = Series(
    1, "m", "stream", "triad", "B/s", "higher", {}, None, 1, 1, NOON, NOON, [], "memory", "speed"
)


def test_plotly_accepts_the_template():
    assert go.layout.Template(TEMPLATE).layout.hovermode == "closest"


@pytest.mark.parametrize("per_rack", [1, 64, 100_000])
def test_a_map_of_a_huge_machine_is_small_and_hides_no_slow_or_unmeasured_node(per_rack):
    deviations = dict.fromkeys(range(60_000), 0.001) | {31_337: -0.2, 40_001: None}
    fleet = [
        MappedNode(
            f"nid{n:06}",
            f"rack{n // per_rack}",
            deviation,
            "+0.1% in memory-latency latency",
            "unknown" if deviation is None else "watch" if deviation < -0.1 else "good",
        )
        for n, deviation in deviations.items()
    ]
    chart, shared = node_map(fleet, "")
    figure = json.dumps(chart.figure())
    assert shared > 1
    assert len(figure) < 700_000
    assert "nid031337" in figure
    [unmeasured] = [trace for trace in chart.traces if trace.get("name") == "unknown"]
    assert unmeasured["customdata"] == ["nid040001"]


def test_a_thinned_ranking_keeps_its_worst_and_its_marked_nodes_and_downloads_whole():
    levels = [Level(f"n{n}", NOON, 1e9 + n, 0) for n in range(50_000)]
    chart = nodes.ranked([Ranking(SERIES, NOON, 1e9, 0, levels)], ["all"], "", {"n25001"}, "slow")
    shown = {node for trace in chart.traces for node in trace["customdata"]}
    assert {"n0", "n1", "n199", "n25001", "n49999"} <= shown
    assert len(shown) < 1000
    assert chart.csv().count("\n") == 50_001


def test_text_that_looks_like_a_formula_is_quoted_and_a_negative_number_is_not():
    chart = Chart([], {}, ["=a"], lambda: [["+1", " -x", "\t@y", -0.5, NOON, None]])
    assert chart.csv() == "'=a\r\n'+1,' -x,'\t@y,-0.5,2026-03-01T12:00:00Z,\r\n"


@pytest.mark.parametrize(
    ("share", "text"), [(-0.11, "−11%"), (0.032, "+3.2%"), (0.0004, "+0.04%"), (-1e-9, "0%")]
)
def test_a_share_keeps_the_digits_that_matter(share, text):
    assert words.signed(share) == text


@given(st.lists(st.lists(st.sampled_from(["a", "b ", "x" * 30]), max_size=6).map("".join)))
def test_labels_that_differ_still_differ_when_shortened(names):
    short = words.apart(names, 24)
    assert len(set(short)) == len(set(zip(names, short, strict=True))) == len(set(names))
    assert all(cut == name for name, cut in zip(names, short, strict=True) if len(name) < 24)


def test_a_rows_label_begins_with_what_tells_it_from_its_neighbours():
    shared = {"cluster_mode": "quadrant", "page_size": "2MiB", "stores": "streaming"}
    sizes = [shared | {"working_set": size} for size in ("12GiB", "96GiB")]
    names = [f"a-machine-with-a-long-name-and-partition-{number}" for number in (1, 1, 2)]
    labels = distributions.row_labels(names, [*sizes, shared])
    assert [">working_set=12GiB" in labels[0], ">working_set=96GiB" in labels[1]] == [True, True]
    assert [label.partition("</b>")[0][-2:] for label in labels] == ["-1", "-1", "-2"]
