"""Tables in their makers' own columns."""

import csv
import io
import json
import shlex
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodegauge.analysis.analyze import analyze
from nodegauge.formats.tables import text
from nodegauge.formats.tables.headings import heading
from nodegauge.model import units
from nodegauge.model.columns import ColumnsWanted, read_choices
from nodegauge.model.errors import Refused
from nodegauge.model.verdict import Policy
from tests.formats.examples import parsed, rows

SWEEP = """\
Hostname,Date,STREAM Triad (GB/s),HPL (GFLOPS),Latency (us)
cn01,2026-03-01,201.5,3100,1.21
cn02,2026-03-01,140.2,3080,1.19
cn03,2026-03-01,200.9,,1.22
"""
GRID = list(csv.reader(io.StringIO(SWEEP)))


def figures(content, **hints):
    return [
        (one.node, one.metric, pytest.approx(one.value), one.unit) for one in rows(content, **hints)
    ]


def uses(content, **hints):
    return {column.name: column.use for column in parsed(content, **hints).columns}


def choices_in(message):
    return read_choices(shlex.split(message[message.index("--column") :])[1::2])


def test_each_column_with_a_unit_is_a_result():
    found = rows(SWEEP)
    assert len(found) == 8
    assert [(m.benchmark, m.metric, m.value, m.unit) for m in found if m.node == "cn02"] == [
        ("stream", "triad", 140.2e9, "B/s"),
        ("hpl", "flops", 3.08e12, "flop/s"),
        ("unnamed", "latency", pytest.approx(1.19e-6), "s"),
    ]
    assert {one.time for one in found} == {datetime(2026, 3, 1, tzinfo=UTC)}
    assert [column.meaning for column in parsed(SWEEP).columns][:3] == [
        "the node",
        "the day",
        "the result stream_triad in GB/s",
    ]
    assert "--benchmark NAME" in parsed(SWEEP).warnings[0]
    assert parsed(SWEEP, benchmark="burn-in").warnings == []


def joined(separator, grid=GRID, form="{}", edge=""):
    return "".join(edge + separator.join(map(form.format, row)) + edge + "\n" for row in grid)


def ruled(rule, **how):
    return joined("|", GRID[:1], **how) + rule + "\n" + joined("|", GRID[1:], **how)


def as_workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Sweep of March"])
    for row in GRID:
        book.active.append([float(c) if c.replace(".", "").isdigit() else c for c in row])
    book.save(file)
    return file.getvalue()


def as_parquet():
    file = io.BytesIO()
    pl.read_csv(SWEEP.encode()).write_parquet(file)
    return file.getvalue()


DASHED = [[cell or "-" for cell in row] for row in GRID]
UNITS_BELOW = [["Hostname", "Date", "STREAM Triad", "HPL", "Latency"], ["", "", "GB/s", "GF", "µs"]]
WAYS = {
    "tabs": joined("\t"),
    "german": joined(";").replace(".", ","),
    "title": "Sweep of March,,,,\nthreads,64\n\n" + SWEEP + "\n,,,,\n",
    "header-again": joined(",", [*GRID[:2], GRID[0], *GRID[2:]]),
    "header-as-comment": "# " + SWEEP,
    "row-numbers": joined(",", [[str(at or ""), *row] for at, row in enumerate(GRID)]),
    "units-below": joined(",", UNITS_BELOW + GRID[1:]),
    "markdown": "# Sweep\n\nOf 3 nodes.\n\n" + ruled("|:--|--|--:|--|--|", form=" {} ", edge="|"),
    "markdown-bold": ruled("--|--|--|--|--")
    .replace("201.5", "**201.5**")
    .replace("cn02", "`cn02`"),
    "jube": "result:\n" + ruled("-----+-----+-----+-----+-----", form="{:>21}"),
    "box": "+--+\n" + ruled("+==+", edge="|") + "+--+\n",
    "aligned": joined("", DASHED, "{:22}"),
    "spaces": joined(" ", DASHED).replace("STREAM ", "STREAM_"),
    "json": json.dumps(list(csv.DictReader(io.StringIO(SWEEP))), indent=1),
    "xlsx": as_workbook(),
    "parquet": as_parquet(),
    "full-width": SWEEP.replace("201.5", "\uff12\uff10\uff11.5").replace("3100", '="3100"'),
    "upper-case": SWEEP.replace("Latency (us)", "Latency (µs)".upper()),
    "domains": SWEEP.replace(",2026", ".hpc.example.org,2026"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_kept_another_way_gives_the_same(way):
    assert rows(WAYS[way]) == rows(SWEEP)
    assert parsed(WAYS[way]).warnings == parsed(SWEEP).warnings


def test_a_large_table_is_read_piece_by_piece_to_the_same(monkeypatch):
    small = rows(WAYS["units-below"])
    monkeypatch.setattr(text, "_SMALL", 0)
    assert rows(WAYS["units-below"]) == rows(WAYS["title"]) == small


@pytest.mark.parametrize(
    ("written", "name", "unit"),
    [
        ("Triad (GB/s)", "triad", "GB/s"),
        ("triad[MB/s]", "triad", "MB/s"),
        ("Triad, GB/s", "triad", "GB/s"),
        ("Time in ms", "time", "ms"),
        ("Time / s", "time", "s"),
        ("Runtime(s)", "runtime", "s"),
        ("Wall time (min)", "wall_time", "min"),
        ("bandwidth_mib_sec", "bandwidth", "MiB/s"),
        ("read_gb_per_s", "read", "GB/s"),
        ("best_MBs", "best", "MB/s"),
        ("readMBps", "read", "MB/s"),
        ("link_Gbps", "link", "Gbit/s"),
        ("lat_us_p99", "lat_p99", "us"),
        ("GF_Total", "total", "Gflop/s"),
        ("Gflops", "", "Gflop/s"),
        ("ms_per_step", "", "ms/step"),
        ("tokens_s", "", "tokens/s"),
        ("power_w", "power", "W"),
        ("Thread(s)", "threads", ""),
        ("Latency (min)", "latency_min", ""),
        ("time_min", "time_min", ""),
        ("image_w", "image_w", ""),
        ("evals_s", "evals_s", ""),
        ("tasks_per_node", "tasks_per_node", ""),
        ("latency_ms.2", "latency_ms_2", ""),
    ],
)
def test_a_heading_gives_its_unit_only_where_it_has_one(written, name, unit):
    found = heading(written)
    assert (found.name, bool(found.unit)) == (name, bool(unit))
    assert units.conversion(found.unit) == units.conversion(unit)


def test_units_may_be_suffixes_or_whole_headings():
    table = "node,threads,bandwidth_mib_sec,iops,latency_sec\nio2,16,9800,78400,0.00152\n"
    assert figures(table) == [
        ("io2", "bandwidth", 10276044800, "B/s"),
        ("io2", "iops", 78400, "1/s"),
        ("io2", "latency", 0.00152, "s"),
    ]
    assert rows(table)[0].tags == {"threads": "16"}


def test_results_that_name_their_jobs_are_no_list_of_jobs():
    table = "JobID,Start,End,NodeList,Gflops\n7,2026-03-01 04:00,2026-03-01 05:00,cn01,3100.5\n"
    assert figures(table) == [("cn01", "flops", 3100.5e9, "flop/s")]


def test_units_may_stand_in_the_cells():
    table = '"Test","Host","Result"\n"latency","cn01","1.58 us"\n"bibw","cn01","44100.25 MB/s"\n'
    assert figures(table) == [
        ("cn01", "latency", 1.58e-6, "s"),
        ("cn01", "bibw", 44100.25e6, "B/s"),
    ]


@pytest.mark.parametrize(
    ("cell", "seconds", "spread"),
    [
        ("1-01:00:05", 90005, None),
        ("2:03.5", 123.5, None),
        ("2m3.5s", 123.5, None),
        ("250ms", 0.25, None),
        ("12.5 ± 0.5 s", 12.5, 0.04),
        ("12.5 s +/- 2%", 12.5, 0.02),
    ],
)
def test_a_cell_may_be_a_duration_or_have_an_error_bar(cell, seconds, spread):
    [found] = rows(f"node,elapsed\ncn01,{cell}\n")
    assert (found.value, found.unit, found.spread) == (seconds, "s", spread)


def test_units_may_stand_in_a_column_or_beside_the_metrics():
    by_column = "name,real_time,time_unit,n\na,12.5,ns,8\n"
    assert figures(by_column) == [(None, "real_time", 12.5e-9, "s")]
    assert figures("Metric,cn01,cn02\nTriad (GB/s),201.5,140.2\n") == [
        ("cn01", "triad", 201.5e9, "B/s"),
        ("cn02", "triad", 140.2e9, "B/s"),
    ]
    by_threads = rows("|Threads|1|2|\n|-|-|-|\n|Triad (MB/s)|93.7|96.2|\n")
    assert [one.tags for one in by_threads] == [{"threads": "1"}, {"threads": "2"}]
    by_size = rows("|buffer|1 MB|1 GB|\n|-|-|-|\n|busbw (GB/s)|6|16|\n")
    assert [(one.tags["buffer"], one.value) for one in by_size] == [("1 MB", 6e9), ("1 GB", 16e9)]
    assert figures("size,% of 25 GB/s\n8,61%\n") == [(None, "of_25_gb_s", 0.61, "1")]


@pytest.mark.parametrize("ends", ["src,dst", "host1,host2", "Client,Server", "node,peer"])
def test_two_columns_of_nodes_are_a_pair(ends):
    for header, row in (("bw (GB/s)", "24"), ("benchmark,metric,value,unit", "ib,bw,24,GB/s")):
        [found] = rows(f"{ends},{header}\ncn01,cn02.example.org,{row}\n")
        assert (found.node, found.context, found.tags) == ("cn01", {"peer": "cn02"}, {})
        assert found.resource == "network"


def test_ranks_and_devices_are_no_pair_of_nodes():
    for ends in ("0,1", "host,device", "GPU0,GPU1"):
        [found] = rows(f"src,dst,bw (GB/s)\n{ends},24\n")
        assert (found.node, set(found.tags)) == (None, {"src", "dst"})


def test_a_matrix_of_nodes_gives_pairs_without_its_diagonal():
    found = rows(",cn01,cn02\ncn01,0,24.1\ncn02,24.2,0\n", columns={"cn*": "GB/s"})
    assert [(one.node, one.context["peer"], one.value) for one in found] == [
        ("cn01", "cn02", 24.1e9),
        ("cn02", "cn01", 24.2e9),
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("node,triad,time\ncn01,201.5,1.5\n", [(201.5e9, "B/s"), (1.5, "s")]),
        ("node,metric,value\nn1,triad,201.5\nn1,latency,2\n", [(201.5e9, "B/s"), (2e-6, "s")]),
        ("node,it's score\ncn01,17.5\n", [(17.5, "1")]),
        ("node,bandwidth_gb\ncn01,17.5\n", [(17.5e9, "B/s")]),
        ("cn01 201.5 GB/s\ncn02 140.2 GB/s\n", [(201.5e9, "B/s"), (140.2e9, "B/s")]),
    ],
    ids=range(5),
)
def test_a_table_without_units_or_header_is_refused_with_the_flags_that_read_it(table, expected):
    with pytest.raises(ColumnsWanted) as refusal:
        parsed(table)
    found = rows(table, columns=choices_in(str(refusal.value)))
    assert [(one.value, one.unit) for one in found] == expected
    assert all(one.node and one.better != "neither" for one in found)


def test_a_column_without_a_unit_beside_results_is_left_out_and_said():
    found = parsed("node,triad (GB/s),latency\ncn01,201.5,1.21\n", benchmark="b")
    assert (found.count, found.columns[2].in_doubt) == (1, True)
    assert "--column latency=us" in found.warnings[0]


def test_the_user_has_the_last_word_on_each_column():
    table = "box,when,a,b (s),c,d\nx7,03/04/2026,1.5,2.5,7,9\n"
    said = {"box": "node", "when": "time,day-first", "a": "copy (GB/s, lower)", "b": "skip"}
    said |= {"5": "tag.threads", "d": "context.job", "e": "node"}
    [found] = rows(table, columns=said, benchmark="Mine")
    assert (found.node, found.time.month, found.benchmark, found.metric) == (
        "x7",
        4,
        "mine",
        "copy",
    )
    assert (found.value, found.better) == (1.5e9, "lower")
    assert (found.tags, found.context) == ({"threads": "7"}, {"job": "9"})
    assert parsed(table, columns=said, benchmark="b").warnings == [
        'there is no column "e", so nothing was done with it'
    ]


def test_grouped_thousands_that_nothing_settles_are_settled_by_a_flag():
    table = "|node|HPL (GF)|\n|-|-|\n|cn01|3,100|\n"
    with pytest.raises(Refused, match="decimal-point"):
        parsed(table)
    assert rows(table, columns={"HPL": "result,decimal-point"})[0].value == 3.1e12


@pytest.mark.parametrize("choice", ["triad", "=GB/s", "triad=", "triad=GB/s,faster"])
def test_a_faulty_choice_is_refused(choice):
    with pytest.raises(Refused, match="GB/s"):
        read_choices([choice])


def test_gbps_in_one_case_is_read_as_bits_with_a_warning():
    found = parsed("node,bw_gbps\ncn01,80\n", benchmark="b")
    assert found.table["value"][0] == 1e10
    assert choices_in(found.warnings[0]) == {"bw_gbps": "GB/s"}


def test_rows_that_are_no_results_are_left_out_and_said():
    table = "node,triad (GB/s)\ncn01,201.5\ncn02,FAILED\ncn03,3.5%\ncn04,7.5\nAverage,170\n"
    found = parsed(table, benchmark="b")
    assert found.table["node"].to_list() == ["cn01", "cn04"]
    assert [warning.partition(" was")[0] for warning in found.warnings] == [
        "a result in line 3",
        "a result in line 4",
        "line 6",
    ]


def test_what_only_looks_like_a_result_is_not_stored_as_one():
    table = "index,snapshot_ms,total_ms,ci95_ms,kernel_ms,floor $/hr\n" + "".join(
        f"{index},{step},1.{step}1,0.02,-1.0,0.08\n"
        for index in ("tree", "flat")
        for step in (5, 10)
    )
    found = parsed(table, benchmark="b")
    assert found.table["metric"].to_list() == ["time_total"] * 4
    assert found.table["tags"][0] == '{"index":"tree"}'
    assert "--column snapshot_ms=tag" in found.warnings[0]
    assert found.warnings[1] == "a result in line 2 was left out: it is negative"


def test_tables_under_different_titles_or_headers_are_not_pooled():
    titled = "DGEMM\nnode,GF\ncn01,3000.5\n\nSGEMM\nnode,GF\ncn01,6000.5\n"
    assert [one.tags for one in rows(titled)] == [{"section": "DGEMM"}, {"section": "SGEMM"}]
    stacked = "node,triad (GB/s)\ncn01,200.5\nnode,latency (us)\ncn01,1.5\n"
    assert [one.unit for one in rows(stacked)] == ["B/s", "s"]
    assert len({one.metric for one in rows("n,time_ms,time_s\n1,1500,1.5\n")}) == 2
    assert len({one.metric for one in rows("n,Run 1 (s),Run 2 (s)\n1,1.4,1.5\n")}) == 1


def test_what_is_compared_is_a_tag_and_what_was_updated_is_context():
    header = "node,date,compiler,kernel,time_s\n"
    compared = header + "cn01,2026-03-01,gcc,copy,1.5\ncn01,2026-03-01,icx,copy,1.2\n"
    updated = header + "cn01,2026-03-01,gcc,5.14,1.5\ncn01,2026-03-02,icx,6.1,1.2\n"
    assert rows(compared)[1].tags == {"compiler_used": "icx", "routine": "copy"}
    assert rows(updated)[1].context == {"compiler": "icx", "kernel": "6.1"}


def fleet(metric="triad", unit="GB/s", level=200, factor=0.7, own=False, **extra):
    """Eight nodes on four days; cn05 is slow. Each extra column is a function of node and day."""
    head = [f"{metric} ({unit})"] if own else ["benchmark", "metric", "value", "unit"]
    lines = [["node", "time", *head, *extra]]
    for node, day in ((node, day) for node in range(1, 9) for day in range(1, 5)):
        value = level * (factor if node == 5 else 1) * (1 + (node * 7 + day * 3) % 10 / 1000)
        body = [value] if own else ["b", metric, value, unit]
        more = (cell(node, day) for cell in extra.values())
        lines.append([f"cn0{node}", f"2026-03-0{day}T04:00:00Z", *body, *more])
    return joined(",", lines)


def slow_nodes(table):
    [analysis] = analyze(parsed(table).table, Policy(), datetime(2026, 3, 5, tzinfo=UTC))
    return [list(one.nodes) for one in analysis.findings if one.kind == "slow-node"]


@pytest.mark.parametrize("own", [False, True])
def test_no_incidental_column_hides_a_slow_node(own):
    def of_run(node, day):
        return 7000 + 10 * node + day

    table = fleet(
        own=own,
        status=lambda node, _: "FAIL" if node == 5 else "PASS",
        bios_version=lambda node, _: "2.1" if node == 5 else "2.4",
        serial=lambda node, _: f"SN{node}",
        commit=lambda _, day: f"abc{day}",
        log_path=lambda node, day: f"/logs/{node}/{day}",
        stddev=lambda node, day: 1 + node / 10 + day / 100,
        **dict.fromkeys(("jobid", "Run ID", "notes", "task_id"), of_run),
    )
    first = rows(table)[0]
    assert (first.tags, first.context["job"], first.context["bios"]) == ({}, "7011", "2.4")
    assert first.spread == pytest.approx(1.11 / 200)
    assert slow_nodes(table) == [["cn05"]]


@pytest.mark.parametrize(
    ("cell", "lack"),
    [
        (lambda node, _: "b" if node == 5 else "a", '"cn05" without peers'),
        (lambda _, day: f"w{day}", '"cn01" and 7 more without a past'),
    ],
    ids=["peers", "past"],
)
def test_a_tag_that_leaves_nodes_alone_is_named_with_the_fix(cell, lack):
    table = fleet(wave=cell, threads=lambda *_: 64)
    [warning] = parsed(table).warnings
    assert warning.startswith(f'the tag "wave" leaves {lack}')
    assert "--column wave=context" in warning
    assert parsed(table, columns={"wave": "context"}).warnings == []


def test_a_sweep_that_all_nodes_ran_is_no_cause_for_a_warning():
    assert parsed(fleet(threads=lambda _, day: 2**day)).warnings == []
    assert "context.jobid" in parsed(fleet(), keys={"jobid": "7"}).warnings[0]


@pytest.mark.parametrize(
    ("unit", "base", "factor"),
    [("days/ns", "days/ns", 1.4), ("GF", "flop/s", 0.7), ("images/sec", "images/s", 0.7)],
)
def test_a_node_that_is_slow_in_the_fields_own_units_is_found(unit, base, factor):
    table = fleet("performance", unit, factor=factor)
    assert (rows(table)[0].unit, parsed(table).warnings) == (base, [])
    assert slow_nodes(table) == [["cn05"]]


def test_a_series_without_a_direction_says_so_and_can_be_given_one():
    table = fleet("marks", "1")
    assert "--column marks=result,higher" in parsed(table).warnings[0]
    assert rows(table, columns={"marks": "result,higher"})[0].better == "higher"


@pytest.mark.parametrize(
    "content",
    ["Hello there, this is 1 text\nwith some words, 2, in it\nand no more.\n", "a,b\nc,d\n"],
)
def test_other_text_is_no_table(content):
    with pytest.raises(Refused, match="the format is not known"):
        parsed(content)


CELLS = st.sampled_from(
    [
        *("node", "time", "date", "value", "unit", "metric", "test", "src", "dst", "std", "gpu"),
        *("t (s)", "GB/s", "x_mb", "kernel", "#", "", "-", "---", "cn01", "1", "2", "1.5", "1,234"),
        *("3 us", "1 ± 2", "01:02:03", "2026-03-01", "Average", '"', "é", "tag.a", "context.", "="),
    ]
)


@settings(max_examples=150)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=5), max_size=5), st.sampled_from(",;| \t"))
def test_any_grid_is_read_or_refused(grid, separator):
    try:
        found = parsed(joined(separator, grid))
    except Refused:
        return
    assert found.table["value"].is_finite().all()
