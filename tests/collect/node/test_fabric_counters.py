import json

from nodegauge import formats
from nodegauge.model.measurement import Hints
from nodegauge_collect.node.fabric_counters import FabricCounters
from nodegauge_collect.node.sysfs import Root
from tests.collect.running import measured, need_mpi, script


def port(root, name="mlx5_0", **counts):
    folder = root / "sys/class/infiniband" / name / "ports/1/counters"
    folder.mkdir(parents=True, exist_ok=True)
    for counter, count in counts.items():
        (folder / counter).write_text(f"{count}\n")
    return folder


def test_the_ports_are_added_up_and_a_full_or_reset_counter_tells_nothing(tmp_path, monkeypatch):
    clock = iter([10.0, 14.0, 14.0])
    monkeypatch.setattr("time.monotonic", lambda: next(clock))
    port(tmp_path, port_xmit_wait=100, port_xmit_discards=2**16 - 1)
    port(tmp_path, "mlx5_1", port_xmit_wait=50)
    counters = FabricCounters(Root(str(tmp_path)))
    port(tmp_path, port_xmit_wait=130)
    port(tmp_path, "mlx5_1", port_xmit_wait=60)
    assert [row[:3] for row in counters.rates("n1")] == [("adapter_wait_ticks", 10, "1/s")]
    port(tmp_path, "mlx5_1", port_xmit_wait=0)
    assert counters.rates("n1") == []


def test_the_canary_comes_with_the_waits_of_this_nodes_adapter(tmp_path):
    need_mpi()
    (tmp_path / "root").mkdir()
    counter = port(tmp_path / "root", port_xmit_wait=0) / "port_xmit_wait"
    waiting = f"echo $(($(cat {counter}) + 500)) >{counter}"
    launcher = script(tmp_path / "mpirun", f'{waiting}; exec mpirun.openmpi "$@"')
    flags = "--kernel=canary", "--node=n1", "--root", tmp_path / "root", "--launcher", launcher
    result = measured(*flags)
    assert result.verdicts() == [("ok", None)]
    table = formats.parse(json.dumps(result.document).encode(), Hints()).table
    (row,) = table.filter(metric="adapter_wait_ticks").rows(named=True)
    assert (row["node"], row["quantity"], row["value"] > 0) == ("n1", "sensor", True)
