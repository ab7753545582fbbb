"""The figures of a machine evaluation, and the sentences that go with them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from nodegauge.model.catalogue import Metric
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Curve
from nodegauge.model.units import for_people
from nodegauge_dash import words
from nodegauge_dash.figures.curves import key_text


@dataclass(frozen=True, slots=True)
class Preset:
    """A figure, for the first of `xs` that a metric sweeps whose name and unit fit."""

    title: str
    xs: tuple[str, ...]
    names: str = ""  # a pattern for "BENCHMARK METRIC"
    unit: str | None = None
    y: str | None = None  # the second key of a map
    needs: str | None = None  # a tag
    per_watt: bool = False

    def _suits(self, metric: Metric, x: str, powers: Collection[tuple[str, str, str]]) -> bool:
        def varies(key: str) -> bool:
            # Context is swept on purpose on a node or two; across a fleet it merely differs.
            in_context = key in metric.context and metric.nodes < 8 <= metric.results
            return in_context or len(metric.tags.get(key, ())) > 1

        power_names = ("power", f"{metric.metric}_power")
        has_power = any((metric.machine, metric.benchmark, name) in powers for name in power_names)
        return (
            all(map(varies, filter(None, [x, self.y])))
            and bool(re.search(self.names, f"{metric.benchmark} {metric.metric}"))
            and self.unit in (None, metric.unit)
            and (not self.needs or self.needs in metric.tags)
            and (not self.per_watt or (has_power and metric.unit.endswith("/s")))
        )

    def parameters(self, metrics: Sequence[Metric]) -> dict[str, str] | None:
        """Those of the Explore page that draw this figure, if the results allow it."""
        powers = {(one.machine, one.benchmark, one.metric) for one in metrics if one.unit == "W"}
        found = [(m, x) for x in self.xs for m in metrics if self._suits(m, x, powers)]
        if not found:
            return None
        metric, x = max(found, key=lambda one: (one[0].origin != "published", one[0].series))
        given = {"benchmark": metric.benchmark, "metric": metric.metric, "x": x}
        if self.y:
            return given | {"split": self.y, "view": "map"}
        return given | {"view": "per-watt"} if self.per_watt else given


PRESETS = (
    Preset("Bandwidth by message size", ("message_size",), unit="B/s"),
    Preset("Latency by message size", ("message_size",), unit="s"),
    Preset("Ranks to saturate the network", ("ranks_per_node",), unit="B/s"),
    Preset("Latency hierarchy", ("working_set", "level"), "latency", "s"),
    Preset("Bandwidth against threads", ("threads",), unit="B/s"),
    Preset("Ranks × threads", ("threads",), y="ranks"),
    Preset("Scaling against the ideal", ("nodes", "ranks"), needs="scaling"),
    Preset("OpenMP overhead", ("threads",), "overhead", "s"),
    Preset("I/O against frequency", ("cpu_frequency",), "io|hdf5", "B/s"),
    Preset("Aggregators × buffer size", ("buffer_size",), y="aggregators"),
    Preset("Work per watt", ("threads", "threads_per_core", "memory"), per_watt=True),
)


def conclusion(curve: Curve, x: str) -> str:
    """What a curve says, by the most telling figure that could be derived from it."""

    def value(number: float) -> str:
        return for_people(number, curve.unit)

    def at(text: str) -> str:
        return f"{x.replace('_', ' ')} {key_text(x, text)}"

    sign = -1 if curve.better == "lower" else 1
    ranked = sorted(curve.points, key=lambda point: sign * point.quantiles.p50)
    best, worst, last = ranked[-1], ranked[0], curve.points[-1]
    peak = value(best.quantiles.p50)
    if size := curve.half_bandwidth_size:
        return f"reaches {peak}, and half of that with messages of {key_text(x, str(round(size)))}"
    if (split := curve.best_split) and last.efficiency is None:
        return (
            f"is best with {counted(split.ranks, 'rank')} × "
            f"{counted(split.threads, 'thread')}, "
            f"{words.times(split.gain_over_worst)} better than with the worst split"
        )
    if fit := curve.fit:
        term = (
            f"{value(fit.slope)} × √threads"
            if fit.form == "sqrt"
            else f"{value(fit.slope * 1e9)} per GHz"
        )
        offset = f"{'+' if fit.intercept >= 0 else '−'} {value(abs(fit.intercept))}"
        return f"follows {term} {offset} (r² = {fit.r_squared:.2f})"
    if last.efficiency is not None:
        kind = curve.tags.get("scaling", "strong")
        return f"keeps {last.efficiency:.0%} of ideal {kind} scaling at {at(last.x)}"
    if curve.saturation and curve.saturation != best.number:
        return f"reaches {peak}, and 90% of that from {at(str(curve.saturation))} on"
    if best is worst:
        return f"is {peak} at {at(best.x)}"
    return f"goes from {value(worst.quantiles.p50)} at {at(worst.x)} to {peak} at {at(best.x)}"


def grid_conclusion(curves: Sequence[Curve], x: str, y: str) -> str:
    if curves[0].best_split and {x, y} == {"ranks", "threads"}:
        return conclusion(curves[0], x)
    sign = -1 if curves[0].better == "lower" else 1
    cells = [(sign * p.quantiles.p50, p.x, (c.tags | p.tags)[y]) for c in curves for p in c.points]
    best, across, down = max(cells)
    where = f"{x} {key_text(x, across)} and {y} {key_text(y, down)}".replace("_", " ")
    word = "highest" if curves[0].better == "neither" else "best"
    return f"is {word} at {where}: {for_people(sign * best, curves[0].unit)}"


def fixed_tags(curves: Sequence[Curve], y: str) -> dict[str, str]:
    """What all cells of a map have in common."""
    return {key: value for key, value in curves[0].tags.items() if key != y}


def grids(curves: Sequence[Curve], y: str) -> list[list[Curve]]:
    """The sets of curves that differ in `y` alone. The real map with the best cell comes first."""
    groups: dict[tuple[str, str], list[Curve]] = {}
    for curve in curves:
        if all(y in curve.tags | point.tags for point in curve.points):
            groups.setdefault((curve.machine, words.keys(fixed_tags([curve], y))), []).append(curve)

    def merit(group: list[Curve]) -> tuple[bool, bool, float]:
        sign = -1 if group[0].better == "lower" else 1
        cells = [(p.x, (c.tags | p.tags)[y]) for c in group for p in c.points]
        is_map = all(len(set(side)) > 1 for side in zip(*cells, strict=True))
        best = max(sign * point.quantiles.p50 for curve in group for point in curve.points)
        return is_map, group[0].origin != "published", best

    return sorted(groups.values(), key=merit, reverse=True)
