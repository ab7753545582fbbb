"""The state and the sensors of a simulated fleet, and faults that have a cause which they show."""

import math

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Mask
from nodegauge.model.diagnosis import Diagnosis
from nodegauge.simulator.fleet import Fleet, Resource

SOUND = {
    "cores": "48",
    "memory_size": "252GiB",
    "numa_memory": "126GiB,126GiB",
    "power_cap": "205",
    "governor": "performance",
    "turbo": "on",
    "huge_pages": "always",
    "pcie_devices": "mlx5_0",
    "pcie_width": "16",
    "link_ports": "mlx5_0/1",
    "link_rate": "200",
}
# What each cause changes in the state, and the resource that it slows if not both.
_CHANGES: dict[Diagnosis, tuple[dict[str, str], Resource | None]] = {
    "cores-lost": ({"cores": "40"}, None),
    "memory-lost": ({"memory_size": "220GiB", "numa_memory": "126GiB,94GiB"}, "memory"),
    "stray-process": ({"busy": "true", "processes": "python3 780%"}, None),
    "link-degraded": ({"pcie_width": "4"}, None),
    "power-cap": ({"power_cap": "150"}, "compute"),
    "cooling": ({}, "compute"),
    "memory-errors": ({}, "memory"),
    "clock": ({}, "compute"),
    "configuration": ({"huge_pages": "never"}, "memory"),
}
SIMULATED = tuple(_CHANGES)


class Causes:
    """Plant causes, then `record` before the fleet is measured.

    Each node has its own temperature, clock and power, and each run and day adds to them. A slow
    node draws less power whatever the cause, and a busy one runs hotter.
    """

    def __init__(self, fleet: Fleet, hertz: float = 2.4e9, scale: float = 1) -> None:
        self._fleet, rng = fleet, fleet.machine.rng

        def varied(node: float, run: float, day: float) -> Floats:
            days = rng.normal(0, day, int(fleet.machine.days) + 2)[fleet.day.astype(np.int64)]
            nodes = rng.normal(0, node, fleet.machine.size)[fleet.node]
            return scale * (nodes + days + rng.normal(0, run, len(nodes)))

        self._degrees = 68 + varied(2.5, 1.0, 1.0)
        self._hertz = hertz * np.exp(varied(0.01, 0.003, 0.001))
        self._watts = 190 * np.exp(varied(0.015, 0.015, 0.002))
        self._errors = rng.poisson(0.02, len(fleet.node))
        for key, value in SOUND.items():
            fleet.label(f"context.{key}", value)

    def show(self, diagnosis: Diagnosis, rows: Mask, effect: float, *, told: bool = True) -> None:
        """What a cause of this loss does to the sensors, and if it is `told` to the state."""
        fleet, count = self._fleet, int(rows.sum())
        for key, value in _CHANGES[diagnosis][0].items() if told else ():
            fleet.label(f"context.{key}", value, rows)
        if diagnosis in ("cooling", "clock", "power-cap"):
            self._hertz[rows] *= 1 + effect
            self._degrees[rows] += 6 - 120 * effect if diagnosis == "cooling" else 40 * effect
        if diagnosis == "stray-process":
            self._degrees[rows] += 5
        elif diagnosis == "power-cap":
            self._watts[rows] = 150 + fleet.machine.rng.normal(0, 0.3, count)
        else:
            self._watts[rows] *= 1 + effect / 2
        if diagnosis == "memory-errors":
            self._errors[rows] += fleet.machine.rng.poisson(400, count)

    def slow(
        self, node: int, diagnosis: Diagnosis, effect: float, since: float = 0, *, told: bool = True
    ) -> None:
        if diagnosis == "stray-process":
            self._fleet.runaway(node, effect, since)
        else:
            self._fleet.slow(node, effect, since, bound=_CHANGES[diagnosis][1])
        self.show(diagnosis, self._fleet.rows([node], since), effect, told=told)

    def odd(self, node: int, diagnosis: Diagnosis, since: float) -> None:
        """A fault that no result shows."""
        rows = self._fleet.rows([node], since)
        self.show(diagnosis, rows, 0)
        self._fleet.machine.plant("odd-node", [node], (0, math.inf), 0)

    def hot_rack(self, nodes: range, least: float, most: float, since: float) -> None:
        """The higher in the rack, the more a node loses."""
        fleet = self._fleet
        for node, effect in zip(nodes, np.linspace(least, most, len(nodes)).tolist(), strict=True):
            fleet.speed["compute"] += math.log1p(effect) * fleet.rows([node], since)
            self.show("cooling", fleet.rows([node], since), effect)
        fleet.machine.plant("slow-group", nodes, (since, math.inf), (least + most) / 2)

    def record(self) -> None:
        fleet = self._fleet
        totals = np.cumsum(self._errors)
        totals -= (totals - self._errors)[np.searchsorted(fleet.node, fleet.node)]
        fleet.keys |= {
            "context.temperature": np.rint(self._degrees).astype(np.int64),
            "context.frequency": np.rint(self._hertz / 1e6).astype(np.int64) * 10**6,
            "context.power": np.round(self._watts, 1),
            "context.memory_errors": totals,
        }
