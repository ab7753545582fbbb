"""The suites that an agent tells the server of: their names, nodes and time, and no command."""

import os
import re
from typing import Any, Dict, List, Optional

from nodegauge_collect import suites
from nodegauge_collect.catalog import KERNELS
from nodegauge_collect.errors import Refused

SITE = "site/"
SITE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
MOST_SITE_SUITES = 200
_ONLY_ALONE = (
    "this agent cannot start a suite on each node of a job, so it runs node by node, without "
    "what needs several; give that a suite of its own"
)


def site_files(folder: Optional[str]) -> Dict[str, str]:
    """The path of each suite in the site's folder, by its name. TOML goes before JSON."""
    found = {}
    try:
        names = sorted(os.listdir(folder)) if folder else []
    except OSError:  # campaigns then say that no agent has their suite
        names = []
    for name in names:
        stem, ending = os.path.splitext(name)
        path = os.path.join(folder or "", name)
        if ending in (".json", ".toml") and SITE_NAME.fullmatch(stem) and os.path.isfile(path):
            found[SITE + stem] = path
    return found


def _offer(name: str, path: str, reaches_each_node: bool) -> Dict[str, Any]:
    try:
        suite = suites.load(path)
    except Refused as error:
        return {"name": name, "problem": str(error)[:500]}
    alone = [kernel for kernel in KERNELS if suites.runs_alone(kernel)]
    offer = {
        "name": name,
        "nodes": suite.nodes,
        "fewest_nodes": max([2, *(command.fewest_nodes for command in suite.commands)]),
        "minutes": suite.minutes,
        "kernels": [*KERNELS, *(command.name for command in suite.commands)],
        "alone": alone + [command.name for command in suite.commands if command.nodes == 1],
        "each_node": suite.has_part_for_each_node,
    }
    if suite.nodes > 1 and suite.has_part_for_each_node and not reaches_each_node:
        offer.update(nodes=1, remark=_ONLY_ALONE)
    return offer


def offers(folder: Optional[str], reaches_each_node: bool) -> List[Dict[str, Any]]:
    paths = [(name, name) for name in suites.BUILT_IN]
    paths += list(site_files(folder).items())[:MOST_SITE_SUITES]
    return [_offer(name, path, reaches_each_node) for name, path in paths]
