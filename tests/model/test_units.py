import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.model.units import conversion, direction, for_people, scale_for


@pytest.mark.parametrize(
    ("unit", "value", "base"),
    [
        ("GB/s", 2e9, "B/s"),
        ("gb/s", 2e9, "B/s"),
        ("Gb/s", 2.5e8, "B/s"),
        ("Gbps", 2.5e8, "B/s"),
        ("MiB/s", 2 * 2**20, "B/s"),
        ("MBytes per second", 2e6, "B/s"),
        ("GFLOPS", 2e9, "flop/s"),
        ("Gflops/seconds", 2e9, "flop/s"),
        ("GFLOP/s/W", 2e9, "flop/s/W"),
        ("µs", 2e-6, "s"),
        ("[usec]", 2e-6, "s"),
        ("Mop/s", 2e6, "1/s"),
        ("MW", 2e6, "W"),
        ("mW", 2e-3, "W"),
        ("kWh", 7.2e6, "J"),
        ("°C", 2, "degC"),
        ("%", 0.02, "1"),
        ("", 2, "1"),
        ("GF", 2e9, "flop/s"),
        ("TF/s", 2e12, "flop/s"),
        ("GFLOP", 2e9, "flop"),
        ("GTEPS", 2e9, "1/s"),
        ("MLUPS", 2e6, "1/s"),
        ("MLUP/s", 2e6, "1/s"),
        ("images/sec", 2, "images/s"),
        ("img/min", 2 / 60, "images/s"),
        ("ktokens per second", 2e3, "tokens/s"),
        ("FPS", 2, "frames/s"),
        ("sec/step", 2, "s/step"),
        ("ms/it", 2e-3, "s/iteration"),
        ("ns/day", 2, "ns/day"),
        ("days/ns", 2, "days/ns"),
    ],
)
def test_units_as_people_write_them_become_base_units(unit, value, base):
    assert (conversion(unit).apply(2), conversion(unit).base) == (value, base)


@given(st.text(max_size=12))
def test_a_base_unit_converts_to_itself(unit):
    base = conversion(unit).base
    assert (conversion(base).base, conversion(base).factor) == (base, 1)


@pytest.mark.parametrize("unit", ["furlongs", "s/day", "GB/"])
def test_an_unknown_unit_is_kept_as_given(unit):
    assert (conversion(unit).base, conversion(unit).known) == (unit, False)


@pytest.mark.parametrize(
    ("better", "written"),
    [
        ("higher", "ns/day ns/h tau/day SYPD GF TF images/sec GTEPS MLUPS widgets/hour GF/W MHz"),
        ("lower", "days/ns hour/ns sec/step s/it us/atom/step min/widget J/op core-hours cycles"),
        (None, "s/day furlongs % GB W GFLOP"),
    ],
)
def test_a_unit_tells_which_way_is_better(better, written):
    found = {unit: direction(conversion(unit).base) for unit in written.split()}
    assert found == dict.fromkeys(written.split(), better)


def test_values_are_scaled_for_people():
    values = [
        (3.44e11, "B/s"),
        (3.1e-6, "s"),
        (999.7e6, "B/s"),
        (2.37e7, "1/s"),
        (8317.5, "s"),
        (0, "s"),
    ]
    shown = ["344 GB/s", "3.1 µs", "1 GB/s", "23.7 M/s", "8,318 s", "0 s"]
    assert [for_people(*value) for value in values] == shown


@given(st.floats(1e-9, 1e15), st.sampled_from(["s", "B/s", "flop/s", "Hz", "W"]))
def test_a_scaled_label_reads_back_as_its_divisor(value, unit):
    divisor, label = scale_for(value, unit)
    assert conversion(label).apply(1) == pytest.approx(divisor)
