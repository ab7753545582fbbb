import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodegauge.acceptance.draft import draft
from nodegauge.acceptance.judge import judge, scope_of
from nodegauge.campaigns.file import read_terms
from nodegauge.model.errors import Refused
from nodegauge.model.terms import Clause, Terms
from tests.acceptance.results import TRIAD, fleet, held, row, source, terms

FLOOR = "at_least: 440 GB/s"
LATENCY = {"benchmark": "memory-latency", "metric": "latency", "unit": "ns"}
OF_LATENCY = "benchmark: memory-latency, metric: latency"


def outcome(clause):
    return clause.passed, clause.failing, clause.unmeasured


def test_a_machine_that_is_evenly_below_its_floor_fails_on_every_node():
    found = judge(terms(f"{TRIAD}, {FLOOR}"), source(fleet([352] * 12)))
    assert found.clauses[0].failing == [f"n{number}" for number in range(1, 13)]
    assert found.summary == "m does not meet its clause: 12 nodes fail."


@pytest.mark.parametrize(
    "floor", ["440 GB/s", "0.44TB/s", "440000 MB/s", "4.4e11 B/s", "3520 Gb/s"]
)
def test_a_limit_is_met_exactly_in_any_unit_and_a_near_miss_shows_its_digits(floor):
    clause = held(fleet([440, 439.96]), f"at_least: {floor}")
    assert outcome(clause) == (False, ["n2"], [])
    assert clause.summary.endswith("The worst is n2, with 439.96 GB/s against 440 GB/s.")


def test_a_ceiling_and_a_window():
    rows = fleet([120, 151, 150, 90], **LATENCY)
    assert held(rows, "at_most: 0.15 us", subject=OF_LATENCY).failing == ["n2"]
    window = held(rows, "at_most: 150 ns, at_least: 100 ns", subject=OF_LATENCY)
    assert window.failing == ["n2", "n4"]


def test_a_spread_names_the_nodes_far_from_the_median_on_either_side():
    clause = held(fleet([100, 100, 100, 97, 96.9, 103.1, 101]), "spread_at_most: 3%")
    assert outcome(clause) == (False, ["n5", "n6"], [])
    assert outcome(held(fleet([100]), "spread_at_most: 3%")) == (False, [], ["n1"])


@pytest.mark.parametrize(
    ("counts", "value"), [("latest", 430), ("best", 460), ("worst", 400), ("median", 430)]
)
def test_the_terms_say_which_run_counts(counts, value):
    rows = [row("n1", value, day) for day, value in ((4, 430), (1, 400), (2, 460), (3, 450))]
    [mark] = held(rows, FLOOR, head=f"counts: {counts}").marks
    assert (mark.value, mark.runs, mark.missed_runs) == (value * 1e9, 4, 2)


def test_a_node_that_passes_only_on_its_retest_is_named():
    clause = held([*fleet([450, 300]), row("n2", 450, 2)], FLOOR)
    assert clause.passed and clause.notes == ["Passed, but missed it in another run: n2."]


def test_a_busy_run_never_counts_for_or_against_a_node():
    rows = [*fleet([450, 300]), *fleet([100, 500, 500], day=2, busy="true")]
    clause = held(rows, FLOOR, head="counts: best")
    assert outcome(clause) == (False, ["n2"], ["n3"])
    assert clause.reasons == {"its only results ran beside other work": "n3"}
    assert "Left out: 3 results that ran beside other work (n[1-3])." in clause.notes


def test_a_result_of_zero_fails_a_ceiling():
    clause = held(fleet([120, 0], **LATENCY), "at_most: 150 ns", subject=OF_LATENCY)
    assert (clause.failing, clause.marks[0].detail) == (["n2"], "a result of 0")


def test_nodes_are_those_named_or_else_all_that_the_machine_has():
    rows = [*fleet([450, 450, 10]), row("n4", 100, **LATENCY)]
    assert outcome(held(rows, FLOOR)) == (False, ["n3"], ["n4"])
    assert outcome(held(rows, FLOOR, head="nodes: n[1-2]")) == (True, [], [])
    assert outcome(held(rows, f"{FLOOR}, nodes: 'n[2,9]'")) == (False, [], ["n9"])
    assert outcome(held(rows, FLOOR, head="nodes: x1")) == (False, [], ["x1"])


def test_the_share_that_must_pass_forgives_failing_nodes_but_no_unmeasured_one():
    rows = fleet([450] * 93 + [400] * 7)
    clause = held(rows, f"{FLOOR}, must_pass: 93%")
    assert (clause.passed, clause.demand) == (True, "at least 440 GB/s, on 93% of the nodes")
    assert not held(rows, f"{FLOOR}, must_pass: 93.1%").passed
    assert not held(rows, f"{FLOOR}, must_pass: 50%", head="nodes: n[1-101]").passed


def test_too_few_runs_are_unmeasured_and_a_result_sent_twice_is_one_run():
    rows = [*fleet([450, 450]), *fleet([450, 450]), row("n1", 451, 2)]
    clause = held(rows, f"{FLOOR}, fewest_runs: 2")
    assert clause.reasons == {"only 1 of the 2 runs that are needed": "n2"}
    assert held(fleet([450], day=None) * 2, f"{FLOOR}, fewest_runs: 2").passed


def test_only_the_period_counts():
    rows = [*fleet([450, 450, 450]), row("n1", 400, 10), row("n2", 450, 20), row("n3", 450, None)]
    assert outcome(held(rows, FLOOR, head="since: 2026-03-05")) == (False, ["n1"], ["n3"])
    assert outcome(held(rows, FLOOR, head="since: 7d")) == (False, [], ["n1", "n3"])
    assert held(rows, FLOOR, head="until: 2026-03-10 04:00:00").passed


def test_each_device_is_held_to_the_limit_and_a_missing_one_is_noticed():
    rows = [one for device in range(4) for one in fleet([450] * 4, device=device)]
    rows[9]["value"] = 300
    clause = held(rows[:-1], FLOOR)
    assert outcome(clause) == (False, ["n2"], ["n4"])
    assert clause.marks[0].detail == "device 2"


def test_a_result_of_many_nodes_counts_for_each_and_one_bad_peer_fails_only_itself():
    assert held([row("n[1-2]", 450), row("n[3-4]", 400)], FLOOR).failing == ["n3", "n4"]
    pairs = [(a, b) for a in range(5) for b in range(5) if a != b]
    rows = [row(f"n{a}", 100 if 3 in (a, b) else 450, peer=f"n{b}") for a, b in pairs]
    assert held(rows, FLOOR).failing == ["n3"]


def test_a_clause_of_the_whole_machine_takes_results_without_a_node():
    rows = [row("", 400), row("", 450, 2)]
    clause = held(rows, f"{FLOOR}, whole: true")
    assert (clause.passed, clause.summary) == (True, "450 GB/s against 440 GB/s.")
    assert outcome(held(rows[:1], f"{FLOOR}, whole: true")) == (False, [], [])
    with pytest.raises(Refused, match="whole: true"):
        held(rows, FLOOR)


def test_a_share_of_the_class_keeps_classes_apart_and_a_node_without_memory_in_its_own():
    rows = fleet([400, 400, 400, 370, 200, 200, 200, 500])
    for one, cpu in zip(rows, "aaaabbbc", strict=True):
        one |= {"cpu": cpu, "memory_size": "256GiB"}
    rows[3]["memory_size"] = "224GiB"
    assert outcome(held(rows, "at_least: 95%, of: class")) == (False, ["n4"], ["n8"])


def test_a_share_of_another_machine():
    rows = [*fleet([450, 290]), *fleet([90, 100, 200], machine="old")]
    clause = held(rows, "at_least: 300%, of: {machine: old}")
    assert clause.failing == ["n2"]
    assert clause.demand == "at least 300% of the median of old (100 GB/s)"


@pytest.mark.parametrize(
    ("of", "head"), [("{until: 2026-03-10}", ""), ("before", "since: 2026-03-10")]
)
def test_after_maintenance_a_node_meets_its_own_past_and_must_have_run_since(of, head):
    rows = [*fleet([400, 500, 450, 450]), *fleet([395, 460, 450], 12), row("n5", 300, 12)]
    rows += [row("n6", 449, 12)]
    clause = held(rows, f"at_least: 95%, of: {of}", head=head)
    assert outcome(clause) == (False, ["n2", "n5"], ["n4"])
    assert "held against their class's: n[5-6]." in clause.notes[-1]


def test_a_node_that_obtained_fewer_threads_is_held_to_the_clause_but_a_sweep_is_ambiguous():
    rows = [*fleet([450] * 7, threads=64), row("n8", 400, threads=60)]
    clause = held(rows, FLOOR)
    assert (clause.failing, clause.marks[0].detail) == (["n8"], "with threads=60")
    with pytest.raises(Refused, match="2 unlike series"):
        held([*rows, row("n1", 20, threads=60)], FLOOR)


def test_tags_take_any_spelling_null_and_context():
    rows = fleet([450, 450], page_size="2MiB", memory_mode="flat", bios="2")
    rows += fleet([9, 9], page_size="2MiB", memory_mode="flat", scope="core")
    rows += fleet([1], 2, page_size="2MiB", memory_mode="flat", bios="3")
    tags = "tags: {Page-Size: 2M, memory_mode: FLAT, scope: null, bios: 2}"
    assert held(rows, f"{FLOOR}, {tags}", subject="benchmark: STREAM, metric: Triad").passed


def test_series_of_other_nodes_and_of_narrowing_retests_make_nothing_ambiguous():
    rows = [*fleet([450], memory_mode="flat"), row("n2", 1, memory_mode="cache")]
    rows += fleet([1], memory_mode="flat", purpose="narrowing")
    assert held(rows, FLOOR, head="nodes: n1").passed


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        (f"{TRIAD}, {FLOOR}", "2 unlike series.*\n.*memory_mode: cache}\n.*memory_mode: flat}"),
        (f"{TRIAD}, {FLOOR}, tags: {{memory_mode: hybrid}}", "no series.*\n.*cache}\n.*flat}"),
        (f"benchmark: steam, metric: triad, {FLOOR}", "did you mean stream"),
        (f"benchmark: stream, metric: copy, {FLOOR}", 'no metric "copy"; there are: triad'),
        (f"{TRIAD}, tags: {{memory_mode: flat}}, at_least: 440 GB", "which is in B/s"),
        (f"{TRIAD}, tags: {{memory_mode: flat}}, at_least: 440", "which is in B/s"),
        (f"{TRIAD}, tags: {{memory_mode: flat}}, at_least: 95%", "as with of: class"),
        (f"{TRIAD}, tags: {{memory_mode: flat}}, at_most: 95%, of: class", "higher is better"),
        (f"{TRIAD}, tags: {{memory_mode: flat}}, at_least: 9%, of: before", "needs the since"),
        (f"{TRIAD}, tags: {{memory_mode: flat}}, at_least: 9%, of: {{machine: x}}", "no results"),
        (TRIAD, "asks for nothing"),
        (f"{TRIAD}, atleast: 1", "did you mean at_least"),
        (f"{TRIAD}, at_least: '1,200 GB/s'", "at_least: .* no separators"),
        (f"{TRIAD}, spread_at_most: 3", "spread_at_most: .* like 3%"),
        (f"{TRIAD}, at_least: 2 s, at_most: 1 s", "nothing could pass"),
        (f"{TRIAD}, {FLOOR}, of: class", "as a share"),
        (f"{TRIAD}, at_least: 9%, of: peers", "of: .*'class' or 'before'"),
        (f"{TRIAD}, {FLOOR}, tags: {{turbo: on}}", "in quotes"),
        (f"metric: triad, {FLOOR}", "benchmark: missing"),
    ],
)
def test_a_clause_that_does_not_fit_is_refused_by_its_number_with_the_fix(clause, message):
    rows = [*fleet([450] * 4, memory_mode="flat"), *fleet([350] * 4, memory_mode="cache")]
    good = f"{TRIAD}, {FLOOR}, tags: {{memory_mode: flat}}"
    with pytest.raises(Refused, match=f"clause 2: .*{message}"):
        judge(terms(good, clause), source(rows))


@given(st.sampled_from(sorted(Clause.model_fields)), st.text("a09e %:-[]{},.'\"/\0", max_size=9))
def test_any_value_of_any_field_is_read_or_refused(field, value):
    fields = {"benchmark": "b", "metric": "m", "at_most": "5%", field: value}
    text = "clauses:\n  -\n" + "".join(f"    {key}: {one}\n" for key, one in fields.items())
    try:
        read = read_terms(text.encode(), "a.yaml")
    except Refused:
        return
    assert Terms(**read.model_dump()) == read


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(0, 3), st.integers(435, 445)), min_size=1))
def test_the_order_of_the_results_does_not_matter(runs):
    rows = [row(f"n{node}", value, day) for node, day, value in runs]
    assert held(rows, FLOOR) == held(rows[::-1], FLOOR)


def test_a_draft_reads_back_and_fails_only_the_slow_node():
    noise = random.Random(1)

    def values(level):
        return [noise.gauss(level, level / 200) for _ in range(40)]

    rows = [*fleet(values(450), memory_mode="flat"), *fleet(values(350), memory_mode="cache")]
    rows[4]["value"] = 380
    for size in range(1, 9):
        rows += fleet(values(10 * size), working_set=f"{size}MiB", **LATENCY)
    for unit in ("1/s", "ns/day", "images/s", "us"):
        rows += fleet(values(3e6), benchmark="a: b", metric=f"in {unit}", unit=unit, turbo="on")
    rows += fleet(values(200), metric="power", unit="W")
    results = source(rows)
    text = draft(results, scope_of(results, "m", None, None, None)).text
    found = judge(read_terms(text.encode(), "draft.yaml"), results)
    assert (len(found.clauses), found.failing, found.unmeasured) == (7, {"n5"}, set())
    assert "tags: {memory_mode: flat}, at_least: 423 GB/s}" in text
    assert "tags: {working_set: 8MiB}" in text and "the largest of 8 series" in text
