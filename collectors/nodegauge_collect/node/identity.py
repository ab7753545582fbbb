"""Who this node is, and the tags and context that all its results carry."""

import re
import socket
from typing import Dict, Mapping, NamedTuple, Optional

from nodegauge_collect.asking import ask
from nodegauge_collect.node.hardware import Hardware
from nodegauge_collect.node.processors import CPUS
from nodegauge_collect.node.state import STATE_KEYS
from nodegauge_collect.node.sysfs import Root

CONTEXT_PREFIX = "context."
CONTEXT_KEYS = frozenset(
    ["job", "boot_id", "uptime", "cpu", "cpu_frequency", "kernel", "bios", "microcode", "mpi"]
) | frozenset(["compiler", "switch", "rack", "peer", "socket", "device", "core"])
# What makes nodes comparable. Context too, though a table has to write them with the prefix.
INVENTORY_KEYS = ("cores", "memory_size", "gpu", "power_cap")
CLASS_KEYS = frozenset(["partition", *INVENTORY_KEYS])
# True of the node that we run on, and not known of any other.
_PLACES = ("switch", "switch_path", "rack")
OF_THIS_NODE = ("boot_id", "uptime", "bios", "microcode", *_PLACES, *INVENTORY_KEYS)


class NodeIdentity(NamedTuple):
    machine: str
    node: str
    tags: Dict[str, str]
    context: Dict[str, str]
    state: Mapping[str, str] = {}


def _first(environ: Mapping[str, str], *names: str) -> str:
    return next((environ[name] for name in names if environ.get(name)), "")


def short_host_name() -> str:
    return socket.gethostname().split(".")[0]


def _cluster_name(root: Root, environ: Mapping[str, str]) -> str:
    name = _first(environ, "SLURM_CLUSTER_NAME", "LSB_EXEC_CLUSTER", "SGE_CLUSTER_NAME")
    if name:
        return name
    if environ.get("PBS_JOBID", "").count("."):
        return environ["PBS_JOBID"].split(".")[1]
    # Outside a job, as in a health check, Slurm's configuration still names the cluster.
    for path in (
        environ.get("SLURM_CONF", "").lstrip("/"),
        "etc/slurm/slurm.conf",
        "run/slurm/conf/slurm.conf",
    ):
        match = re.search(r"(?im)^[ \t]*ClusterName[ \t]*=[ \t]*([^\s#]+)", root.text(path))
        if match:
            return match[1].lower()
    if "SLURMD_NODENAME" in environ:
        match = re.search(r"(?m)^ClusterName\s*=\s*(\S+)", ask(["scontrol", "show", "config"]))
        if match:
            return match[1]
    return ""


def _frequency(root: Root) -> str:
    """The limit that the job runs under. The clock of the moment differs at every reading."""
    folder = f"{CPUS}/cpu0/cpufreq"
    kilohertz = root.number(f"{folder}/scaling_setspeed") or root.number(
        f"{folder}/scaling_max_freq"
    )
    return str(kilohertz * 1000) if kilohertz else ""


def current_clock(root: Root) -> str:
    """For a node without cpufreq, in hertz; empty if that is not shown either."""
    megahertz = re.match(r"[0-9]+", root.fields("proc/cpuinfo").get("cpu MHz", ""))
    return f"{megahertz[0]}000000" if megahertz else ""


def _leaf_switch(environ: Mapping[str, str]) -> str:
    """The pattern tells the lowest switch or block from part of a node's name with dots."""
    kinds = environ.get("SLURM_TOPOLOGY_ADDR_PATTERN", "").split(".")
    names = environ.get("SLURM_TOPOLOGY_ADDR", "").split(".")
    places = dict(zip(kinds, names))
    return places.get("switch") or places.get("block", "")


def _switch_path(environ: Mapping[str, str]) -> str:
    """All the switches above this node, the top one first, if there is more than the leaf."""
    kinds = environ.get("SLURM_TOPOLOGY_ADDR_PATTERN", "").split(".")
    names = environ.get("SLURM_TOPOLOGY_ADDR", "").split(".")
    switches = [name for kind, name in zip(kinds, names) if kind == "switch" and name]
    return ".".join(switches) if switches[1:] else ""


def _context(hardware: Hardware, environ: Mapping[str, str]) -> Dict[str, str]:
    root = hardware.root
    # Cray names a node by its place: c12-3c0s4n1 and x1003c0s4b0n1 begin with the cabinet.
    place = root.text("proc/cray_xt/cname") or root.text("etc/cray/xname")
    rack = re.match(r"c[0-9]+-[0-9]+|x[0-9]+", place)
    return {
        "job": _first(environ, "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"),
        "partition": _first(environ, "SLURM_JOB_PARTITION", "PBS_QUEUE", "LSB_QUEUE"),
        "boot_id": root.text("proc/sys/kernel/random/boot_id"),
        "uptime": root.text("proc/uptime").partition(".")[0],
        "cpu": hardware.processors.model,
        "cpu_frequency": _frequency(root),
        "kernel": root.text("proc/sys/kernel/osrelease"),
        "bios": root.text("sys/class/dmi/id/bios_version"),
        "microcode": hardware.processors.microcode,
        "switch": _leaf_switch(environ),
        "switch_path": _switch_path(environ),
        "rack": rack[0] if rack else "",
    }


def _bare(key: str) -> str:
    return key[len(CONTEXT_PREFIX) :] if key.startswith(CONTEXT_PREFIX) else key


def without_given(found: Mapping[str, str], keys: Mapping[str, str]) -> Dict[str, str]:
    """What was found out, less whatever the user's `keys` set or remove."""
    given = set(map(_bare, keys))
    return {key: value for key, value in found.items() if key not in given}


def with_state(
    identity: NodeIdentity, found: Mapping[str, str], keys: Mapping[str, str]
) -> NodeIdentity:
    """Add what `read_state` found. Of the user's `keys`, those that are no tags win here too."""
    given = {_bare(key): value for key, value in keys.items() if key not in identity.tags}
    known = {**found, **given}
    context = {key: value for key, value in found.items() if key in CLASS_KEYS}
    return identity._replace(
        context={**identity.context, **without_given(context, keys)},
        state={key: known[key] for key in STATE_KEYS if known.get(key)},
    )


def identify(
    hardware: Hardware,
    environ: Mapping[str, str],
    machine: Optional[str] = None,
    node: Optional[str] = None,
    keys: Optional[Mapping[str, str]] = None,
    switches: Optional[Mapping[str, str]] = None,
) -> NodeIdentity:
    """What the node says of itself. The user's `keys` win, and an empty one removes the key."""
    node = node or environ.get("SLURMD_NODENAME") or short_host_name()
    tags = {"memory_mode": hardware.memory.mode}
    if hardware.memory.cluster_mode != "none":
        tags["cluster_mode"] = hardware.memory.cluster_mode
    context = _context(hardware, environ)
    if switches and node in switches:
        context["switch"] = switches[node]
    for key, value in (keys or {}).items():
        name = _bare(key)
        # Sites tell their series apart by such tags as `gpus=4`, whatever the node has.
        if name == key and name not in CONTEXT_KEYS | CLASS_KEYS:
            tags[name] = value
        elif name not in STATE_KEYS:
            context[name] = value
    return NodeIdentity(
        machine=machine or _cluster_name(hardware.root, environ) or short_host_name(),
        node=node,
        tags={key: value for key, value in tags.items() if value},
        context={key: value for key, value in context.items() if value},
    )
