"""Each node's latest state, and how it differs from its class's."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints, bounds_of, owners, stable_order
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.clues import OF_PEERS, agreed, state_in
from nodegauge.analysis.observations.results import DAY, Lookup, Replacements, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.standings import STANDINGS
from nodegauge.model.diagnosis import OddKey
from nodegauge.model.state import ERROR_COUNTERS, LASTING_KEYS, STATE_KEYS, compared

# A counter's growth is taken over this time before a node's latest result.
GROWTH_WITHIN = 7 * DAY
# Errors are mounting from so many on, if that is so many times what the class's typical node has.
# A lone total may be years old, so it counts for this share of itself.
MOUNTING, OVER_CLASS, LONE_SHARE = 20, 10, 0.2


@dataclass(frozen=True, slots=True)
class State:
    """`run` is the node's latest, in the `series` at that position. `errors` are mounting ones."""

    run: int
    series: int
    since: float | None
    keys: Mapping[str, str]
    differences: list[OddKey]
    errors: dict[str, float]


def with_states(standings: pl.DataFrame, series: JudgedSeries, rows: Results) -> pl.DataFrame:
    """The standings, with what each node's latest result in `rows` tells of its state."""
    runs, names = rows.runs, rows.runs.names
    order = stable_order(rows.node)
    order = order[names.single[rows.node[order]]]
    if not len(order):
        return standings
    at, bounds = rows.at[order], bounds_of(rows.node[order])
    last, time = bounds[1:] - 1, rows.time[order]
    stays = bounds_of(owners(bounds), runs.setup[at])
    placed = np.maximum.reduceat(np.where(runs.rack[at] > 0, np.arange(len(at)), -1), bounds[:-1])
    columns = {
        "node": [names.nodes[code] for code in runs.node[at[last]].tolist()],
        "rack": [names.racks[code] or None for code in (runs.rack[at[placed]] * (placed >= 0))],
        "run": runs.id[at[last]],
        "setup": runs.setup[at[last]],
        "setup_since": time[stays[np.searchsorted(stays, last, "right") - 1]],
        **{key: _growth(total[at], time, bounds) for key, total in runs.errors.items()},
        **_weakest_parts(series, rows[order], bounds),
    }
    told = pl.DataFrame(columns, schema_overrides=STANDINGS, nan_to_null=True)
    return standings.update(told, on="node")


def _growth(total: Floats, time: Floats, bounds: Ints) -> Floats:
    """Since the counter was last reset, as by the boot that follows a repair."""
    growth = np.full(len(bounds) - 1, np.nan)
    for node in np.unique(owners(bounds)[total >= 0]).tolist():
        own = slice(*bounds[node : node + 2])
        counts, times = (x[own][total[own] >= 0] for x in (total, np.nan_to_num(time)))
        reset = int(np.flatnonzero(np.diff(counts, prepend=np.inf) < 0)[-1])
        first = max(int(np.searchsorted(times, times[-1] - GROWTH_WITHIN, "right")) - 1, reset)
        lone = times[first] == times[-1]
        growth[node] = LONE_SHARE * counts[-1] if lone else counts[-1] - counts[first]
    return growth


def _weakest_parts(series: JudgedSeries, rows: Results, bounds: Ints) -> dict[str, pl.Series]:
    """In each node's latest result: the part, or all the parts of one socket, behind the rest."""
    if not rows.part.any():
        return {}
    time, owner = np.nan_to_num(rows.time), owners(bounds)
    # Of many cores there are the typical one, which is no part, and those that lag behind it.
    many = rows.scatter > 0
    chosen = (time == time[bounds[1:] - 1][owner]) & np.where(many, series.narrows, rows.part > 0)
    names = pl.Series(rows.runs.names.parts).gather(rows.part)
    columns = {"owner": owner, "part": names, "many": many, "speed": series.speed(rows.value)}
    speed, part, behind = pl.col("speed"), pl.col("part"), pl.col("behind")
    socket = part.str.extract(r"^(socket \d+),")
    of_socket = socket.eq_missing(socket.filter(behind).first())
    parts = (
        pl.DataFrame(columns)
        .filter(chosen, speed.is_finite())
        .group_by("owner", "part")
        .agg(speed.max(), pl.first("many"))
        .with_columns(behind=speed < ((speed.min() + speed.max()) / 2).over("owner"))
        .group_by("owner")
        .agg(
            part=pl.when(behind.sum() == 1)
            .then(part.filter(behind).first())
            .when((of_socket == behind).all() & ~pl.col("many").any())
            .then(socket.filter(behind).first()),
            lag=speed.filter(behind).median() - speed.filter(~behind).median(),
        )
    )
    every = pl.DataFrame({"owner": np.arange(len(bounds) - 1)})
    parts = every.join(parts.drop_nulls(), "owner", "left", maintain_order="left")
    return {"weak_part": parts["part"], "weak_lag": parts["lag"]}


def read_states(
    standings: pl.DataFrame, lookup: Lookup, replaced: Replacements
) -> dict[str, State]:
    """From the standings of all series. What a node was before a replacement is not its state."""
    times = {node: max(own) for node, own in replaced.items()}
    since = pl.col("node").replace_strict(times, default=0, return_dtype=pl.Float64)
    rows = standings.drop_nulls("run").filter(pl.col("measured").fill_null(0) >= since)
    rows = rows.sort("measured", "series", maintain_order=True)
    setups = rows.unique("setup", keep="first", maintain_order=True)
    contexts = map(state_in, lookup(setups["run"].to_numpy()))
    told = dict(zip(setups["setup"], contexts, strict=True))
    known = {s: {k: v for k, v in keys.items() if k in LASTING_KEYS} for s, keys in told.items()}
    if not any(known.values()) and not any(rows[key].count() for key in ERROR_COUNTERS):
        return {}
    current = pl.col("measured").fill_null(0) >= pl.col("measured").max().fill_null(0) - DAY
    nodes = rows.group_by("node").agg(
        pl.last("run", "series"),
        pl.col("setup").reverse().unique(maintain_order=True).reverse(),
        pl.col("setup_since").filter(pl.col("setup") == pl.last("setup")).min(),
        pl.col("node_class").drop_nulls().last(),
        pl.col(ERROR_COUNTERS).filter(current).max(),
    )
    usual = pl.col(ERROR_COUNTERS).median().over("node_class")
    limit = (OVER_CLASS * usual * (pl.len().over("node_class") >= FEWEST_PEERS)).clip(MOUNTING)
    nodes = nodes.with_columns(
        pl.when(pl.col(ERROR_COUNTERS) >= limit).then(pl.col(ERROR_COUNTERS))
    )
    states = {}
    for members in nodes.partition_by("node_class"):
        kinds = Counter(tuple(own) for own in members["setup"].to_list())
        merged = {kind: _merged([known[setup] for setup in kind]) for kind in kinds}
        norm = _norm([(merged[kind], count) for kind, count in kinds.items()])
        odd = {kind: _differences(keys, norm) for kind, keys in merged.items()}
        for row in members.iter_rows(named=True):
            kind = tuple(row["setup"])
            errors = {key: row[key] for key in ERROR_COUNTERS if row[key]}
            states[row["node"]] = State(
                row["run"], row["series"], row["setup_since"], merged[kind], odd[kind], errors
            )
    return states


def _merged(states: list[dict[str, str]]) -> dict[str, str]:
    """Of each key the latest. A result without state, such as an imported one, hides nothing."""
    return {key: value for state in states for key, value in state.items()}


def _norm(kinds: list[tuple[dict[str, str], int]]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for keys, nodes in kinds:
        for key, value in keys.items():
            counts[key][value] += nodes
    enough = {key: own for key, own in counts.items() if own.total() >= FEWEST_PEERS}
    return {key: usual for key, own in enough.items() if (usual := agreed(key, own, OF_PEERS))}


def _differences(keys: Mapping[str, str], norm: Mapping[str, str]) -> list[OddKey]:
    return [
        OddKey(key, keys[key], usual)
        for key, usual in sorted(norm.items())
        if key in keys and key in STATE_KEYS and compared(key, keys[key], usual) != "same"
    ]
