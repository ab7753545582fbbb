import pytest

from nodegauge.model.measurement import keys_text
from nodegauge.model.traits import guessed
from nodegauge_collect.catalog import KERNELS


def guess(benchmark, metric="time", unit="s", **tags):
    return guessed(benchmark, metric, unit, keys_text(tags))


@pytest.mark.parametrize(
    ("metric", "unit", "better", "quantity"),
    [
        ("triad", "B/s", "higher", "speed"),
        ("speed", "ns/day", "higher", "speed"),
        ("max_bandwidth", "B/s", "higher", "speed"),
        ("max_latency", "s", "lower", "tail"),
        ("latency_p99", "s", "lower", "tail"),
        ("core_spread", "1", "lower", "jitter"),
        ("power", "W", "neither", "sensor"),
        ("clock", "Hz", "higher", "sensor"),
        ("runtime", "ticks", "lower", "speed"),
        ("substrates", "1", "neither", "speed"),
    ],
)
def test_the_unit_decides_and_else_a_whole_word(metric, unit, better, quantity):
    found = guess("site-test", metric, unit)
    assert (found.better, found.quantity) == (better, quantity)


@pytest.mark.parametrize(
    "name", ["read-mapping", "read-aligner", "string-sort", "upstream", "remember", "radiology"]
)
def test_part_of_a_word_says_nothing(name):
    assert guess(name).resource == "application"


def test_tags_narrow_a_resource():
    assert guess("memory-latency", level="L2").resource == "processor"
    assert guess("memory-latency", working_set="4GiB").resource == "memory"
    assert guess("pingpong", placement="intra-node").resource == "memory"
    assert guess("vpic", file_system="scratch").resource == "storage"


def test_old_result_files_get_the_traits_that_the_kernels_declare():
    # Later kernels always declare theirs.
    old = """
        stream memory-latency memory-bandwidth page-conflicts dgemm os-noise openmp pingpong
        unidirectional bidirectional multi-pair message-rate rma-put rma-get hash-table ring
        collectives pairs canary congestion file-io mpi-io hdf5 offload halo-cg
    """
    guesses = {name: guess(name).resource for name in old.split()}
    assert guesses == {name: KERNELS[name].resource for name in guesses}
