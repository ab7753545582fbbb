"""Papers on small tables whose figures can be worked out by hand."""

import csv
import io
import json
import random
from datetime import UTC, datetime

import plotly.graph_objects as go
import pytest

from nodegauge.formats import parse
from nodegauge.model.measurement import Hints
from nodegauge.papers.outline import load, names
from nodegauge.papers.repeating import repeat
from nodegauge.papers.results import ResultTable
from nodegauge.simulator.demo import demo_machines
from nodegauge_dash.exhibits import exhibit_card
from nodegauge_dash.report.repetition import write_repetition
from nodegauge_dash.visit import Visit
from tests.collect.running import measured
from tests.collect.test_clock import io_at, node
from tests.processes import nodegauge


def row(series, value, day=1, machine="m", node="n1", **keys):
    names = dict(zip(("benchmark", "metric", "unit"), series.split(), strict=True))
    time = f"2026-03-{day:02}T12:00:00Z"
    keys = {key.replace("__", "."): text for key, text in keys.items()}
    return {"machine": machine, "node": node, "time": time, **names, "value": value, **keys}


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for one in rows for key in one)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def repeated(paper, rows, against=None):
    return repeat(paper, ResultTable(parse(table(*rows), Hints()).table), "m", against)


def exhibit(paper, number, rows, against=None):
    return next(one for one in repeated(paper, rows, against).exhibits if number in one.numbers)


def points(plot):
    return {
        name: {point.x: pytest.approx(point.quantiles.p50) for point in curve.points}
        for name, curve in zip(plot.names, plot.curves, strict=True)
    }


def links(one_way, **keys):
    keys = {"node": "n[1-2]"} | keys
    return [
        row(f"{benchmark} bandwidth GB/s", value * factor, message_size=size, **keys)
        for benchmark, factor in (("unidirectional", 1), ("bidirectional", 2))
        for size, value in zip(("1KiB", "1MiB"), one_way, strict=True)
    ]


def test_a_figure_has_our_curves_and_the_papers_values_and_says_how_they_differ():
    found = exhibit("theta", "Figure 8", links((1, 16)))
    assert (found.coverage, found.lacks, found.command) == ("drawn", "", "")
    assert points(found.plots[0])["both ways"] == {"1KiB": 2e9, "1MiB": 32e9}
    assert [level.value for level in found.plots[0].levels] == [8e9, 12e9]
    assert found.contrast == (
        "Against Theta, m has from 2× its speed (peak one way: 16 GB/s against about 8 GB/s) "
        "to 2.67× (peak both ways: 32 GB/s against about 12 GB/s)."
    )
    assert found.reading == "Both ways has 2× the speed of one way."


def test_a_longer_time_is_a_lower_speed_and_is_given_in_the_papers_unit():
    rows = [row("rma-put latency ns", 1220, node="n[1-2]", ranks=2, message_size=0)]
    found = exhibit("theta", "Table III", rows)
    assert "0.5× its speed (put of 0 B: 1.22 µs against 0.61 µs)" in found.contrast
    assert found.coverage == "partly" and "no result for 5 of its 6 values" in found.lacks


def test_results_inside_a_node_do_not_pass_for_the_network():
    found = exhibit("theta", "Figure 8", links((1, 16), node="n1", placement="intra-node"))
    assert (found.coverage, found.plots, found.contrast) == ("missing", [], "")
    assert "has placement=inter-node" in found.lacks and "--suite theta" in found.command


def test_a_curve_never_mixes_settings_and_a_peak_is_that_of_the_curve():
    stray = links((90, 90), page_size="2MiB", day=2)[:1]
    found = exhibit("theta", "Figure 8", links((1, 16), page_size="4KiB") + stray)
    assert points(found.plots[0])["one way"] == {"1KiB": 1e9, "1MiB": 16e9}
    assert found.plots[0].settings["unidirectional"] == {"page_size": "4KiB"}
    assert found.values[0].ours[0].value == 16e9


def test_busy_results_count_only_where_there_are_no_others_and_are_named():
    busy = links((0.1, 0.2), day=2, context__busy="true")
    assert not (quiet := exhibit("theta", "Figure 8", links((1, 16)) + busy)).remarks
    assert quiet.values[0].ours[0].value == 16e9
    assert "All of these results ran beside" in exhibit("theta", "Figure 8", busy).remarks[0]


def test_a_whole_node_is_held_against_a_whole_node_and_the_settings_are_shown():
    flat = {"memory_mode": "flat", "memory": "ddr", "stores": "streaming"}
    rows = [row("stream triad GB/s", 2 * n, threads=n, **flat) for n in (1, 63, 132)]
    rows += [row("stream triad GB/s", 1, day=2, threads=200, scope="numa", **flat)]
    [value] = [
        one
        for one in exhibit("theta", "Table II", rows).values
        if len(one.ours) and "DDR" in one.what
    ]
    assert (value.ours[0].text, value.ours[0].settings) == ("264 GB/s", {"threads": "132"})
    assert (value.published[0].text, value.published[0].settings) == ("88 GB/s", {"threads": "63"})


def weak_milc(day, seconds):
    return [
        row("milc time s", seconds * n**0.1, day, node=f"n[1-{n}]", scaling="weak", lattice=n)
        for n in (2, 4)
    ]


# n2 says on day 9 that it has been up for two days.
REBOOTED = [
    *weak_milc(1, 150),
    *weak_milc(8, 100),
    *weak_milc(10, 100),
    row("stream triad GB/s", 1, 9, node="n2", uptime=2 * 86400),
    row("stream triad GB/s", 1, 10, node="other", uptime=60),
]


def test_the_reboot_comes_from_the_uptime_in_the_same_nodes_other_results():
    found = exhibit("theta", "Figure 13", REBOOTED)
    assert found.coverage == "drawn" and "on 7 March 2026 at 12:00 UTC" in found.remarks[0]
    assert found.contrast == (
        "As in the paper, the best is the run after the reboot: "
        "1.5× the speed of the run before the reboot."
    )
    without = exhibit("theta", "Figure 13", REBOOTED[2:])
    assert without.coverage == "partly" and "Only the run after the reboot" in without.lacks


def test_a_stand_in_is_marked_and_gives_way_to_the_application():
    proxy = [row("halo-cg solve_time s", 8 / n**0.5, nodes=n, scaling="strong") for n in (1, 4)]
    found = exhibit("theta", "Figure 16", proxy)
    assert found.coverage == "stand-in" and "nekbone" in found.command
    assert found.reading == "It keeps 50% of ideal strong scaling from 1 node to 4."
    # Without nodes, the ranks give the axis. The run of another problem stays out.
    runs = [(10, 2, 512), (4, 8, 128), (9, 4, 64)]
    real = [row("nekbone solve_time s", t, ranks=r, elements_per_rank=e) for t, r, e in runs]
    found = exhibit("theta", "Figure 16", proxy + real)
    assert found.coverage == "drawn" and points(found.plots[0]) == {"m": {"2": 10, "8": 4}}


def test_programming_modes_follow_from_ordinary_tags():
    modes = [(20, {}), (30, {"accelerator": "X1"}), (5, {"programming_mode": "offload"})]
    rows = [row("npb-mg operation_rate Gop/s", rate, threads=16, **keys) for rate, keys in modes]
    found = exhibit("maia", "Figure 25", rows)
    assert points(found.plots[0])["m"] == {
        "native-host": 2e10,
        "native-device": 3e10,
        "offload": 5e9,
    }
    assert found.coverage == "drawn"
    assert exhibit("maia", "Figure 25", rows[:1]).coverage == "partly"


def test_newer_software_is_held_against_the_older_whatever_their_names():
    rows = [
        row("pingpong bandwidth GB/s", value, day, message_size=size, mpi=mpi)
        for day, mpi, values in ((1, "v9", (1, 2)), (2, "v10", (1, 6)))
        for size, value in zip((8, 4096), values, strict=True)
    ]
    assert points(exhibit("maia", "Figure 9", rows).plots[0]) == {
        "v10 over v9": {"8": 1, "4KiB": 3}
    }


def test_two_kinds_of_node_are_kept_apart_and_give_the_gap():
    def writes(buffered, direct, **keys):
        return [
            row("file-io write MB/s", value, io_mode=mode, ranks=1, block_size="1MiB", **keys)
            for mode, value in (("buffered", buffered), ("direct", direct))
        ]

    found = exhibit("cori-io", "Figure 12", writes(400, 45) + writes(1000, 50, machine="o"), "o")
    assert points(found.plots[0]) == {"m over o": {"buffered": 0.4, "direct": 0.9}}
    mixed = writes(400, 45, cpu="KNL") + writes(1000, 50, cpu="Haswell", node="n2")
    assert list(points(exhibit("cori-io", "Figure 12", mixed).plots[0])) == [
        "m, KNL over m, Haswell"
    ]
    assert "--against" in exhibit("cori-io", "Figure 12", writes(400, 45)).command


def test_bandwidth_is_fitted_against_the_held_clocks_and_turbo_stays_out():
    def write(value, hertz, **keys):
        return row("file-io write MB/s", value, io_mode="buffered", cpu_frequency=hertz, **keys)

    rows = [write(100 + 200 * n, n * 10**9, purpose="clock-sweep") for n in (1, 2, 3)]
    rows.append(write(720, 4 * 10**9))
    found = exhibit("cori-io", "Table I", rows)
    assert found.reading == "Write follows 200 MB/s per GHz + 100 MB/s (r² = 1.00)."
    assert [value.ours[0].text for value in found.values] == ["1", "100 MB/s"]
    assert exhibit("cori-io", "Figure 6", rows).plots[0].curves[0].fit.r_squared < 0.95


def test_the_collectors_sweep_of_the_clock_reaches_the_report(tmp_path):
    result, output = tmp_path / "result.json", tmp_path / "report.html"
    result.write_text(json.dumps(measured(*io_at(node(tmp_path / "node"), "sweep")).document))
    said = nodegauge("report", "--paper", "cori-io", result, "--output", output)
    assert "give 6 of the paper's 22" in said.stderr
    assert "per GHz" in output.read_text() and "286.11 MB/s" in output.read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--paper", "aurora"], "choose from cori-io, cori-mpi, maia, theta"),
        (["--paper", "theta"], "choose one with --machine"),
        (["--paper", "theta", "--machine", "x"], 'none of "x"'),
        ([], "--paper"),
    ],
)
def test_the_command_says_what_is_wrong(tmp_path, flags, words):
    (file := tmp_path / "two.csv").write_bytes(table(*links((1, 2)), *links((1, 2), machine="o")))
    done = nodegauge("report", file, *flags)
    assert done.returncode and words in done.stderr


def test_the_server_gives_what_the_files_give_to_those_who_may_read_the_machine(api):
    rows = [
        *REBOOTED,
        *links((1, 16), cpu="A"),
        *links((1, 9), cpu="B"),
        *links((2, 3), machine="o"),
    ]
    rows += links((5, 5), day=3, cpu="A", context__busy="true")
    api.upload(table(*rows))
    answer = api.get("/api/v1/papers/theta", params={"machine": "m", "against": "o"})
    assert Visit.read(type(offline := repeated("theta", rows, "o")), [answer.json()]) == [offline]
    later = api.get("/api/v1/papers/theta", params={"machine": "m", "since": "2026-03-05"}).json()
    assert (offline.counts["drawn"], later["counts"]["drawn"]) == (2, 0)

    def status(path, **query):
        headers = api.token("read", "m")
        return api.get(f"/api/v1/papers{path}", params=query, headers=headers).status_code

    assert (status(""), status("/maia", machine="m"), status("/x", machine="m")) == (200, 200, 404)
    assert status("/theta", machine="o") == status("/theta", machine="m", against="o") == 403
    assert api.get("/api/v1/papers/theta", params={"machine": "nowhere"}).status_code == 404


def test_the_simulated_many_core_machine_draws_all_of_theta_and_is_called_simulated():
    machine = demo_machines(datetime(2026, 3, 1, tzinfo=UTC))[1]
    found = repeat("theta", ResultTable(parse(machine.csv(), Hints()).table), machine.name)
    assert found.counts == {"drawn": 19, "partly": 0, "stand-in": 0, "missing": 0}
    assert "Results of simulated-manycore are simulated" in write_repetition(found)


@pytest.mark.parametrize("name", names())
@pytest.mark.parametrize("seed", range(2))
def test_any_results_of_the_right_names_give_a_report_in_which_text_stays_text(name, seed):
    dice, rows = random.Random(seed), []
    odd = ["0", "1", "2", "64", "-3", "mixed", "{0}<script>odd"]
    for figure in load(name).figures:
        drawings = figure.plots + figure.stand_in
        keys = [
            k for d in drawings for key in d.x + d.by for k in key.split("*") if k != "benchmark"
        ]
        units = {value.of: value.unit for value in figure.values}
        for one in figure.selectors * 8:
            unit = dice.choice([units.get(one, "s")] * 5 + ["widgets"])
            series = f"{one.benchmark.replace('*', 'x')} {one.metrics[0]} {unit}"
            tags = {key: dice.choice(odd) for key in keys if dice.random() < 0.9} | one.fixed
            where = {"node": dice.choice(["n1", "n[1-4]", ""]), "machine": dice.choice("mmo")}
            rows.append(row(series, dice.choice([0, -1, 1e-9, 3, 7e12]), **where, **tags))
    found, visit = repeated(name, rows, "o"), Visit(None)
    assert "<script>odd" not in write_repetition(found)
    for one in found.exhibits:
        exhibit_card(visit, found, one)
    for chart in visit.charts.values() or pytest.fail("no chart"):
        go.Figure({"data": chart.traces, "layout": chart.layout})
        assert chart.csv()
