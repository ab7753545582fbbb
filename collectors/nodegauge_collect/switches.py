"""Which leaf switch each node hangs on. In a block topology, its block stands for that."""

import re
from typing import Dict, Mapping, Optional

from nodegauge_collect import hostlist
from nodegauge_collect.asking import ask
from nodegauge_collect.errors import Refused
from nodegauge_collect.launch import job_hosts
from nodegauge_collect.textfile import read_text


def read_topology(text: str) -> Dict[str, str]:
    """Node to leaf switch, from Slurm's topology.conf or `scontrol show topology`."""
    switches: Dict[str, str] = {}
    for line in text.replace("\\\n", " ").splitlines():
        fields = {k.lower(): v for k, v in re.findall(r"\b(\w+)=(\S+)", line.partition("#")[0])}
        # scontrol lists nodes under every switch above them; only a leaf has no switches below.
        name = fields.get("switchname") or fields.get("blockname")
        if name and fields.get("switches", "(null)") == "(null)":
            for node in hostlist.expand(fields.get("nodes", "").replace("(null)", "")):
                switches.setdefault(node, name)
    return switches


def find_switches(path: Optional[str], environ: Mapping[str, str]) -> Dict[str, str]:
    """From the given file, else from Slurm where this collector speaks for several nodes."""
    if path:
        switches = read_topology(read_text(path, "topology file"))
        if not switches:
            raise Refused(
                f"{path} has no line like SwitchName=leaf1 Nodes=n[01-16], nor BlockName="
            )
        return switches
    if "SLURM_JOB_ID" in environ and len(job_hosts(environ)) > 1:
        return read_topology(ask(["scontrol", "show", "topology"]))
    return {}
