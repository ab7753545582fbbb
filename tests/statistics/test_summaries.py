from dataclasses import astuple, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.model.catalogue import Series
from nodegauge.model.prominence import main_of
from nodegauge.statistics import comparison, nodes, weighted
from nodegauge.statistics.distribution import apart

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
values = st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=60).map(np.array)


def series(number=1, metric="triad", unit="B/s", **tags):
    return Series(
        number,
        "m",
        "b",
        metric,
        unit,
        "higher",
        tags,
        None,
        9,
        3,
        NOON,
        NOON,
        [],
        "memory",
        "speed",
    )


@given(values, values)
def test_unweighted_quantiles_of_each_group_are_numpys(first, second):
    groups = np.repeat([0, 1], [len(first), len(second)])
    both = np.r_[first, second]
    found = weighted.group_quantiles(both, np.ones(len(both)), groups, weighted.SHARES)
    expected = [np.quantile(group, weighted.SHARES) for group in (first, second)]
    assert found == pytest.approx(np.array(expected), abs=1)


def test_a_weight_counts_as_that_many_results():
    marks = weighted.quantiles(np.array([1.0, 2.0, 50.0]), np.array([1.0, 1.0, 999.0]))
    assert (marks.min, marks.max) == (1, 50)
    assert marks.p50 == pytest.approx(50, abs=0.2)
    assert list(astuple(marks)) == sorted(astuple(marks))


@given(st.lists(st.floats(1, 1e6), min_size=50, max_size=300).map(np.array))
def test_thinning_leaves_no_value_far_from_a_kept_one(every):
    kept = every[apart(every, 40)]
    assert len(kept) <= 41
    assert (kept.min(), kept.max()) == (every.min(), every.max())
    assert np.abs(every[:, None] - kept).min(axis=1).max() <= np.ptp(every) / 19 + 1e-6


def test_series_pair_up_by_their_tags_but_for_the_varied_one():
    ours = [series(1, mode="cache", threads="8"), series(2, mode="cache", threads="4")]
    theirs = [series(3, mode="flat", threads="4"), series(4, mode="flat", threads="2")]
    [pair] = comparison.pairs(ours, theirs, {"mode"}, one_per_metric=False)
    assert (pair.series.id, pair.against.id, pair.unlike) == (2, 3, [])


def test_without_equal_tags_the_nearest_series_is_taken_and_marked():
    theirs = [series(2, memory="hbm", threads="63"), series(3, memory="ddr", threads="63")]
    [pair] = comparison.pairs([series(1, memory="ddr", threads="2")], theirs, (), False)
    assert (pair.against.id, pair.unlike) == (3, ["threads"])


@pytest.mark.parametrize("key", ["message_size", "level", "working_set"])
def test_different_quantities_are_never_compared(key):
    ours, theirs = (series(n, "latency", "s", **{key: str(n)}) for n in (1, 2))
    assert comparison.pairs([ours], [theirs], (), False) == []


def test_every_quantity_and_setting_that_both_sides_have_is_compared():
    def latency(number, **tags):
        return series(number, "latency", "s", **tags)

    ours = [latency(n, level=name, threads="1") for n, name in enumerate(["L1", "L2", "L3", "ddr"])]
    theirs = [latency(10 + n, level=name) for n, name in enumerate(["L1", "L2", "hbm", "ddr"])]
    ours += [series(20, memory_mode="flat"), series(21, memory_mode="cache", threads="2")]
    theirs += [series(30, memory_mode="flat"), series(31, memory_mode="cache", threads="63")]
    found = comparison.pairs(ours, theirs, (), False)
    ids = [(pair.series.id, pair.against.id) for pair in found]
    assert sorted(ids) == [(0, 10), (1, 11), (3, 13), (20, 30), (21, 31)]
    assert sorted(ids[:2]) == [(3, 13), (20, 30)]


def test_where_tags_cannot_decide_each_side_is_shown_at_its_best():
    levels = {2: 88, 3: 485, 4: 346, 5: 500}
    theirs = [
        series(2, memory_mode="flat", memory="ddr", stores="streaming"),
        series(3, memory_mode="flat", memory="hbm", stores="streaming"),
        series(4, memory_mode="flat", memory="hbm", stores="regular"),
        series(5, memory_mode="cache"),
    ]
    [pair] = comparison.pairs([series(1, memory_mode="flat")], theirs, (), False, lambda _: levels)
    assert pair.against.id == 3


@pytest.mark.parametrize(("unit", "size"), [("B/s", "4MiB"), ("s", "1")])
def test_a_sweep_is_stood_for_by_the_size_that_evaluations_quote(unit, size):
    sweep = [series(unit=unit, message_size=one) for one in ("1", "8", "4MiB", "512KiB")]
    sweep[1] = replace(sweep[1], results=10)
    assert main_of(sweep).tags == {"message_size": size}
    fleet = replace(series(unit=unit, message_size="4KiB"), nodes=100)
    assert main_of([*sweep, fleet]) is fleet


def test_a_history_marks_reboots_and_lasting_changes_but_not_what_always_changes():
    rows = [
        (
            NOON + timedelta(days=day),
            100.0,
            {
                "uptime": str((day % 10) * 86400 + 3600),
                "bios": "2.1" if day < 15 else "2.3",
                "cpu_frequency": str(2_000_000 + day),
            },
        )
        for day in range(20)
    ]
    history = nodes.history(series(), rows)
    assert history.reboots == [NOON + timedelta(days=10, hours=-1)]
    assert [astuple(change) for change in history.changes] == [
        (NOON + timedelta(days=15), "bios", "2.1", "2.3")
    ]
