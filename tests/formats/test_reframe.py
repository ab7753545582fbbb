"""ReFrame's results are one series across nodes and repeats, each on its own node."""

import json

import pytest

from tests.formats.examples import rows


def report(*cases):
    usual = {"system": "tarn", "partition": "cpu", "environ": "gnu", "num_tasks": 1}
    return json.dumps({"session_info": {}, "runs": [{"testcases": [usual | c for c in cases]}]})


def triad(value, reference=0, result="pass"):
    return {"perfvalues": {"tarn:cpu:triad": [value, reference, None, None, "MB/s", result]}}


@pytest.mark.parametrize(
    "title",
    ["bw %size=4 %.repeat_no={n} %.part=tarn:cpu %.nid=cn0{n}", "bw_tarn_cpu %size=4 %$nid=cn0{n}"],
)
def test_distribute_and_repeat_split_no_series(title):
    found = rows(report(*({"display_name": title.format(n=n)} | triad(n) for n in (1, 2))))
    assert [(one.node, one.benchmark) for one in found] == [("cn01", "bw"), ("cn02", "bw")]
    tags = {"size": "4", "ranks": "1", "partition": "cpu", "environment": "gnu"}
    assert [one.tags for one in found] == [tags, tags]


def test_a_perflog_of_distribute_is_one_series():
    log = "job_completion_time|info|jobid|rate_value|rate_unit|rate_ref\n" + "".join(
        f"2026-03-01T04:00:00|Dgemm_tarn_cpu %$nid=r1n{n} /0a1b2c3{n} @tarn:cpu+gnu|3|9|Gflop/s|0\n"
        for n in (1, 2)
    )
    first, second = rows(log)
    assert (first.node, second.node, first.benchmark) == ("r1n1", "r1n2", "dgemm")
    assert first.tags == second.tags


@pytest.mark.parametrize(
    ("written", "node"),
    [
        ("cn03", "cn03"),
        ("cn[01-02,05]", "cn[01-02,05]"),
        ("cn01,cn02", "cn[01-02]"),
        ("['cn01', 'cn02']", "cn[01-02]"),
        (["cn01", "cn02"], "cn[01-02]"),
        (None, None),
    ],
)
def test_a_list_of_nodes_may_be_text(written, node):
    text = "Hostname: cn09\n" + report({"name": "bw", "job_nodelist": written} | triad(5))
    assert rows(text)[0].node == node


def test_a_variable_named_after_a_node_is_that_nodes():
    log = (
        "job_completion_time|job_nodelist|num_tasks|cn01_value|cn01_unit|cn02_value|cn02_unit|"
        "mean_value|mean_unit|name\n2026-03-01T04:00:00|cn01,cn02|2|31|s|19|s|25|s|dgemm\n"
    )
    assert [(one.node, one.metric, one.value) for one in rows(log)] == [
        ("cn[01-02]", "mean", 25),
        ("cn01", "value", 31),
        ("cn02", "value", 19),
    ]


def test_system_and_partition_may_share_a_column():
    log = "result,job_completion_time,system:partition,bw_value,bw_unit\n" + "".join(
        f"pass,2026-03-01T04:00:00,tarn:{partition},5,MB/s\n" for partition in ("cpu", "hbm")
    )
    assert [(one.machine, one.tags) for one in rows(log)] == [
        ("tarn", {"partition": "cpu"}),
        ("tarn", {"partition": "hbm"}),
    ]


def test_the_reference_and_its_outcome_are_context():
    missed, free = rows(report({"name": "a"} | triad(5, 9, "fail"), {"name": "a"} | triad(5)))
    assert missed.context == {"reference": "9 MB/s", "result": "fail"}
    assert free.context == {"result": "pass"}
