"""What every simulated part shares: names, a clock, noise, and the list of what was planted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.model.kinds import Kind

DAY = 86400


@dataclass(frozen=True, slots=True)
class Noise:
    """Relative standard deviations, and the share of runs that are simply disturbed."""

    node: float = 0.015
    run: float = 0.005
    day: float = 0.001
    disturbed: float = 0.01
    tail: float = 0.5  # the mean of an exponential loss in every run, as a multiple of `run`
    freedom: float = 30  # of the Student's t behind `run`; few make both tails heavy

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """The logarithm of each run's luck."""
        luck = self.run * (rng.standard_t(self.freedom, count) - rng.exponential(self.tail, count))
        hit = rng.random(count) < self.disturbed
        return luck - hit * np.exp(rng.uniform(np.log(0.02), np.log(0.3), count))


@dataclass(frozen=True, slots=True)
class Planted:
    """A fault that the analysis should report."""

    kind: Kind
    nodes: list[str]
    since: datetime | None
    until: datetime | None
    effect: float
    cause: str | None = None
    switch: str | None = None
    settled: datetime | None = None  # when a gradual change was complete


@dataclass
class SimulatedMachine:
    """A machine that ends at `end`. Times inside the simulator are days since its start."""

    name: str
    size: int
    days: float
    end: datetime
    rng: np.random.Generator
    prefix: str = "n"
    per_switch: int = 16
    per_group: int = 0  # nodes, if the switches form groups
    jobs: bytes = b""  # as sacct lists them
    planted: list[Planted] = field(default_factory=list)
    parts: list[pl.DataFrame] = field(default_factory=list)

    def names(self, nodes: Ints | Sequence[int]) -> list[str]:
        return [f"{self.prefix}{node + 1:04}" for node in np.asarray(nodes).tolist()]

    def switches(self, nodes: Ints | Sequence[int]) -> list[str]:
        return [f"sw{node // self.per_switch + 1:02}" for node in np.asarray(nodes).tolist()]

    def paths(self, nodes: Ints) -> list[str]:
        groups = (nodes // self.per_group + 1).tolist()
        return [
            f"top.group{n}.{leaf}" for n, leaf in zip(groups, self.switches(nodes), strict=True)
        ]

    def time(self, day: float) -> datetime:
        return self.end - timedelta(seconds=round((self.days - day) * DAY))

    def plant(
        self,
        kind: Kind,
        nodes: Ints | Sequence[int],
        span: tuple[float, float],
        effect: float,
        cause: str | None = None,
        switch: str | None = None,
        lasts: float = 0,
    ) -> None:
        since, until = (self.time(day) if 0 < day < self.days else None for day in span)
        key = cause and cause.removeprefix("context.")
        settled = self.time(span[0] + lasts) if lasts else None
        self.planted.append(
            Planted(kind, self.names(nodes), since, until, effect, key, switch, settled)
        )

    def record(
        self,
        series: tuple[str, str, str],
        nodes: ArrayLike | None,
        days: Floats,
        values: Floats,
        keys: Mapping[str, ArrayLike],
    ) -> None:
        """Add results of one (benchmark, metric, unit). A key is one text or one per result."""
        seconds = np.rint(self.end.timestamp() - (self.days - days) * DAY).astype(np.int64)
        benchmark, metric, unit = series
        texts = {"node": "" if nodes is None else nodes, "benchmark": benchmark, "metric": metric}
        part = pl.DataFrame({"time": seconds * 1000, "value": values}).with_columns(
            pl.col("time").cast(pl.Datetime("ms", "UTC")),
            pl.col("value").round_sig_figs(6),
            *(
                pl.lit(text if isinstance(text, str) else np.asarray(text)).cast(str).alias(key)
                for key, text in {**texts, "unit": unit, **keys}.items()
            ),
        )
        self.parts.append(part)

    def csv(self) -> bytes:
        """Everything recorded, as a table in order of time."""
        table = pl.concat(self.parts, how="diagonal").sort("time", maintain_order=True)
        first = ["machine", "node", "time", "benchmark", "metric", "value", "unit"]
        table = table.with_columns(
            pl.lit(self.name).alias("machine"), pl.lit("simulated").alias("context.origin")
        ).select(*first, pl.exclude(first))
        table = table.with_columns(pl.col(pl.String).replace("", None))
        return table.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ").encode()
