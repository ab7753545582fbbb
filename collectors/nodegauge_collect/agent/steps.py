"""Draining, rebooting and resuming. The last word is here, on the node's state of this moment."""

import os
import re
from typing import Any, Dict, Mapping, Optional, Tuple

from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.schedulers.interface import NodeReport, Scheduler, SchedulerError

# So that no server can have us resume a node that a person drained.
OUR_REASON = re.compile(r"nodegauge: [A-Za-z0-9 ,%_.-]{1,68}")

_Result = Tuple[str, Optional[str]]


def _held_by_other(node: NodeReport) -> _Result:
    return "declined", f"it is {node.state}" + (f": {node.reason}"[:500] if node.reason else "")


def _drain(scheduler: Scheduler, node: NodeReport, reason: str) -> _Result:
    if node.state in ("idle", "busy"):
        scheduler.drain(node.name, reason)
    elif (node.state, node.reason) != ("drained", reason):
        return _held_by_other(node)
    return "done", None


def _resume(scheduler: Scheduler, node: NodeReport, reason: str) -> _Result:
    if node.state == "down":
        return "failed", "it is down"
    if node.state == "drained":
        if node.reason != reason:
            return _held_by_other(node)
        scheduler.resume(node.name)
    return "done", None


def _reboot(scheduler: Scheduler, node: NodeReport, reason: str, mark: str) -> _Result:
    """The mark keeps a step that the server repeats from rebooting the node twice."""
    if not os.path.exists(mark):
        if node.state not in ("idle", "busy"):
            return _held_by_other(node)
        scheduler.reboot(node.name, reason)
        with open(mark, "w"):
            pass
    return "done", None


def _take(
    order: Mapping[str, Any], scheduler: Scheduler, config: AgentConfig, marks: str
) -> _Result:
    step, reason = order["step"], str(order["reason"])
    if not {"drain": config.drain, "resume": config.drain, "reboot": config.reboot}.get(step):
        return "declined", "the agent's config does not allow it"
    if not OUR_REASON.fullmatch(reason):
        return "declined", "the reason is not one of nodegauge's"
    node = next((node for node in scheduler.nodes() if node.name == order["node"]), None)
    if node is None:
        return "declined", "the scheduler has no such node"
    if step == "reboot":
        mark = re.sub(r"\W", "_", f"{order['remedy']} {node.name}")
        return _reboot(scheduler, node, reason, os.path.join(marks, mark))
    return (_drain if step == "drain" else _resume)(scheduler, node, reason)


def take_step(
    order: Mapping[str, Any], scheduler: Scheduler, config: AgentConfig, marks: str
) -> Dict[str, Any]:
    """Returns the step's part of the next report."""
    try:
        result, detail = _take(order, scheduler, config, marks)
    except SchedulerError as error:
        result, detail = "failed", str(error)
    return {"remedy": order["remedy"], "step": order["step"], "result": result, "detail": detail}
