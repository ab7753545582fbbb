"""Tables that were kept by hand, with remarks, short forms and runs that failed."""

import pytest

from nodegauge.model.columns import ColumnsWanted
from tests.formats.examples import parsed, rows, values
from tests.formats.test_own_tables import choices_in, figures, uses


def drawn(table):
    header, *rest = (f"| {line.replace(',', ' | ')} |\n" for line in table.splitlines())
    return "".join([header, "|---|---|\n", *rest])


def warnings(table, **hints):
    return " ".join(parsed(table, benchmark="b", **hints).warnings)


@pytest.mark.parametrize("form", [str, drawn])
def test_a_first_run_that_failed_is_no_header(form):
    table = form("node,triad (GB/s),status\ncn01,FAILED,hung\ncn02,140.5,ok\ncn03,201.5,ok\n")
    assert figures(table) == [("cn02", "triad", 140.5e9, "B/s"), ("cn03", "triad", 201.5e9, "B/s")]
    assert '"FAILED"' in warnings(table)


def test_a_row_of_text_below_a_ruled_header_is_no_header():
    table = drawn("node,triad (GB/s),verdict\nash,150-160,slow\nelm,201.5,good\n")
    assert figures(table) == [("elm", "triad", 201.5e9, "B/s")]
    assert '"150-160"' in warnings(table)


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("throughput", ("84.5k", "1.2M"), [84_500, 1_200_000]),
        ("elapsed", ("3:37", "12:05"), [217, 725]),
        ("elapsed (h:mm)", ("3:37", "0:05"), [13_020, 300]),
    ],
)
def test_short_forms_are_asked_about_and_never_tags(heading, cells, expected):
    table = f"node,job,N,{heading}\ncn01,71,64,{cells[0]}\ncn02,72,64,{cells[1]}\n"
    with pytest.raises(ColumnsWanted) as refusal:
        parsed(table)
    assert values(table, columns=choices_in(str(refusal.value))) == expected


def test_a_prefix_in_a_cell_is_not_added_to_that_of_its_column():
    assert values("node,read IOPS\ncn01,12.5k\ncn02,900\n") == [12_500, 900]
    assert values("node,read (MB/s)\ncn01,12M\ncn02,900\n") == [900e6]


def test_days_and_hours_are_a_time():
    assert values("node,runtime\ncn01,1d 2h\ncn02,2h 5m\n") == [93_600, 7_500]


def test_a_remark_is_left_off_a_result_unless_it_doubts_it():
    table = (
        "node,busbw\ncn01,475 GB/s (one switch)\ncn02,310 GB/s (-35%)\ncn03,9 GB/s (run failed)\n"
    )
    assert values(table) == [475e9, 310e9]
    assert "line 4" in warnings(table)


def test_a_remark_beside_a_name_makes_no_new_node():
    table = "node,triad (GB/s)\ncn01 (new fan),1.5\nash,2.5\nash (again),3.5\nMac (M1),4.5\n"
    found = rows(table)
    assert [one.node.lower() for one in found] == ["cn01", "ash", "ash", "mac (m1)"]
    assert found[0].context == {"node_remark": "new fan"}


@pytest.mark.parametrize("arrow", ["->", " <-> ", " → ", " to "])
def test_one_cell_may_name_both_ends(arrow):
    found = rows(f"link,bw (GB/s)\ngpu-01{arrow}gpu-02,11.5\ngpu-03{arrow}gpu-01,12.5\n")
    assert [(one.node, one.context["peer"]) for one in found] == [
        ("gpu-01", "gpu-02"),
        ("gpu-03", "gpu-01"),
    ]


@pytest.mark.parametrize(
    ("table", "peer"),
    [
        ("source,target,bw (GB/s)\nash,elm,11.5\nelm,ash,12.5\n", "elm"),
        ("worker,bw (GB/s)\nash,11.5\nelm,12.5\n", None),
    ],
)
def test_a_tag_that_may_hold_the_nodes_is_pointed_out(table, peer):
    first = rows(table, columns=choices_in(warnings(table)))[0]
    assert (first.node, first.context.get("peer")) == ("ash", peer)


@pytest.mark.parametrize("form", [str, drawn])
def test_blocks_side_by_side_are_one_list(form):
    table = form(
        "place,node,bw (GB/s),,place,node,bw (GB/s)\n"
        "#1,cn04,48.5,,#3,cn01,47.5\n#2,cn02,48.25,,,,\n"
    )
    assert [(one.node, one.value, one.tags) for one in rows(table)] == [
        ("cn04", 48.5e9, {}),
        ("cn01", 47.5e9, {}),
        ("cn02", 48.25e9, {}),
    ]


def test_a_setting_in_a_heading_counts_no_repeats():
    table = "node,repeat=10 time (s),repeat=100 time (s)\ncn01,1.5,14.5\n"
    assert [one.metric for one in rows(table)] == ["repeat_10_time", "repeat_100_time"]


def test_outcomes_are_context_under_any_heading():
    table = "node,ResidualCheck,Gflops\ncn01,PASSED,2200.5\ncn02,FAILED,2100.5\n"
    assert uses(table)["ResidualCheck"] == "context"


def test_headings_of_a_pair_may_look_like_nodes():
    [found] = rows("node1,node2,bw (GB/s)\nnode7,node8,11.5\n")
    assert (found.node, found.context["peer"]) == ("node7", "node8")


def test_a_dash_or_a_count_is_no_node():
    found = rows("node,time (s)\n—,1.5\n8 nodes,2.5\ncn01,3.5\n")
    assert [(one.node, one.tags) for one in found] == [
        (None, {}),
        (None, {"nodes": "8"}),
        ("cn01", {}),
    ]


def test_a_rate_for_each_rank_is_still_a_rate():
    assert figures("node,GB/s per rank\ncn01,37.5\n") == [("cn01", "per_rank", 37.5e9, "B/s")]


@pytest.mark.parametrize(
    ("cells", "use"),
    [
        (("first", "Repeat 1", "Repeat 2", "Repeat 3"), "context"),
        (("CPU on 18 ranks", "GPU on 1 rank") * 2, "tag"),
    ],
)
def test_runs_are_counted_or_described(cells, use):
    table = "run,node,time (s)\n" + "".join(f"{cell},cn01,1.5\n" for cell in cells)
    assert uses(table)["run"] == use


def test_a_comparison_with_a_baseline_is_no_tag():
    assert uses("node,time (s),vs baseline\ncn01,1.5,1.00\n")["vs baseline"] == "result"


def test_a_remark_is_left_off_both_ends():
    [found] = rows("src,dst,bw (GB/s)\nash2 (rack 1),elm3.example.org (rack 2),11.5\n")
    assert (found.node, found.context["peer"]) == ("ash2", "elm3")


@pytest.mark.parametrize(("name", "good", "bad"), [("valid", 1, 0), ("state", "done", "TIMEOUT")])
def test_a_run_that_is_said_to_have_failed_is_pointed_out(name, good, bad):
    table = f"node,time (s),{name}\ncn01,9.5,{good}\n"
    assert not warnings(table)
    assert f'rows with "{bad}" under "{name}"' in warnings(f"{table}cn02,1.5,{bad}\n")


def test_a_range_amid_the_results_starts_no_new_table():
    table = drawn("node,rate\nash,945 Mbit/s\nelm,910-941 Mbit/s\noak,800 Mbit/s\n")
    assert [(one.node, one.metric) for one in rows(table)] == [("ash", "rate"), ("oak", "rate")]


def test_retransmits_split_no_series():
    assert uses("node,Gbit/s,Retransmits\ncn01,9.4,0\ncn02,5.1,200\n")["Retransmits"] == "context"
