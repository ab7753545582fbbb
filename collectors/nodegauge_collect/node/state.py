"""The node's inventory, settings and links: what is the same on two sound nodes of one kind."""

import posixpath
from typing import Dict, List

from nodegauge_collect.node import pcie
from nodegauge_collect.node.counters import EDAC, Counters
from nodegauge_collect.node.fabric import Adapter, read_adapters
from nodegauge_collect.node.gpus import GpuTool
from nodegauge_collect.node.gpus.gpu import Gpu, total
from nodegauge_collect.node.hardware import Hardware
from nodegauge_collect.node.memory import numa_nodes
from nodegauge_collect.node.power import read_power_caps
from nodegauge_collect.node.spelling import distinct, each, plain, whole_gib
from nodegauge_collect.node.sysfs import Root, members
from nodegauge_collect.node.tuning import read_tuning

STATE_KEYS = (
    *("usable_cores", "numa_memory", "dimms"),
    *("gpus", "gpu_driver", "gpu_firmware", "gpu_power_cap", "gpu_clock_limit"),
    *("adapter", "adapters", "adapter_firmware"),
    *("governor", "turbo", "smt", "node_power_cap"),
    *("huge_pages", "numa_balancing", "kernel_parameters"),
    *("pcie_devices", "pcie_width", "pcie_max_width", "pcie_speed", "pcie_max_speed"),
    *("link_ports", "link_rate", "link_width", "link_state"),
    *("memory_errors", "link_errors", "pcie_errors", "gpu_errors"),
)
# The server refuses a longer value, and `nohz_full=1,3,5,...` on a large node is one.
LONGEST_VALUE = 1000


class Devices:
    """The node's GPUs, adapters and counters as they are now. Finding them asks the GPUs' tool."""

    def __init__(self, hardware: Hardware) -> None:
        self.bus = pcie.read_bus(hardware.root)
        self.adapters = list(read_adapters(hardware.root))
        self.gpu_tool = GpuTool()
        self.gpus = self.gpu_tool.ask()
        self.counters = Counters(hardware.root, hardware.processors, self.adapters)


def _cores(hardware: Hardware) -> Dict[str, str]:
    cores = hardware.processors.cores
    allowed = members(hardware.root.fields("proc/self/status").get("Cpus_allowed_list", ""))
    return {
        "cores": plain(len(cores) or None),
        "usable_cores": plain(sum(1 for core in cores if core & allowed) or None),
    }


def _memory(root: Root) -> Dict[str, str]:
    # A NUMA node that has CPUs and has lost all its memory keeps its place in the list.
    sizes = [node.size for node in numa_nodes(root) if node.size or node.cpus]
    size = root.kilobytes("proc/meminfo", "MemTotal") or sum(sizes)
    # AMD's driver lists ranks, which tell a lost DIMM as well.
    dimms = sum(
        bool(root.number(f"{controller}/{kind}{number}/size"))
        for controller in root.folders(EDAC)
        for kind in ("dimm", "rank")
        for number in root.numbered(controller, kind)
    )
    return {
        "memory_size": whole_gib(size) if size else "",
        "numa_memory": each(map(whole_gib, sizes)) if any(sizes) else "",
        "dimms": plain(dimms or None),
    }


def _gpus(root: Root, on_bus: List[str], gpus: List[Gpu]) -> Dict[str, str]:
    # A job sees only the GPUs that it was given, but NVIDIA's driver names them all.
    files = (f"proc/driver/nvidia/gpus/{posixpath.basename(gpu)}/information" for gpu in on_bus)
    found = {
        "gpu": distinct(gpu.model for gpu in gpus)
        or distinct(root.fields(path).get("Model", "") for path in files),
        "gpus": plain(len(on_bus or gpus) or None),
        "gpu_driver": distinct(gpu.driver for gpu in gpus),
    }
    if len(gpus) >= len(on_bus):  # or else these would tell of the job, and not of the node
        found.update(
            gpu_firmware=each(gpu.firmware for gpu in gpus),
            gpu_power_cap=each(plain(gpu.power_cap) for gpu in gpus),
            gpu_clock_limit=each(plain(gpu.clock_limit) for gpu in gpus),
            gpu_errors=plain(total(*(plain(gpu.errors) for gpu in gpus))),
        )
    return found


def _fabric(adapters: List[Adapter]) -> Dict[str, str]:
    ports = [port for adapter in adapters for port in adapter.ports]
    return {
        "adapter": each(adapter.model for adapter in adapters),
        "adapters": plain(len(adapters) or None),
        "adapter_firmware": each(adapter.firmware for adapter in adapters),
        "link_ports": each(port.name for port in ports),
        "link_rate": each(port.rate for port in ports),
        "link_width": each(port.width for port in ports),
        "link_state": each(port.state for port in ports),
    }


def _pcie(root: Root, bus: pcie.Bus, adapters: List[Adapter]) -> Dict[str, str]:
    folders = {f"gpu{number}": folder for number, folder in enumerate(bus.gpus)}
    folders.update((adapter.name, adapter.folder) for adapter in adapters)
    driverless = [folder for folder in bus.adapters if folder not in folders.values()]
    folders.update((f"adapter{number}", folder) for number, folder in enumerate(driverless))
    links = {}
    for name, folder in folders.items():
        link = pcie.read_link(root, folder)
        if link.width is not None:
            # An idle GPU slows its link down, so its speed is read only while it works.
            links[name] = link._replace(speed=link.max_speed) if folder in bus.gpus else link
    found = {
        f"pcie_{field}": each(plain(getattr(link, field)) for link in links.values())
        for field in pcie.PcieLink._fields
    }
    errors = pcie.link_errors(root, folders.values())
    return dict(found, pcie_devices=each(links), pcie_errors=plain(errors))


def read_state(hardware: Hardware, devices: Devices) -> Dict[str, str]:
    """The keys of the state and of the node's class. What cannot be read is left out."""
    root, totals = hardware.root, devices.counters.totals()
    found = {
        **_cores(hardware),
        **_memory(root),
        **_gpus(root, devices.bus.gpus, devices.gpus),
        **_fabric(devices.adapters),
        **_pcie(root, devices.bus, devices.adapters),
        **read_tuning(root, hardware.processors),
        **read_power_caps(root),
        **{kind: plain(totals.get(kind)) for kind in ("memory_errors", "link_errors")},
    }
    return {key: value[:LONGEST_VALUE] for key, value in found.items() if value}
