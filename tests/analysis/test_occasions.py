import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.analysis.numerics.levels import healthy_among
from nodegauge.analysis.observations.occasions import EARLY, LONGEST_JOB, occasion_bounds

results = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 2)), min_size=1, max_size=25)


def plainly(times, jobs, spacing):
    """The ends of one unit's occasions, walking back from its last result."""
    ends, at = [], len(times) - 1
    while at >= 0:
        ends.append(at + 1)
        last, same_job = at, True
        while at >= 0:
            same_job &= jobs[at] == jobs[last] != 0
            if times[last] - times[at] >= (LONGEST_JOB if same_job else EARLY) * spacing:
                break
            at -= 1
    return ends[::-1]


@given(st.lists(results, min_size=1, max_size=4))
def test_occasions_are_those_of_a_plain_walk(units):
    units = [sorted(unit, key=lambda one: one[0]) for unit in units]
    bounds = np.cumsum([0, *map(len, units)])
    time, job = np.concatenate(units).T
    expected = [0] + [
        low + end
        for low, unit in zip(bounds, units, strict=False)
        for end in plainly(*zip(*unit, strict=True), 100)
    ]
    assert occasion_bounds(bounds, time.astype(float), job, 100).tolist() == expected


@given(st.integers(0, 1000), st.integers(10, 300), st.floats(0, 0.7))
def test_the_healthy_level_is_moved_neither_by_faults_nor_by_one_lucky_level(seed, size, broken):
    rng = np.random.default_rng(seed)
    levels = rng.normal(0, 0.01, size)
    levels[: int(broken * (size - 1))] -= rng.uniform(0.15, 1)
    levels[-1] += 0.3
    healthy = healthy_among(levels)
    assert abs(healthy.centre) < 0.02
    assert healthy.sd < 0.03
