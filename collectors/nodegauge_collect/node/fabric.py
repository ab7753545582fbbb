"""InfiniBand, RoCE, Omni-Path and Slingshot adapters, and their ports."""

import posixpath
import re
from typing import Iterator, List, NamedTuple

from nodegauge_collect.node.pcie import is_virtual
from nodegauge_collect.node.sysfs import Root

# Errors of the wire. Discards and waits are left out: congestion elsewhere causes them.
_INFINIBAND_ERRORS = (
    *("symbol_error", "port_rcv_errors", "local_link_integrity_errors"),
    *("link_error_recovery", "link_downed"),
)
# Sound links correct millions of code words.
_SLINGSHOT_ERRORS = "telemetry/hni_pcs_uncorrected_cw"
# The driver names a speed by its IEEE 802.3 clause: BS_200G on Cassini 1, bs200G on Cassini 2.
_SLINGSHOT_LANES = {"ck400": "4", "bs200": "4", "bj100": "4", "cd100": "2", "cd50": "1"}


class Port(NamedTuple):
    name: str
    state: str
    rate: str  # Gb/s
    width: str
    error_files: List[str]


class Adapter(NamedTuple):
    name: str
    folder: str  # of its PCIe device
    model: str
    firmware: str
    ports: List[Port]


def _port(name: str, state: str, rate: str, width: str, error_files: List[str]) -> Port:
    if state == "down":  # it goes on showing a default, or its last rate
        rate = width = "0"
    return Port(name, state, rate, width, error_files)


def _infiniband(root: Root, folder: str) -> Adapter:
    name, ports = posixpath.basename(folder), []
    for number in root.numbered(f"{folder}/ports", ""):
        port = f"{folder}/ports/{number}"
        state = root.text(f"{port}/state").rpartition(" ")[2].lower()  # 4: ACTIVE
        shown = re.match(r"([0-9.]+) Gb/sec \(([0-9]+)X", root.text(f"{port}/rate"))
        rate, width = shown.groups() if shown else ("", "")
        files = [f"{port}/counters/{counter}" for counter in _INFINIBAND_ERRORS]
        ports.append(_port(f"{name}/{number}", state, rate, width, files))
    model = root.text(f"{folder}/hca_type") or root.text(f"{folder}/board_id")
    firmware = root.text(f"{folder}/fw_ver")
    return Adapter(name, root.resolved(f"{folder}/device"), model, firmware, ports)


def _slingshot(root: Root, folder: str) -> Adapter:
    name, device = posixpath.basename(folder), root.resolved(f"{folder}/device")
    state = root.text(f"{device}/port/link") or root.text(f"{device}/port/0/link/state")
    speed = root.text(f"{device}/port/speed") or root.text(f"{device}/port/0/link/speed")
    shown = re.match(r"[a-z]{2}([0-9]+)(?=g)", speed.lower().replace("_", ""))
    rate, width = (shown[1], _SLINGSHOT_LANES.get(shown[0], "")) if shown else ("", "")
    state = "active" if state == "up" else state
    port = _port(name, state, rate, width, [f"{device}/{_SLINGSHOT_ERRORS}"])
    model = root.text(f"{device}/fru/part_number")
    return Adapter(name, device, model, root.text(f"{device}/uc/qspi_blob_version"), [port])


def read_adapters(root: Root) -> Iterator[Adapter]:
    for kind, read in (("infiniband", _infiniband), ("cxi", _slingshot)):
        for folder in root.folders(f"sys/class/{kind}"):
            if not is_virtual(root, f"{folder}/device"):
                yield read(root, folder)
