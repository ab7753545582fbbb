"""The context keys that tell a node's state, and what was read from it while it was measured."""

import re
from dataclasses import dataclass
from typing import Literal

from nodegauge.model.tags import size_in_bytes


@dataclass(frozen=True, slots=True)
class StateKey:
    """A `fact` is watched for itself. A `version`, or what a `job` was given, can only explain.

    Of an `amount` only less is a fault, and only by more than this share.
    """

    group: Literal["fact", "version", "job"] = "fact"
    amount: float | None = None


_COUNT, _MEASURE = StateKey(amount=0.0), StateKey(amount=0.02)
STATE_KEYS: dict[str, StateKey] = {
    **dict.fromkeys(("cores", "dimms", "gpus", "adapters"), _COUNT),
    **dict.fromkeys(("pcie_width", "pcie_speed", "link_rate", "link_width"), _COUNT),
    # Firmware and the kernel keep a little memory, and not the same on every node.
    **dict.fromkeys(("memory_size", "numa_memory"), _MEASURE),
    **dict.fromkeys(("power_cap", "node_power_cap", "gpu_power_cap", "gpu_clock_limit"), _MEASURE),
    **dict.fromkeys(("gpu", "adapter", "gpu_firmware", "adapter_firmware"), StateKey()),
    **dict.fromkeys(("governor", "turbo", "smt", "huge_pages", "numa_balancing"), StateKey()),
    **dict.fromkeys(("kernel_parameters", "link_state"), StateKey()),
    **dict.fromkeys(("bios", "microcode", "kernel", "gpu_driver"), StateKey("version")),
    "usable_cores": StateKey("job", 0.0),
    "cpu_frequency": StateKey("job", 0.02),
    "gpu_pcie_speed": StateKey("job", 0.0),  # an idle GPU slows its link down
}
# These say which device each entry of a list is of, or what it could do.
LEGENDS = ("pcie_devices", "pcie_max_width", "pcie_max_speed", "link_ports")
# Totals since the boot.
ERROR_COUNTERS = ("memory_errors", "link_errors", "pcie_errors", "gpu_errors")
# Read while a kernel ran: figures with their units, and the rest.
GAUGES = {
    "temperature": "degC",
    "power": "W",
    "frequency": "Hz",
    "gpu_temperature": "degC",
    "gpu_power": "W",
    "gpu_frequency": "Hz",
}
SIGNS = ("throttled", "gpu_throttle", "new_memory_errors", "new_link_errors", "processes")
READINGS = (*GAUGES, *SIGNS, *ERROR_COUNTERS)
# What stays the same from run to run, and from node to node.
LASTING_KEYS = (*STATE_KEYS, *LEGENDS, "partition")

# The collector rounds these to whole GiB, so two nodes a megabyte apart can differ by one.
_SIZES, _SIZE_STEP = ("memory_size", "numa_memory"), 2**30
_NUMBER = re.compile(r"\d{1,20}(?:\.\d{1,20})?")


def amounts(key: str, text: str) -> list[float]:
    """The figures of a value that has one for each device, such as `16,16,4` or `256GiB`."""
    if key in _SIZES:
        sizes = (size_in_bytes(entry) for entry in text.split(","))
        return [float(size) for size in sizes if size is not None]
    return [float(found[0]) for entry in text.split(",") if (found := _NUMBER.search(entry))]


def compared(key: str, text: str, other: str) -> Literal["same", "less", "more", "other"]:
    if text == other:
        return "same"
    slack = STATE_KEYS[key].amount if key in STATE_KEYS else None
    own, theirs = amounts(key, text), amounts(key, other)
    if slack is None or not own or not theirs:
        return "other"
    if len(own) != len(theirs):
        # A device that is gone says nothing of the links of the rest.
        pick = sum if key == "numa_memory" else min
        own, theirs = [pick(own)], [pick(theirs)]
    step = _SIZE_STEP if key in _SIZES else 0
    pairs = [
        (one, usual) for one, usual in zip(own, theirs, strict=True) if abs(one - usual) > step
    ]
    if any(one < (1 - slack) * usual for one, usual in pairs):
        return "less"
    return "more" if any(usual < (1 - slack) * one for one, usual in pairs) else "same"
