import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.analysis.numerics.robust import group_levels, group_medians
from nodegauge.analysis.numerics.segments import running_median, segment

groups = st.lists(st.lists(st.floats(-50, 50), min_size=1, max_size=9), min_size=1, max_size=5)


@given(groups)
def test_grouped_medians_are_each_groups_median(lists):
    values = np.concatenate(lists)
    group = np.repeat(np.arange(len(lists)), [len(one) for one in lists])
    expected = pytest.approx([*map(np.median, lists), np.nan], abs=1e-7, nan_ok=True)
    assert group_medians(values[::-1], group[::-1], len(lists) + 1).tolist() == expected
    assert group_levels(values[::-1], group[::-1], len(lists) + 1).tolist() == expected


@given(st.lists(st.lists(st.floats(-50, 50), min_size=3, max_size=9), min_size=1, max_size=5))
def test_the_running_median_never_looks_into_the_next_sequence(lists):
    bounds = np.cumsum([0, *map(len, lists)])
    padded = [np.pad(one, 2, "reflect") for one in lists]
    expected = [np.median(one[at : at + 5]) for one in padded for at in range(len(one) - 4)]
    assert running_median(np.concatenate(lists), bounds).tolist() == expected


def test_a_short_stretch_in_a_long_sequence_is_found_and_noise_is_not():
    scores = np.random.default_rng(0).normal(size=6000)
    scores[1500:1505] -= 6
    assert segment(scores, np.array([0, 3000, 6000]), 24).tolist() == [0, 1500, 1505, 3000, 6000]
