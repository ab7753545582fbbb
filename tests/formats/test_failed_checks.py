"""A failed check is never a result, and counts against its node."""

import polars as pl
import pytest

from nodegauge.analysis.analyze import analyze
from nodegauge.model.errors import Refused
from tests.formats.examples import output, parsed, rows
from tests.formats.test_result_file import result_file, wrapped

FAILURES = [
    ("stream", "Solution Validates: avg", "Failed Validation on array a[], avg"),
    ("babelstream", "Function ", "Validation failed on sum. Error 0.5\nFunction "),
    ("babelstream", "Function ", "FAILED validation of c[0]\nFunction "),
    ("mt-dgemm", "PASSED successfully", "FAILED"),
    ("hpl", "PASSED", "FAILED"),
    ("hpl-intel", "pass", "FAIL"),
    ("hpl-console", "PASSED", "FAILED"),
    ("hpl-mxp", "PASSED", "FAILED"),
    ("hpcc", "Success=1", "Success=0"),
    ("hpcg", "is VALID with a GFLOP/s rating of=19.8765", "is=INVALID."),
    ("npb", " SUCCESSFUL", " UNSUCCESSFUL"),
    ("ior", "Max Write", "WARNING: incorrect data on read (12 errors found).\nMax Write"),
    ("ior", "Max Write", "WARNING: Incorrect data on write (3 errors found).\nMax Write"),
    ("fio", "err= 0", "err=84"),
    ("smb", "pair-based", "Verification failed on rank 3\npair-based"),
    ("nccl-old", "0 OK", "12 FAILED"),
    ("gpu-burn", ": OK", ": FAULTY"),
    ("dcgm-json", '"Pass"', '"Fail"'),
    ("nvbandwidth", "SUM host_d", "Invalid value when checking the pattern at <0x7f>\nSUM host_d"),
]


@pytest.mark.parametrize(("name", "good", "bad"), FAILURES)
def test_a_failed_check_leaves_only_its_evidence(name, good, bad):
    text = output(name).replace(good, bad)
    found = rows(text, node="cn05")
    assert {(one.metric, one.value, one.quantity) for one in found} == {
        ("failed_check", 1, "check")
    }
    assert all(one.context["failed"] and not one.tags for one in found)
    assert "gave no result" in parsed(text, node="cn05").warnings[0]


@pytest.mark.parametrize("node", [None, "cn[01-04]"])
def test_without_one_node_to_blame_it_is_refused(node):
    with pytest.raises(Refused, match="gave no result"):
        parsed(output("hpl").replace("PASSED", "FAILED"), node=node)


def test_reframes_sanity_is_a_check():
    text = output("reframe-report").replace('"performance"', '"sanity"')
    assert [(one.node, one.metric) for one in rows(text)] == [
        ("n1", "failed_check"),
        (None, "solve"),
    ]


def test_a_full_disk_is_not_held_against_the_node():
    with pytest.raises(Refused, match="gave no result"):
        parsed(output("fio-json").replace('"error" : 0', '"error" : 28'), node="cn05")


def test_imb_keeps_only_the_sizes_before_the_one_that_failed():
    reading = parsed(
        "# Benchmarking Bcast\n# #processes = 16\n#bytes #repetitions t[usec] defects\n"
        "0 1000 0.25 0.00\n15: Error Bcast,size = 4,sample #0\nProcess 15: Got invalid buffer:\n"
        "4 1000 2.50 0.00\n"
    )
    assert reading.table["value"].to_list() == [0.25e-6]
    assert reading.warnings == ["line 3: imb gave no result: 15: Error Bcast,size = 4,sample #0"]


def test_nccls_wrong_values_void_a_run_that_was_cut_off():
    text = output("nccl").replace("10.00      0", "10.00      7").partition("# Out of")[0]
    with pytest.raises(Refused, match="7 values were wrong at 1048576 bytes"):
        parsed(text)


@pytest.mark.parametrize(
    ("name", "good", "bad", "said"),
    [
        ("gpu-burn", "GPU 1: OK", "GPU 1: FAULTY", "GPU 1 computed wrong results or died"),
        ("gpu-burn", "0 - 0   temps: 40", "0 - 9  (WARNING!)  temps: 40", "GPU 1 computed"),
        ("dcgm-json", '1, "status": "Pass"', '1, "status": "Fail", "warnings": ["hot"]', "d: hot"),
        ("dcgm", "Pass - All   ", "Pass - GPU: 0 |\n| | Fail - GPU: 1", "GPU 1 failed"),
    ],
)
def test_one_faulty_gpu_leaves_the_others_figures(name, good, bad, said):
    found = rows(output(name).replace(good, bad, 1), node="g11")
    assert {one.context["device"] for one in found if one.quantity == "speed"} == {"0"}
    [failed] = [one for one in found if one.quantity == "check" and one.value]
    assert said in failed.context["failed"]


def test_superbenchs_return_code_voids_one_benchmark_of_one_node():
    def launches(text):
        return [(one.node, one.metric) for one in rows(text) if one.benchmark == "kernel-launch"]

    failed = output("superbench").replace('return_code:0": 0', 'return_code:0": 34')
    assert (launches(failed), len(rows(failed))) == ([], 6)  # it works nowhere
    both = failed + output("superbench").replace("g11", "g13")
    assert launches(both) == [("g11", "failed_check"), ("g13", "event_time")]


def test_io500s_invalid_phases_and_their_score_are_left_out():
    reading = parsed(output("io500").replace("320.500 seconds", "30.500 seconds [INVALID]"))
    assert reading.table["metric"].to_list() == ["find"]
    assert reading.warnings[0].endswith("left out: ior-easy-write, score")


@pytest.mark.parametrize(
    "content",
    [
        wrapped(output("hpl").replace("PASSED", "FAILED")),
        wrapped(output("gpu-burn").replace("1: OK", "1: FAULTY"), exit_status=1),
        result_file().replace('"ok"', '"failed"'),
    ],
    ids=["wrapped", "exit-status", "kernel"],
)
def test_the_collector_brings_the_evidence_and_no_time(content):
    assert {(one.node, one.metric) for one in rows(content)} == {("nid7", "failed_check")}


def fleet_day(day, failing=(), name="stream"):
    """A day's STREAM on six nodes, through pdsh."""
    text = ""
    for n in range(1, 7):
        run = output(name).replace("91333.4", f"913{(n * 7 + day) % 10}3.4")
        run = run.replace("Solution Validates", "Failed Validation") if n in failing else run
        lines = f"2026-03-{day:02}T04:00:00Z\n{run}".splitlines(keepends=True)
        text += "".join(f"cn0{n}: {line}" for line in lines)
    return text


def verdicts(*texts):
    [analysis] = analyze(pl.concat(parsed(text).table for text in texts))
    return {one.node: one for one in analysis.verdicts}


def test_a_node_that_computes_wrongly_is_watched_until_that_test_passes():
    past = [fleet_day(day) for day in (1, 2, 3)]
    failed = verdicts(*past, fleet_day(4, [5]))
    assert [one.verdict for one in failed.values()] == ["good"] * 4 + ["watch", "good"]
    assert failed["cn05"].reason.startswith(
        "Its run of stream on 4 March 2026 failed its check: Failed Validation"
    )
    assert (
        verdicts(*past, fleet_day(4, [5]), fleet_day(5, name="mt-dgemm"))["cn05"].verdict == "watch"
    )
    assert verdicts(*past, fleet_day(4, [5]), fleet_day(5))["cn05"].verdict == "good"


def test_a_node_that_only_ever_failed_is_watched():
    assert verdicts(fleet_day(1, [1, 2, 3, 4]))["cn03"].verdict == "watch"


def test_a_passed_diagnosis_clears_a_failed_one_and_alone_makes_no_node_good():
    def diagnosis(day, result):
        table = f"| Diagnostic | Result |\n| GPU Memory | {result} - All |\n"
        return f"Hostname: g11\n2026-03-0{day}T04:00:00Z\n{table}"

    assert verdicts(diagnosis(1, "Pass"), diagnosis(2, "Fail"))["g11"].verdict == "watch"
    passes = [diagnosis(day, "Pass") for day in range(2, 9)]
    assert verdicts(diagnosis(1, "Fail"), *passes)["g11"].verdict == "unknown"
