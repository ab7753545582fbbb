"""Jobs as the server orders them. Nothing in an order is trusted until it is checked here."""

import re
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from nodegauge_collect import suites
from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.agent.offers import SITE, site_files
from nodegauge_collect.errors import Refused
from nodegauge_collect.schedulers.interface import NodeReport

JOB_NAME = re.compile(r"nodegauge-[0-9a-f]{12}")
_LONGEST_MINUTES = 24 * 60


class Order(NamedTuple):
    name: str
    campaign: str
    nodes: List[str]
    take: Optional[int]
    together: bool  # one run over all nodes, not one on each
    probe: bool
    partition: Optional[str]
    feature: Optional[str]
    may_reboot: bool
    minutes: int
    suite: str
    kernels: List[str]
    options: Dict[str, List[str]]
    token: Optional[str]
    narrowing: Sequence[str] = ()  # suites that find the slow part of a suspect
    split: bool = False  # its nodes were chosen to tell suspects apart
    # These two are the agent's own, from the suite.
    each_too: bool = False  # each node runs its own part, before they run the rest together
    gpus: int = 0


def _suite(name: str, config: AgentConfig) -> str:
    """A built-in name or a file in the site's folder, and never any other path."""
    if name in suites.BUILT_IN:
        return name
    if not name.startswith(SITE) or not config.suites:
        raise Refused(
            f"the agent knows no suite {name}; for a site's own, set suites in its config"
        )
    path = site_files(config.suites).get(name)
    if not path:
        raise Refused(f"{config.suites} has no {name[len(SITE) :]}.toml")
    return path


def _check_place(order: Order, nodes: Mapping[str, NodeReport]) -> None:
    if not order.nodes:
        raise Refused("the job names no node")
    for name in order.nodes:
        node = nodes.get(name)
        if node is None:
            raise Refused(f"the scheduler has no node {name}")
        if order.partition and node.partitions and order.partition not in node.partitions:
            raise Refused(f"{name} is not in the partition {order.partition}")
        reachable = node.features if order.may_reboot else node.active_features
        if order.feature and order.feature not in reachable:
            raise Refused(f"{name} is not in the memory mode {order.feature}")
    if order.partition and not re.fullmatch(r"\w[\w.-]*", order.partition):
        raise Refused("the partition's name is not one word")


def read_order(
    written: Mapping[str, Any], nodes: Mapping[str, NodeReport], config: AgentConfig
) -> Order:
    try:
        # An older server orders none, and a retest is of use without one that only a newer has.
        narrowing = [name for name in suites.BUILT_IN if name in written.get("narrowing", ())]
        written = {"split": False, **written, "narrowing": narrowing}
        written.update(each_too=False, gpus=0)
        order = Order(**{field: written[field] for field in Order._fields})
        _check_place(order, nodes)
        suite = _suite(order.suite, config)
        chosen = suites.choose(suite, order.kernels, order.options)
        numbers = [(order.minutes, _LONGEST_MINUTES), (order.take or 1, len(order.nodes))]
        if not all(isinstance(number, int) and 0 < number <= most for number, most in numbers):
            raise Refused(f"a job may take up to {_LONGEST_MINUTES} minutes, on the nodes it names")
        if order.probe and (len(order.nodes) > 1 or not config.retest_command):
            raise Refused("the agent's config has no retest_command")
        first = nodes[order.nodes[0]]
        if order.probe and (first.state != "drained" or first.occupied):
            raise Refused("only a drained and empty node is tested past the scheduler")
    except (KeyError, TypeError, AttributeError) as error:
        raise Refused(f"the agent cannot read the order ({error!r}); upgrade it") from None
    each_too = bool(order.together) and chosen.has_part_for_each_node
    gpus = max([0, *(command.gpus for command in chosen.commands)])
    return order._replace(suite=suite, each_too=each_too, gpus=gpus)
