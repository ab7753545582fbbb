"""What the probes of one network or file system saw, and which jobs ran at each result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.topology import Topology, members
from nodegauge.model.batch_job import LONGEST_SILENCE


@dataclass(frozen=True)
class Record:
    """Time is counted in the probes' results, since nothing is known of what lies between them.

    Spell s holds the results from `spells[s, 0]` up to `spells[s, 1]`, and job j ran at those from
    `first[j]` up to `last[j]`. `places` are the switches of each result; none for a file system.
    """

    time: Floats
    places: list[set[str]]
    spells: Ints
    jobs: pl.DataFrame
    first: Ints
    last: Ints
    topology: Topology
    _of_jobs: dict[int, set[str]] = field(default_factory=dict)

    def places_of(self, job: int) -> set[str]:
        if job not in self._of_jobs:
            paths = self.topology.crossed(members(self.jobs["nodes"][job]))
            self._of_jobs[job] = self.topology.places(paths)
        return self._of_jobs[job]


def read_record(
    probes: Sequence[Results],
    spells: Sequence[tuple[float, float]],
    jobs: pl.DataFrame,
    topology: Topology,
) -> Record:
    """`jobs` gain `began` and `ended` in seconds, and lose those that ran the probes."""
    time = np.unique(np.concatenate([rows.time for rows in probes]))
    places: list[set[str]] = [set() for _ in time]
    for rows in probes if topology.paths and jobs.height else ():
        runs, names = rows.runs, rows.runs.names
        columns = np.searchsorted(time, rows.time), rows.node, runs.peer[rows.at]
        for at, node, peer in np.column_stack(columns).tolist():
            team = (*members(names.nodes[node]), names.nodes[peer])
            places[at] |= topology.places(topology.crossed(team))
    own = pl.Series(np.unique(np.concatenate([rows.runs.job[rows.at] for rows in probes])))
    is_probe = pl.col("id", "alias").hash().reinterpret(signed=True).is_in(own.implode())
    jobs = jobs.with_columns(
        began=pl.col("start").dt.epoch("s"),
        ended=pl.col("end").fill_null(pl.col("start") + LONGEST_SILENCE).dt.epoch("s"),
    ).filter(~pl.any_horizontal(is_probe), pl.col("ended") >= time[0], pl.col("began") <= time[-1])
    first = np.searchsorted(time, jobs["began"].to_numpy())
    last = np.searchsorted(time, jobs["ended"].to_numpy(), "right")
    return Record(time, places, np.searchsorted(time, spells), jobs, first, last, topology)
