"""The tools' answers are written after their manuals and sources; no GPU gave them."""

import json
import shutil

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge_collect.node import gpus, sampling
from nodegauge_collect.node.gpus import amd_smi, nvidia_smi, rocm_smi
from tests.collect.equipment import BUS, GPU, pcie_device, sampler_of, state_of
from tests.collect.machines import write
from tests.collect.running import script
from tests.processes import eventually

SLEEP = shutil.which("sleep")


def nvidia_row(bus="01", cap="400.00", clock=210, use=0, degrees=34, reasons=0x1, errors="0"):
    return (
        f"00000000:{bus}:00.0, NVIDIA A100-SXM4-80GB, 550.54.15, 92.00.36.00.01, {cap}, 1275, "
        f"1410, {clock}, {use}, {degrees}, 61.27, 0x{reasons:016X}, {errors}, {errors}"
    )


def answering(node, tool, *lines, status=0):
    text = "\n".join(lines)
    script(node / "bin" / tool, f"echo asked >> {node}/{tool}.log; echo '{text}'; exit {status}")


def of_gpus(keys):
    return {key: value for key, value in keys.items() if key.startswith("gpu")}


def test_nvidias_gpus_are_listed_by_address(node):
    pcie_device(node, f"{BUS}/0000:c1:00.0", "0x030200", "0x10de")
    answering(node, "nvidia-smi", nvidia_row("C1", "200.00", errors="3"), nvidia_row())
    assert of_gpus(state_of(node)) == {
        "gpu": "NVIDIA A100-SXM4-80GB",
        "gpus": "2",
        "gpu_driver": "550.54.15",
        "gpu_firmware": "92.00.36.00.01,92.00.36.00.01",
        "gpu_power_cap": "400,200",
        "gpu_clock_limit": "1275000000,1275000000",
        "gpu_errors": "6",
    }


def test_what_a_gpu_does_not_support_is_absent(node):
    row = nvidia_row(cap="[N/A]", errors="[Not Supported]")
    answering(node, "nvidia-smi", row.replace("1275", "[Requested functionality was deprecated]"))
    state = state_of(node)
    assert state["gpu_clock_limit"] == "1410000000"
    assert not {"gpu_power_cap", "gpu_errors"} & set(state)


def test_with_a_gpu_out_of_sight_the_count_is_the_nodes_and_no_list_is_short(node):
    pcie_device(node, f"{BUS}/0000:c1:00.0", "0x030200", "0x10de")
    lost = "Unable to determine the device handle for GPU0000:C1:00.0: Unknown Error"
    answering(node, "nvidia-smi", lost, nvidia_row(), status=15)
    state = of_gpus(state_of(node))
    assert state == {"gpu": "NVIDIA A100-SXM4-80GB", "gpus": "2", "gpu_driver": "550.54.15"}


@pytest.mark.parametrize(
    ("reasons", "use", "expected"),
    [
        (0x01 | 0x02, 0, set()),
        (0x04, 0, set()),
        (0x04, 100, {"power"}),
        (0x08 | 0x40, 0, {"thermal"}),
        (0x08 | 0x80 | 0x20, 0, {"power", "thermal"}),
        (0x08, 100, {"other"}),
    ],
)
def test_nvidias_reasons_for_throttling(reasons, use, expected):
    (gpu,) = nvidia_smi.read([nvidia_row(use=use, reasons=reasons)])
    assert gpu.throttle == expected


def test_a_gpu_at_work_is_sampled_and_the_slowest_speaks(node, monkeypatch):
    monkeypatch.setattr(sampling, "GPU_PACE", sampling.Pace(0.01, 0.01, 0))
    fast = nvidia_row("C1", clock=1410, use=100)
    slow = nvidia_row(clock=705, use=100, degrees=88, reasons=0x20)
    answering(node, "nvidia-smi", fast, slow, nvidia_row("C2"))
    write(node, {f"{GPU}/{up}current_link_speed": "8.0 GT/s PCIe" for up in ("", "../")})
    with sampler_of(node).sampling(gpus=True) as readings:
        eventually(lambda: len((node / "nvidia-smi.log").read_text().split()) > 2)
    assert of_gpus(readings) == {
        "gpu_temperature": "88",
        "gpu_frequency": "705000000",
        "gpu_power": "61.3",
        "gpu_throttle": "thermal",
        "gpu_pcie_speed": "8",
    }


def test_other_kernels_get_the_temperature_without_another_question(node):
    answering(node, "nvidia-smi", nvidia_row(use=100))
    with sampler_of(node).sampling() as readings:
        pass
    assert of_gpus(readings) == {"gpu_temperature": "34"}
    assert (node / "nvidia-smi.log").read_text() == "asked\n"


def test_a_tool_that_hangs_is_ended_with_its_children_and_not_asked_again(node, monkeypatch):
    monkeypatch.setattr(gpus, "PATIENCE_SECONDS", 2)
    script(node / "bin/nvidia-smi", f"trap '' TERM; {SLEEP} 3000 & echo $! >> {node}/pids; wait")
    tool = gpus.GpuTool()
    assert tool.ask() == tool.ask() == []
    (pid,) = map(int, (node / "pids").read_text().split())

    def is_gone():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(is_gone)


def measure(value, unit):
    return {"value": value, "unit": unit}


STATIC = {
    "gpu": 0,
    "asic": {"market_name": "AMD Instinct MI300X", "asic_serial": "0x5A1B"},
    "bus": {"bdf": "0000:01:00.0"},
    "driver": {"name": "amdgpu", "version": "6.10.5"},
}
ROCM_6 = {"vbios": {"part_number": "113-M3"}, "limit": {"socket_power": measure(750, "W")}}
ROCM_7 = {
    "ifwi": {"part_number": "113-M3"},
    "limit": {"ppt0": {"socket_power_limit": measure(750, "W")}},
}
METRIC = {
    "gpu": 0,
    "usage": {"gfx_activity": measure(97, "%")},
    "power": {"socket_power": measure(702, "W"), "throttle_status": "THROTTLED"},
    "clock": {"gfx_0": {"clk": measure(1650, "MHz"), "max_clk": measure(2100, "MHz")}},
    "temperature": {"edge": "N/A", "hotspot": measure(91, "C")},
    "ecc": {"total_correctable_count": 12, "total_uncorrectable_count": 1},
}
CARD = {
    "PCI Bus": "0000:01:00.0",
    "Card Series": "AMD Instinct MI300X",
    "VBIOS version": "113-M3",
    "Max Graphics Package Power (W)": "750.0",
    "Current Socket Graphics Package Power (W)": "702.0",
    "Temperature (Sensor junction) (C)": "91.0",
    "sclk clock speed:": "(1650Mhz)",
    "GPU use (%)": "97",
}
MI300X = gpus.Gpu(
    *("0000:01:00.0", "AMD Instinct MI300X", "6.10.5", "113-M3", 750, 2.1e9, 13),
    *(True, 91, 1.65e9, 702, frozenset(["other"])),
)


@pytest.mark.parametrize(
    "answers",
    [([STATIC | ROCM_6], [METRIC]), ({"gpu_data": [STATIC | ROCM_7]}, {"gpu_data": [METRIC]})],
)
def test_amd_smi_of_both_versions_is_asked_where_nvidias_tool_finds_nothing(node, answers):
    static, metric = (json.dumps(answer, indent=4) for answer in answers)
    answering(node, "nvidia-smi", "NVIDIA-SMI has failed", status=9)
    text = f"echo '[WARNING] no video group'; [ $1 = static ] && echo '{static}' || echo '{metric}'"
    script(node / "bin/amd-smi", text)
    assert gpus.GpuTool().ask() == [MI300X]


def test_rocm_smi_gives_what_it_has(node):
    answer = {"card0": CARD, "system": {"Driver version": "6.10.5"}}
    answering(node, "rocm-smi", "WARNING: low-power state", json.dumps(answer))
    expected = MI300X._replace(clock_limit=None, errors=None, throttle=frozenset())
    assert gpus.GpuTool().ask() == [expected]


_KEYS = st.sampled_from([*STATIC, *METRIC, *CARD, "gpu_data", "card0", "system", "value", "bdf"])
_DOCUMENTS = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["N/A", "nan", "", "5"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=8,
).map(json.dumps)
_ROWS = st.lists(st.text("0x1.[N/A]-e ", max_size=4), min_size=13, max_size=15).map(",".join)


@given(_DOCUMENTS | _ROWS | st.text(max_size=20), _DOCUMENTS)
def test_any_answer_gives_finite_numbers_or_none(first, second):
    for tool in (nvidia_smi, amd_smi, rocm_smi):
        for gpu in tool.read([first, second]):
            numbers = (gpu.power_cap, gpu.errors, gpu.temperature, gpu.frequency, gpu.power)
            assert all(value is None or 0 <= value < 1e22 for value in numbers)
