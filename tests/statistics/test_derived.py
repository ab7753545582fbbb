import numpy as np
import pytest

from nodegauge.analysis.numerics.uptime import loss_against_uptime
from nodegauge.statistics import derived


def test_half_bandwidth_is_reached_at_latency_times_bandwidth():
    sizes = 2.0 ** np.arange(3, 27)
    bandwidths = sizes / (1e-6 + sizes / 1e10)
    assert derived.half_bandwidth_size(sizes, bandwidths) == pytest.approx(1e4, rel=0.001)
    assert derived.half_bandwidth_size(sizes[-5:], bandwidths[-5:]) is None


def test_saturation_is_the_fewest_ranks_near_the_best():
    assert derived.saturating_ranks([1, 2, 4, 8, 16], [3, 6, 9.3, 10, 9.9]) == 4


def test_the_fits_recover_their_coefficients():
    threads = np.array([1, 4, 16, 64])
    fit = derived.openmp_fit(threads, 2 * np.sqrt(threads) + 3)
    assert (fit.slope, fit.intercept, fit.r_squared) == pytest.approx((2, 3, 1))
    fit = derived.frequency_fit([1, 2, 3], [1, 3, 2])
    assert (fit.slope, fit.intercept, fit.r_squared) == pytest.approx((0.5, 1, 0.25))
    assert derived.frequency_fit([2, 2, 2], [1, 3, 2]) is None


@pytest.mark.parametrize(
    ("values", "better", "scaling"),
    [
        ([100, 50, 50], "lower", "strong"),
        ([10, 10, 20], "lower", "weak"),
        ([1, 2, 2], "higher", "weak"),
    ],
)
def test_scaling_efficiency_is_against_the_smallest_count(values, better, scaling):
    points = derived.scaling_efficiency([2, 4, 8], values, better, scaling)
    assert [point.efficiency for point in points] == [1, 1, 0.5]


def test_the_best_split_goes_by_medians():
    best = derived.best_split([1, 1, 1, 4], [8, 8, 8, 2], [1, 20, 20, 10], "lower")
    assert best == derived.BestSplit(4, 2, 10, 2)


def test_the_reboot_interval_is_where_the_typical_node_has_lost_five_percent():
    rng = np.random.default_rng(0)
    uptime, noise = rng.uniform(0, 3e6, 3000), rng.normal(1, 0.01, 3000)
    loss = loss_against_uptime(uptime, 350 * noise * (1 + 0.2 * np.expm1(-uptime / 1e6)))
    assert (loss.fresh, loss.limit) == pytest.approx((350, 0.2), rel=0.05)
    assert loss.reboot_interval == pytest.approx(-1e6 * np.log(0.75), rel=0.1)
    flat = loss_against_uptime(uptime, 350 * noise)
    assert (flat.clear, flat.reboot_interval) == (False, None)
