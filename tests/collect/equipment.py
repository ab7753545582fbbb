"""Sensors, settings, adapters and GPUs for a made-up or captured tree, and faults to plant."""

import os
import re

from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.processors import CPUS, read_processors
from nodegauge_collect.node.sampling import Sampler
from nodegauge_collect.node.state import Devices, read_state
from nodegauge_collect.node.sysfs import Root
from tests.collect import machines
from tests.collect.machines import write

EDAC = "sys/devices/system/edac/mc"
RAPL = "sys/class/powercap/intel-rapl"
PORT = "sys/class/infiniband/mlx5_0/ports/1"
BUS = "sys/devices/pci0000:00"
GPU = f"{BUS}/0000:00:01.0/0000:01:00.0"
ADAPTER = f"{BUS}/0000:00:02.0/0000:02:00.0"
KERNEL_THREAD = 0x00208040


def link(root, name, target):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(root / target, path.parent))


def pcie_device(root, folder, kind="0x060400", vendor="0x8086", width=16, speed=16):
    files = {
        "class": kind,
        "vendor": vendor,
        "current_link_width": width,
        "max_link_width": 16,
        "current_link_speed": f"{speed:.1f} GT/s PCIe",
        "max_link_speed": "16.0 GT/s PCIe",
        "aer_dev_correctable": "RxErr 0\nBadTLP 0\nBadDLLP 0\nNonFatalErr 1\nTOTAL_ERR_COR 1",
    }
    write(root / folder, files)
    link(root, f"sys/bus/pci/devices/{os.path.basename(folder)}", folder)


def infiniband(root, name, device):
    pcie_device(root, device, "0x020700", "0x15b3")
    files = {
        "hca_type": "MT4123",
        "fw_ver": "20.39.1002",
        "node_guid": "b859:9f03:00d4:1a2c",
        "ports/1/state": "4: ACTIVE",
        "ports/1/rate": "200 Gb/sec (4X HDR)",
        "ports/1/counters/port_xmit_discards": 912,
    }
    counters = "symbol_error port_rcv_errors local_link_integrity_errors link_error_recovery"
    files |= {f"ports/1/counters/{counter}": 0 for counter in [*counters.split(), "link_downed"]}
    write(root / "sys/class/infiniband" / name, files)
    link(root, f"sys/class/infiniband/{name}/device", device)


def process(root, pid, name, user=0, system=0, flags=0x400000, state="S", started=500):
    line = f"{pid} ({name}) {state} 1 {pid} {pid} 0 -1 {flags} 9 0 0 0 {user} {system} 0 0 20 0 1 0"
    write(root, {f"proc/{pid}/stat": f"{line} {started} 3129344 395"})


def cpu_times(root, ticks, running=1):
    """`ticks` has each CPU's user time."""
    lines = [f"cpu  {sum(ticks)} 0 0 99", *(f"cpu{n} {t} 0 0 99" for n, t in enumerate(ticks))]
    write(root, {"proc/stat": "\n".join([*lines, f"procs_running {running}"])})


def equip(root):
    """A sound node, with one idle GPU and one adapter."""
    sockets = read_processors(Root(str(root))).sockets
    files = {
        f"{CPUS}/intel_pstate/no_turbo": 0,
        "sys/kernel/mm/transparent_hugepage/enabled": "[always] madvise never",
        "proc/sys/kernel/numa_balancing": 1,
        "proc/cmdline": "root=UUID=6f1c ip=10.1.0.7 nohz_full=1-3,5 iommu=pt quiet",
        "proc/self/status": "THP_enabled:\t1\nCpus_allowed_list:\t0-1023",
        "sys/class/hwmon/hwmon9/name": "nvme",
        "sys/class/hwmon/hwmon9/temp1_input": 84000,
    }
    for number, cpus in enumerate(sockets):
        files |= {
            f"sys/class/hwmon/hwmon{number}/name": "coretemp",
            f"sys/class/hwmon/hwmon{number}/temp1_input": 60000 + 1000 * number,
            f"{RAPL}:{number}/name": f"package-{number}",
            f"{RAPL}:{number}/enabled": 1,
            f"{RAPL}:{number}/constraint_0_power_limit_uw": 250_000_000,
            f"{RAPL}:{number}/constraint_1_power_limit_uw": 300_000_000,
            f"{RAPL}:{number}:0/name": "dram",
            f"{RAPL}:{number}:0/constraint_0_power_limit_uw": 30_000_000,
            f"{EDAC}/mc{number}/ce_count": 0,
            f"{EDAC}/mc{number}/ue_count": 0,
            **{f"{EDAC}/mc{number}/dimm{slot}/size": 65536 for slot in (0, 2)},
        }
        for cpu in cpus:
            files[f"{CPUS}/cpu{cpu}/cpufreq/scaling_governor"] = "performance"
            files[f"{CPUS}/cpu{cpu}/cpufreq/scaling_cur_freq"] = 2_900_000
            files[f"{CPUS}/cpu{cpu}/thermal_throttle/core_throttle_count"] = 0
            files[f"{CPUS}/cpu{cpu}/thermal_throttle/package_throttle_count"] = 0
    pcie_device(root, os.path.dirname(GPU), speed=2.5)
    pcie_device(root, GPU, "0x030200", "0x10de", speed=2.5)
    pcie_device(root, os.path.dirname(ADAPTER))
    infiniband(root, "mlx5_0", ADAPTER)
    pcie_device(root, f"{BUS}/0000:00:03.0", "0x030000", "0x1a03", width=1)
    return write(root, files)


def sound_node(root, cpus=4):
    halves = [machines.Numa(126, tuple(range(n * cpus // 2, (n + 1) * cpus // 2))) for n in (0, 1)]
    machines.machine(root, machines.XEON, halves, sockets=2)
    return equip(write(root, {"proc/meminfo": f"MemTotal: {252 * 2**20} kB"}))


def state_of(root):
    hardware = read_hardware(Root(str(root)))
    return read_state(hardware, Devices(hardware))


def sampler_of(root):
    hardware = read_hardware(Root(str(root)))
    return Sampler(hardware, Devices(hardware))


def lose_memory(root, gib=64):
    def less(match):
        return f"MemTotal: {int(match[1]) - gib * 2**20}"

    for path in (root / "proc/meminfo", root / "sys/devices/system/node/node1/meminfo"):
        path.write_text(re.sub(r"MemTotal:\s*(\d+)", less, path.read_text()))


def _planting(name, text):
    return lambda root: write(root, {name: text})


# How each is planted, and all that it changes in what `sound_node` shows.
FAULTS = {
    "64 GiB missing": (lose_memory, {"memory_size": "188GiB", "numa_memory": "126GiB,62GiB"}),
    "memory errors": (_planting(f"{EDAC}/mc1/ce_count", 4312), {"memory_errors": "4312"}),
    "powersave": (
        _planting(f"{CPUS}/cpu3/cpufreq/scaling_governor", "powersave"),
        {"governor": "performance,powersave"},
    ),
    "turbo off": (_planting(f"{CPUS}/intel_pstate/no_turbo", 1), {"turbo": "off"}),
    "halved power cap": (
        _planting(f"{RAPL}:1/constraint_0_power_limit_uw", 125_000_000),
        {"power_cap": "125"},
    ),
    "99 degrees": (_planting("sys/class/hwmon/hwmon0/temp1_input", 99000), {"temperature": "99"}),
    "huge pages off": (
        _planting("sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]"),
        {"huge_pages": "never"},
    ),
    "InfiniBand at 1X": (
        _planting(f"{PORT}/rate", "50 Gb/sec (1X HDR)"),
        {"link_rate": "50", "link_width": "1"},
    ),
    "PCIe at x4": (_planting(f"{ADAPTER}/current_link_width", 4), {"pcie_width": "16,4"}),
}
