"""GPUs and fabric adapters on the PCIe bus, and their links."""

import posixpath
import re
from typing import Iterable, List, NamedTuple, Optional

from nodegauge_collect.node.sysfs import Root

DEVICES = "sys/bus/pci/devices"
NVIDIA, AMD, INTEL = "0x10de", "0x1002", "0x8086"
# By class: VGA, 3D and other display controllers, and accelerators. A BMC's VGA is another make.
_GPU_MAKERS = {
    "0x0300": (NVIDIA, AMD),
    "0x0302": (NVIDIA,),
    "0x0380": (AMD, INTEL),
    "0x1200": (AMD,),
}
_FABRIC_CLASSES = ("0x0207", "0x0208", "0x0c06")
_ADDRESS = re.compile(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
# A device that has fallen off the bus reads as all ones.
MOST_LANES = 32


class Bus(NamedTuple):
    """The folders of devices, by rising address."""

    gpus: List[str]
    adapters: List[str]


class PcieLink(NamedTuple):
    """The least along the way to the processor; speeds in GT/s."""

    width: Optional[float]
    max_width: Optional[float]
    speed: Optional[float]
    max_speed: Optional[float]


def is_virtual(root: Root, folder: str) -> bool:
    """SR-IOV functions come and go with jobs, and have no link of their own."""
    return bool(root.text(f"{folder}/physfn/class"))


def read_bus(root: Root) -> Bus:
    bus = Bus([], [])
    for folder in root.folders(DEVICES):
        kind = root.text(f"{folder}/class")[:6]
        is_gpu = kind in _GPU_MAKERS and root.text(f"{folder}/vendor") in _GPU_MAKERS[kind]
        if (is_gpu or kind in _FABRIC_CLASSES) and not is_virtual(root, folder):
            (bus.gpus if is_gpu else bus.adapters).append(root.resolved(folder))
    return bus


def way_up(folder: str) -> List[str]:
    """The device and the ports above it. Many cards hold a switch, which hides a bad slot."""
    folders = [folder]
    while _ADDRESS.fullmatch(posixpath.basename(posixpath.dirname(folders[-1]))):
        folders.append(posixpath.dirname(folders[-1]))
    return folders


def _least(values: Iterable[Optional[float]], most: float = float("inf")) -> Optional[float]:
    return min((value for value in values if value is not None and value <= most), default=None)


def read_link(root: Root, folder: str) -> PcieLink:
    widths, max_widths, speeds, max_speeds = (
        [root.leading(f"{port}/{name}") for port in way_up(folder)]
        for name in ("current_link_width", "max_link_width", "current_link_speed", "max_link_speed")
    )
    # No lanes at a port mean that its link is down. A device that says so is in a virtual machine.
    return PcieLink(
        width=_least([widths[0] or None, *widths[1:]], MOST_LANES),
        max_width=_least(filter(None, max_widths), MOST_LANES),
        speed=_least(speeds),
        max_speed=_least(max_speeds),
    )


def link_errors(root: Root, folders: Iterable[str]) -> Optional[int]:
    """Damaged packets. The other corrected errors include what probing at boot leaves behind."""
    ports = {port for folder in folders for port in way_up(folder)}
    text = "\n".join(root.text(f"{port}/aer_dev_correctable") for port in ports)
    counts = re.findall(r"(?m)^(?:RxErr|BadTLP|BadDLLP) ([0-9]+)$", text)
    return sum(map(int, counts)) if counts else None
