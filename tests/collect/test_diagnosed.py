"""What the collector writes of a node is what the server's diagnoses read."""

import json

import polars as pl
import pytest

from nodegauge.formats import parse
from nodegauge.model.measurement import Hints
from nodegauge.model.state import LASTING_KEYS, READINGS
from nodegauge_collect.node import state
from nodegauge_collect.node.identity import CLASS_KEYS
from tests.analysis.fleets import findings_of
from tests.collect import equipment, machines
from tests.collect.equipment import ADAPTER, FAULTS
from tests.collect.running import measured, sets

CRAY = "sys/cray/pm_counters"
PEERS = 11
PLANTED = {name: plant for name, (plant, _) in FAULTS.items()} | {
    "node's power cap": lambda root: machines.write(root, {f"{CRAY}/power_cap": "400 W"}),
    "PCIe errors": lambda root: machines.write(
        root / ADAPTER, {"aer_dev_correctable": "RxErr 900"}
    ),
}


def result_of(root, plant=None):
    machines.write(equipment.sound_node(root), {f"{CRAY}/power_cap": "800 W"})
    if plant:
        plant(root)
    flags = ("--kernel", "stream", "--threads", 1, *sets(working_set="3MiB", stores="regular"))
    return measured(*flags, "--root", root, "--tag=context.busy=", "--tag=processes=").document


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return result_of(tmp_path_factory.mktemp("sound"))


def on_node(document, number, speed=1.0):
    """With made-up figures, since one computer stands for all the nodes."""
    (run,) = document["kernels"]
    value = 1e11 * speed * (1 + 0.001 * (number % 5))
    rows = [row | {"value": value, "spread": 0.002} for row in run["measurements"]]
    tags = {"page_size": "4KiB", "memory": "ddr"}
    rows = [row | {"tags": row["tags"] | tags, "context": {}} for row in rows]
    written = document | {"node": f"n{number}", "kernels": [run | {"measurements": rows}]}
    return parse(json.dumps(written).encode(), Hints()).table


def test_the_server_knows_every_key_of_the_state(sound):
    written = {*state.STATE_KEYS, *CLASS_KEYS, *sound["kernels"][0]["readings"]}
    assert written <= {*LASTING_KEYS, *READINGS}


def test_memory_that_rounds_the_other_way_is_no_fault(sound):
    def with_memory(sizes):
        return sound | {"state": sound["state"] | {"numa_memory": sizes}}

    peers = [on_node(with_memory("47GiB,47GiB"), n + 1) for n in range(PEERS)]
    for sizes, found in (("46GiB,47GiB", []), ("39GiB,47GiB", ["memory-lost"])):
        table = pl.concat([on_node(with_memory(sizes), 0), *peers])
        assert [one.diagnosis for one in findings_of(table)] == found


@pytest.mark.parametrize(
    ("fault", "speed", "diagnosis"),
    [
        ("64 GiB missing", 1, "memory-lost"),
        ("memory errors", 1, "memory-errors"),
        ("powersave", 1, "clock"),
        ("turbo off", 1, "clock"),
        ("halved power cap", 1, "power-cap"),
        ("node's power cap", 1, "power-cap"),
        ("99 degrees", 0.8, "cooling"),
        ("huge pages off", 1, "configuration"),
        ("InfiniBand at 1X", 1, "link-degraded"),
        ("PCIe at x4", 1, "link-degraded"),
        ("PCIe errors", 1, "link-degraded"),
    ],
)
def test_a_planted_fault_is_diagnosed_among_sound_peers(sound, tmp_path, fault, speed, diagnosis):
    faulty = result_of(tmp_path, PLANTED[fault]) | {"time": sound["time"]}
    tables = [on_node(faulty, 0, speed), *(on_node(sound, n + 1) for n in range(PEERS))]
    found = [(one.nodes, one.diagnosis) for one in findings_of(pl.concat(tables))]
    assert found == [(["n0"], diagnosis)]
