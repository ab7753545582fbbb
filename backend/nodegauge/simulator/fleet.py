"""Single-node kernels run again and again across a machine, and the faults of nodes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask
from nodegauge.simulator.machine import DAY, Noise, SimulatedMachine

Resource = Literal["compute", "memory"]
Nodes = Ints | Sequence[int]


@dataclass(frozen=True, slots=True)
class SimulatedSeries:
    """A series, its healthy level, and the resource that bounds it."""

    benchmark: str
    metric: str
    unit: str
    level: float
    bound: Resource
    tags: Mapping[str, str] = field(default_factory=dict)


class Fleet:
    """The runs of some nodes. Plant faults, then `measure`.

    Each node runs about `every` days: in sweeps, or `uneven`ly at a pace of its own. With `parts`
    such as ("device", 4), each run measures that many parts.
    """

    def __init__(
        self,
        machine: SimulatedMachine,
        every: float,
        noise: Noise,
        *,
        nodes: Nodes | None = None,
        uneven: bool = False,
        parts: tuple[str, int] | None = None,
    ) -> None:
        self.machine, self.noise, rng = machine, noise, machine.rng
        members = np.arange(machine.size) if nodes is None else np.asarray(nodes)
        rounds = max(int(machine.days / every), 1)
        if uneven:
            node = np.repeat(members, rng.poisson(rounds * rng.uniform(0.5, 1.5, len(members))) + 1)
            day = rng.uniform(0, machine.days, len(node))
        else:
            node = np.repeat(members, rounds)
            ago = np.tile(np.arange(rounds), len(members)) + rng.uniform(0.01, 0.3, len(node))
            day = machine.days - ago * every
        order = np.lexsort((day, node))
        self.width = parts[1] if parts else 1
        self.node: Ints = np.repeat(node[order], self.width)
        self.day: Floats = np.repeat(day[order], self.width)
        self.part = np.tile(np.arange(self.width), len(node))
        self.speed = {bound: np.zeros(len(self.node)) for bound in ("compute", "memory")}
        self.conflicts = np.zeros(len(self.node))
        self.keys: dict[str, NDArray[Any]] = {
            "switch": np.array(machine.switches(self.node)),
            "rack": np.char.mod("rack%02d", self.node // (2 * machine.per_switch) + 1),
            "job": np.repeat(100_000 + np.argsort(np.argsort(day[order])), self.width),
        }
        if parts:
            self.keys[parts[0]] = self.part

    def label(self, key: str, value: str, rows: Mask | None = None) -> None:
        """Give a tag or context key a value, in some rows or in all."""
        self.keys[key] = np.where(True if rows is None else rows, value, self._values(key))

    def _values(self, key: str) -> NDArray[Any]:
        return self.keys.get(key, np.full(len(self.node), ""))

    def rows(self, nodes: Nodes, since: float = 0, until: float = math.inf) -> Mask:
        return np.isin(self.node, nodes) & (self.day >= since) & (self.day < until)

    def _hit(self, effect: float, share: Mask | Floats, bound: Resource | None) -> None:
        for resource in [bound] if bound else self.speed:
            self.speed[resource] += math.log1p(effect) * share

    def slow(
        self,
        node: int,
        effect: float,
        since: float = 0,
        until: float = math.inf,
        *,
        bound: Resource | None = None,
        part: int | None = None,
        cause: tuple[str, str] | None = None,
    ) -> None:
        rows = self.rows([node], since, until)
        self._hit(effect, rows if part is None else rows & (self.part == part), bound)
        if cause:
            self.label(*cause, rows)
        # Nobody can date a fault more closely than by the node's next result.
        start, end = (
            self.day[self.rows([node], day)].min(initial=math.inf) for day in (since, until)
        )
        span = start if since else 0, end
        self.machine.plant("slow-node", [node], span, effect, cause[0] if cause else None)

    def suspect(self, node: int, effect: float) -> None:
        last = float(self.day[self.node == node].max())
        self._hit(effect, self.rows([node], last), None)
        self.machine.plant("suspect-node", [node], (last, math.inf), effect)

    def noisy(self, node: int, spread: float) -> None:
        rows = self.rows([node])
        for speed in self.speed.values():
            speed[rows] += self.machine.rng.normal(0, spread, int(rows.sum()))
        self.machine.plant("noisy-node", [node], (0, math.inf), -spread)

    def split(
        self, nodes: Nodes, effect: float, cause: tuple[str, str] | None, bound: Resource | None
    ) -> None:
        self._hit(effect, self.rows(nodes), bound)
        if cause:
            self.label(*cause, self.rows(nodes))
        self.machine.plant("split", nodes, (0, math.inf), effect, cause[0] if cause else None)

    def update(self, key: str, value: str, day: float, rollout: float = 0) -> None:
        """A change of context that costs nothing."""
        at = day + self.machine.rng.uniform(0, rollout, self.machine.size)
        self.label(key, value, self.day >= at[self.node])

    def change(
        self,
        effect: float,
        day: float,
        *,
        nodes: Nodes | None = None,
        rollout: float = 0,
        drift: float = 0,
        bound: Resource | None = None,
        cause: tuple[str, str] | None = None,
    ) -> None:
        """A step that reaches node after node within `rollout` days, or all over `drift` days."""
        at = day + self.machine.rng.uniform(0, rollout, self.machine.size)
        share = np.clip((self.day - at[self.node]) / max(drift, 1e-9), 0, 1)
        if nodes is not None:
            share *= self.rows(nodes)
        self._hit(effect, share, bound)
        if cause:
            self.label(*cause, share > 0)
        key = cause[0] if cause else None
        group = [] if nodes is None else nodes
        self.machine.plant("change", group, (day, math.inf), effect, key, lasts=rollout + drift)

    def boots(self, every: float, loss: float = 0, days_to_settle: float = 10) -> None:
        """Reboot each node about `every` days; page conflicts then cost it up to about `loss`."""
        rng, size = self.machine.rng, self.machine.size
        lengths = rng.uniform(0.4, 1.6, (size, int(self.machine.days / every / 0.4) + 3)) * every
        starts = np.cumsum(lengths, axis=1) - lengths[:, :1] * rng.uniform(1, 2, (size, 1))
        starts[:, 0] = np.minimum(starts[:, 0], -every / 10)
        boot = np.maximum((starts[self.node] <= self.day[:, None]).sum(axis=1) - 1, 0)
        age = np.maximum(self.day - starts[self.node, boot], 0) + 0.01
        names = rng.integers(0, 2**32, starts.shape)
        self.keys["boot_id"] = np.char.mod("%08x", names[self.node, boot])
        self.keys["uptime"] = np.rint(age * DAY).astype(np.int64)
        if loss:
            luck = rng.uniform(0.1, 1.5, starts.shape)[self.node, boot]
            self.conflicts = loss * luck * -np.expm1(-age / days_to_settle)
            last = np.r_[self.node[1:] != self.node[:-1], True] & (self.conflicts > 0.1)
            self.machine.plant("page-conflicts", self.node[last], (0, math.inf), -loss)

    def busy(self, share: float) -> None:
        """Let other work slow a share of the runs, and say so in their context."""
        rows = np.repeat(self.machine.rng.random(len(self.node) // self.width) < share, self.width)
        self._hit(-0.25, rows, None)
        self.label("context.busy", "true", rows)

    def runaway(self, node: int, effect: float, since: float) -> None:
        rows = self.rows([node], since)
        self._hit(effect, rows, None)
        self.label("context.busy", "true", rows)
        self.machine.plant("busy-node", [node], (self.day[rows].min(), math.inf), effect)

    def lose_together(
        self, nodes: Nodes, effect: float, since: float, bound: Resource | None = None
    ) -> None:
        """A large loss that a rack, or many nodes, take at once."""
        self._hit(effect, self.rows(nodes, since), bound)
        self.machine.plant("slow-group", nodes, (since, math.inf), effect)

    def measure(self, kernels: Sequence[SimulatedSeries]) -> None:
        machine, rng, noise = self.machine, self.machine.rng, self.noise
        runs = len(self.node) // self.width
        names = machine.names(self.node)
        # What disturbs a run disturbs all of its kernels and parts.
        shared = np.repeat(Noise(run=0, disturbed=noise.disturbed).draw(rng, runs), self.width)
        own = Noise(run=noise.run, disturbed=0, tail=noise.tail, freedom=noise.freedom)
        lasting = {
            bound: rng.normal(0, noise.node * 0.9, (machine.size, 1))
            + rng.normal(0, noise.node * 0.44, (machine.size, self.width))
            for bound in self.speed
        }
        for kernel in kernels:
            weather = rng.normal(0, noise.day, int(machine.days) + 2)[self.day.astype(np.int64)]
            speed = self.speed[kernel.bound] + lasting[kernel.bound][self.node, self.part]
            speed += weather + shared + own.draw(rng, len(speed))
            if kernel.bound == "memory":
                speed += np.log1p(-self.conflicts)
            values = kernel.level * np.exp(-speed if kernel.unit == "s" else speed)
            series = kernel.benchmark, kernel.metric, kernel.unit
            machine.record(series, names, self.day, values, {**self.keys, **kernel.tags})
