"""What the probes of one network or file system saw, and which jobs ran at each result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.topology import Topology, members
from nodegauge.model.jobs_table import believed_until

# So many jobs make a listing that was cut out of the machine's record by time, and not by hand.
LISTING = 20
# Where no job ran for this long, none was recorded.
UNRECORDED = DAY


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

    def recorded(self) -> "Record":
        """Only the results of the times whose jobs are known. Elsewhere all would seem rare."""
        began, ended = (self.jobs[name].to_numpy() for name in ("began", "ended"))
        if len(began) < LISTING:
            return self
        usual, reached = np.median(ended - began), np.maximum.accumulate(ended)
        # A listing from some time on also has the long jobs that began well before it.
        kept = (self.time >= ended.min() - usual) & (self.time <= began.max() + usual)
        for gap in np.flatnonzero(began[1:] - reached[:-1] > UNRECORDED).tolist():
            kept &= (self.time <= reached[gap]) | (self.time >= began[gap + 1])
        before = np.concatenate([[0], np.cumsum(kept)])
        return replace(
            self,
            time=self.time[kept],
            places=[self.places[at] for at in np.flatnonzero(kept).tolist()],
            spells=before[self.spells],
            first=before[self.first],
            last=before[self.last],
        )


def read_record(
    probes: Sequence[Results],
    spells: Sequence[tuple[float, float]],
    jobs: pl.DataFrame,
    topology: Topology,
) -> Record:
    """`jobs` are in order of their start. They gain `began` and `ended` in seconds.

    Those that ran the probes are left out.
    """
    time = np.unique(np.concatenate([rows.time for rows in probes]))
    places: list[set[str]] = [set() for _ in time]
    for rows in probes if topology.paths and jobs.height else ():
        runs, names = rows.runs, rows.runs.names
        told = (codes[rows.at] for codes in (runs.node, runs.peer, runs.switch, runs.peer_switch))
        columns = np.column_stack([np.searchsorted(time, rows.time), *told])
        for at, node, peer, *ends in columns.tolist():
            team = (*members(names.nodes[node]), names.nodes[peer])
            places[at] |= topology.places(
                topology.crossed(team, *(names.switches[e] for e in ends))
            )
    own = pl.Series(np.unique(np.concatenate([rows.runs.job[rows.at] for rows in probes])))
    is_probe = pl.col("id", "alias").hash().reinterpret(signed=True).is_in(own.implode())
    jobs = jobs.with_columns(
        began=pl.col("start").dt.epoch("s"),
        ended=believed_until().dt.epoch("s"),
    ).filter(~pl.any_horizontal(is_probe), pl.col("ended") >= time[0], pl.col("began") <= time[-1])
    first = np.searchsorted(time, jobs["began"].to_numpy())
    last = np.searchsorted(time, jobs["ended"].to_numpy(), "right")
    return Record(time, places, np.searchsorted(time, spells), jobs, first, last, topology)
