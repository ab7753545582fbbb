"""A machine in service: daily tests, retests of bad results, reboots, disturbances and faults."""

import math
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.simulator.machine import SimulatedMachine

HOUR = 1 / 24
_PAD = 2  # days before the first and after the last, so that every node's times lie apart


@dataclass(frozen=True, slots=True)
class SharedService:
    """Spreads are relative standard deviations, and times are days.

    A disturbance costs 3 to 40% and lasts up to `lingers`; `disturbed` is the share of the time
    that a node spends in one. A fault costs 12 to 50% until it is repaired `repair` later.
    """

    node: float = 0.012
    boot: float = 0.01
    run: float = 0.004
    uptime: float = 45
    disturbed: float = 0.01
    lingers: float = 1.5 * HOUR
    faults: float = 0.04  # per node and year
    repair: float = 10
    retests: int = 5  # an hour apart, while the result is this far below the node's usual:
    retest_below: float = 0.03


def run_in_service(machine: SimulatedMachine, service: SharedService) -> None:
    """Record one series. A fault is planted from its first result to the first after its repair."""
    rng, size, days = machine.rng, machine.size, int(machine.days)
    stride = days + 2 * _PAD

    def moments(count: float) -> Floats:
        """Of all nodes on one line, each node's in a stretch of its own."""
        return np.sort(rng.uniform(0, size * stride, rng.poisson(count)))

    boots = np.union1d(moments(size * stride / service.uptime), np.arange(size) * stride)
    levels = rng.normal(0, service.node, size)[(boots // stride).astype(np.int64)]
    levels += rng.normal(0, service.boot, len(boots))
    began = np.append(-1.0, moments(size * stride * service.disturbed / (service.lingers / 2)))
    ended = began + rng.uniform(0, service.lingers, len(began))
    costs = np.log1p(-rng.uniform(0.03, 0.4, len(began)))
    failing = rng.permutation(size)[: round(service.faults * size * days / 365)]
    fault_day, fault_cost = np.full(size, math.inf), np.log1p(-rng.uniform(0.12, 0.5, size))
    fault_day[failing] = rng.uniform(min(5, days / 2), days - 2, len(failing))

    def test(node: Ints, day: Floats) -> tuple[Floats, Floats, Ints]:
        at = node * stride + _PAD + day
        boot, disturbance = (np.searchsorted(starts, at, "right") - 1 for starts in (boots, began))
        broken = (day >= fault_day[node]) & (day < fault_day[node] + service.repair)
        lost = costs[disturbance] * (at < ended[disturbance]) + fault_cost[node] * broken
        lost += rng.normal(0, service.run, len(node))
        return levels[boot] + lost, lost, boot

    node = np.repeat(np.arange(size), days)
    day = np.tile(np.arange(days), size) + rng.uniform(0.1, 0.2, len(node))
    for fault in failing.tolist():
        own = np.append(day[node == fault], math.inf)
        since, until = own[np.searchsorted(own, fault_day[fault] + np.array([0, service.repair]))]
        machine.plant("slow-node", [fault], (since, until), math.expm1(fault_cost[fault]))
    for _ in range(service.retests + 1):
        speed, lost, boot = test(node, day)
        keys = {"boot_id": boot, "rack": np.char.mod("rack%03d", node // 32)}
        machine.record(
            ("stream", "triad", "B/s"), machine.names(node), day, 2e11 * np.exp(speed), keys
        )
        again = lost < -service.retest_below
        node, day = node[again], day[again] + HOUR * rng.uniform(1, 1.1, int(again.sum()))
        if not len(node):
            break
