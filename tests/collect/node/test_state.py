import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.model import limits
from nodegauge_collect.node.processors import CPUS
from nodegauge_collect.node.tuning import kernel_parameters
from tests.collect.equipment import (
    ADAPTER,
    BUS,
    EDAC,
    GPU,
    PORT,
    RAPL,
    infiniband,
    link,
    pcie_device,
    state_of,
)
from tests.collect.machines import write


def test_a_sound_node_in_full(node):
    assert state_of(node) == {
        "cores": "4",
        "usable_cores": "4",
        "memory_size": "252GiB",
        "numa_memory": "126GiB,126GiB",
        "dimms": "4",
        "gpus": "1",
        "adapter": "MT4123",
        "adapters": "1",
        "adapter_firmware": "20.39.1002",
        "governor": "performance",
        "turbo": "on",
        "smt": "off",
        "power_cap": "250",
        "huge_pages": "always",
        "numa_balancing": "on",
        "kernel_parameters": "iommu=pt nohz_full=1-3,5",
        "pcie_devices": "gpu0,mlx5_0",
        "pcie_width": "16,16",
        "pcie_max_width": "16,16",
        "pcie_speed": "16,16",
        "pcie_max_speed": "16,16",
        "link_ports": "mlx5_0/1",
        "link_rate": "200",
        "link_width": "4",
        "link_state": "active",
        "memory_errors": "0",
        "link_errors": "0",
        "pcie_errors": "0",
    }


def test_what_cannot_be_read_is_absent(node):
    shutil.rmtree(node / "sys")
    shutil.rmtree(node / "proc")
    assert state_of(node) == {}


@pytest.mark.parametrize("junk", ["", "Unknown", "-1", "\0\xff 1e999", "9" * 40])
def test_no_content_of_a_file_is_an_error(node, junk):
    for folder, _, names in os.walk(node):
        if "topology" not in folder:
            write(node / folder, dict.fromkeys(names, junk))
    assert state_of(node)["cores"] == "4"


HWMON = "sys/class/hwmon/hwmon5"
NO_RAPL = {f"{RAPL}:{number}/enabled": 0 for number in (0, 1)}


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        ({"proc/self/status": "THP_enabled:\t0\nCpus_allowed_list:\t0-3"}, {"huge_pages": "never"}),
        ({"proc/self/status": "Cpus_allowed_list:\t0,2"}, {"usable_cores": "2"}),
        ({f"{CPUS}/online": "0-2"}, {"cores": "3", "usable_cores": "3"}),
        ({f"{CPUS}/smt/active": 1}, {"smt": "on"}),
        ({f"{CPUS}/intel_pstate/no_turbo": "", f"{CPUS}/cpufreq/boost": 0}, {"turbo": "off"}),
        ({"proc/sys/kernel/numa_balancing": 0}, {"numa_balancing": "off"}),
        ({"proc/sys/kernel/numa_balancing": 2}, {}),
        ({"proc/cmdline": "ro quiet"}, {"kernel_parameters": "none"}),
        ({"proc/meminfo": f"MemTotal: {252 * 2**20 - 9000} kB"}, {}),
        ({"sys/devices/system/node/node0/meminfo": ""}, {"numa_memory": "0GiB,126GiB"}),
        ({f"{EDAC}/mc1/dimm2/size": 0}, {"dimms": "3"}),
        ({f"{EDAC}/mc2/rank0/size": 16384}, {"dimms": "5"}),
        (NO_RAPL, {"power_cap": None}),
        (
            {f"{HWMON}/name": "amd_hsmp_hwmon", f"{HWMON}/power1_cap": 360_000_000} | NO_RAPL,
            {"power_cap": "360"},
        ),
        ({"sys/cray/pm_counters/power_cap": "425 W 1709 us"}, {"node_power_cap": "425"}),
        ({f"{PORT}/rate": "2.5 Gb/sec (1X SDR)"}, {"link_rate": "2.5", "link_width": "1"}),
        ({f"{PORT}/state": "2: INIT"}, {"link_state": "init"}),
        ({f"{PORT}/state": "1: DOWN"}, {"link_state": "down", "link_rate": "0", "link_width": "0"}),
        ({f"{PORT}/counters/symbol_error": 70}, {"link_errors": "70"}),
        ({f"{ADAPTER}/current_link_speed": "8 GT/s"}, {"pcie_speed": "16,8"}),
        ({f"{GPU}/../current_link_width": 8}, {"pcie_width": "8,16"}),
        (
            {f"{GPU}/../max_link_speed": "8.0 GT/s PCIe"},
            {"pcie_speed": "8,16", "pcie_max_speed": "8,16"},
        ),
        (
            {f"{GPU}/current_link_width": 63, f"{GPU}/../current_link_width": 0},
            {"pcie_width": "0,16"},
        ),
        ({f"{GPU}/aer_dev_correctable": "RxErr 2\nBadTLP 5"}, {"pcie_errors": "7"}),
        (
            {"proc/driver/nvidia/gpus/0000:01:00.0/information": "Model: \t\t NVIDIA H100\nIRQ: 9"},
            {"gpu": "NVIDIA H100"},
        ),
    ],
    ids=lambda keys: " ".join(keys)[-30:],
)
def test_each_file_changes_its_own_keys_only(node, files, changed):
    expected = {key: value for key, value in (state_of(node) | changed).items() if value}
    assert state_of(write(node, files)) == expected


def test_of_graces_meters_the_sockets_own_is_its_cap(node):
    for number, (rail, watts) in enumerate([("Module", 900), ("Grace", 300), ("SysIO", 20)]):
        meter = {"name": "power_meter", "power1_oem_info": f"{rail} Power Socket 0"}
        write(node / f"{HWMON}{number}/device", meter | {"power1_cap": watts * 10**6})
    assert state_of(write(node, NO_RAPL))["power_cap"] == "300"


def test_adapters_keep_their_order_and_virtual_functions_do_not_count(node):
    for number in (10, 2, 3):
        infiniband(node, f"mlx5_{number}", f"{BUS}/0000:{0x20 - number:x}:00.0")
    link(node, f"{BUS}/0000:1d:00.0/physfn", ADAPTER)
    write(node, {"sys/class/infiniband/mlx5_2/fw_ver": ""})
    state = state_of(node)
    assert state["link_ports"] == "mlx5_0/1,mlx5_2/1,mlx5_10/1"
    assert state["pcie_devices"] == "gpu0,mlx5_0,mlx5_2,mlx5_10"
    assert state["adapter_firmware"] == "20.39.1002,,20.39.1002"


def test_an_adapter_whose_driver_failed_still_shows_its_link(node):
    shutil.rmtree(node / "sys/class/infiniband")
    state = state_of(node)
    assert state["pcie_devices"] == "gpu0,adapter0" and "adapters" not in state


def test_both_generations_of_slingshot(node):
    shutil.rmtree(node / "sys/class/infiniband")
    ports = [
        {"port/link": "up", "port/speed": "CD_100G"},
        {"port/0/link/state": "up", "port/0/link/speed": "ck400G"},
        {"port/link": "down", "port/speed": "BS_200G"},
    ]
    for number, files in enumerate(ports):
        device = f"{BUS}/0000:4{number}:00.0"
        pcie_device(node, device, "0x020000", "0x17db")
        link(node, f"sys/class/cxi/cxi{number}/device", device)
        files |= {"fru/part_number": "P43012", "uc/qspi_blob_version": "1.5.41"}
        write(node / device, files | {"telemetry/hni_pcs_uncorrected_cw": "4@1709251200.5"})
    expected = {
        "adapter": "P43012,P43012,P43012",
        "adapter_firmware": "1.5.41,1.5.41,1.5.41",
        "link_ports": "cxi0,cxi1,cxi2",
        "link_rate": "100,400,0",
        "link_width": "2,4,0",
        "link_state": "active,active,down",
        "link_errors": "12",
    }
    assert expected.items() <= state_of(node).items()


_KEPT = ["mitigations=off", "nosmt", "isolcpus=1,2", "intel_idle.max_cstate=1", "iommu.strict=0"]
_PRIVATE = ["ip=10.0.0.7", "BOOTIF=01-aa", 'note="a nosmt=1 b"', "memmap=4G", "rd.iscsi.password=x"]


@given(st.lists(st.sampled_from(_KEPT + _PRIVATE), min_size=1), st.text(max_size=20))
def test_only_parameters_for_speed_are_kept_in_any_order(words, for_init):
    expected = " ".join(sorted(set(words) & set(_KEPT))) or "none"
    assert kernel_parameters(f"{' '.join(words)} -- {for_init} idle=poll") == expected


def test_a_dash_in_a_parameters_name_is_an_underscore():
    assert kernel_parameters("nohz-full=1-3") == "nohz_full=1-3"


def test_a_long_kernel_line_does_not_cost_the_result(node):
    write(node, {"proc/cmdline": "nohz_full=" + ",".join(map(str, range(1, 768, 2)))})
    assert len(state_of(node)["kernel_parameters"]) == limits.VALUE_CHARACTERS
