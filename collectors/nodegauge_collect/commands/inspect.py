"""`nodegauge-collect inspect`: show what the collector finds out about this node."""

import argparse
import json
import sys
from typing import Any, Dict

from nodegauge_collect import arguments
from nodegauge_collect.terminal import quantity

_UNITS = {
    **dict.fromkeys(["temperature", "gpu_temperature"], "degC"),
    **dict.fromkeys(["power", "power_cap", "node_power_cap", "gpu_power", "gpu_power_cap"], "W"),
    **dict.fromkeys(["frequency", "cpu_frequency", "gpu_frequency", "gpu_clock_limit"], "Hz"),
    **dict.fromkeys(["pcie_speed", "pcie_max_speed", "gpu_pcie_speed"], "GT/s"),
    "link_rate": "Gb/s",
    "uptime": "s",
}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("inspect", help="show what this node says about itself")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="the default in a pipe or a file")
    form.add_argument("--text", action="store_true", help="the default on a terminal")
    arguments.add_node(parser)
    parser.set_defaults(run=run)


def _shown(key: str, value: Any) -> str:
    text = ",".join(map(str, value)) or "none" if isinstance(value, list) else str(value)
    if _UNITS.get(key) == "Hz" and text.replace(",", "").isdigit():
        return ", ".join(hertz and quantity(int(hertz), "Hz") for hertz in text.split(","))
    return f"{text} {_UNITS.get(key, '')}".rstrip()


def _as_text(found: Dict[str, Any]) -> str:
    lines = [f"{found['node']} of {found['machine']}"]
    for section in ("tags", "context", "hardware", "state", "readings"):
        if found[section]:
            lines += ["", section.capitalize()]
            lines += [f"  {key:20} {_shown(key, value)}" for key, value in found[section].items()]
    # Python 3.6 in the C locale prints only ASCII.
    encoding = sys.stdout.encoding or "ascii"
    return "\n".join(lines).encode(encoding, "backslashreplace").decode(encoding)


def run(args: argparse.Namespace) -> int:
    from nodegauge_collect.measuring import Bench
    from nodegauge_collect.node.activity import Watch
    from nodegauge_collect.node.identity import without_given

    settings = arguments.settings_from(args)
    bench = Bench(settings)
    readings, watch = bench.survey().now(), Watch(bench.hardware.root)
    if watch.sees_other_work() and watch.processes():
        readings["processes"] = watch.processes()
    processors, memory = bench.hardware.processors, bench.hardware.memory
    hardware = {
        "sockets": len(processors.sockets),
        "cores": len(processors.cores),
        "threads_per_core": max(map(len, processors.cores), default=1),
        "caches": processors.caches,
        "ddr_nodes": memory.ddr_nodes,
        "hbm_nodes": memory.hbm_nodes,
        "memory_side_cache": memory.cache_size,
    }
    found = dict(
        bench.identity._asdict(), readings=without_given(readings, settings.tags), hardware=hardware
    )
    as_text = args.text or (sys.stdout.isatty() and not args.json)
    print(_as_text(found) if as_text else json.dumps(found, indent=1))
    return 0
