"""The network, the job's switches and the file systems while it ran. Normal takes a probe."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import numpy as np
import polars as pl

from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.numerics.robust import median, robust_sd
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.topology import members
from nodegauge.analysis.wording import lasting, percent, relative, series_name
from nodegauge.model.explanation import Answer, Resource, SwitchState
from nodegauge.model.finding import Finding
from nodegauge.model.hostlist import natural_order
from nodegauge.model.plurals import counted

# A probe this near a job still says something of how the network or file system was.
PROBE_REACH = timedelta(hours=6)
# Results that are in no spell are still slow if their median is so many scatters, and this much,
# below the usual.
DIP_SDS, SMALLEST_DIP = 3.0, 0.1
_SAID_FINDINGS, _SAID_SWITCHES = 2, 3


@dataclass(frozen=True, slots=True)
class Probed:
    """A probe's `results` around the job. `near` has the nearest: time, value, node, switches."""

    series: JudgedSeries
    results: int
    near: pl.DataFrame
    usual: Sequence[float]


def _telling(job: AskedJob, probe: Probed) -> pl.DataFrame:
    """Its results during the job, or else those nearest to it, with how far `away` they are."""
    time = pl.col("time")
    away = pl.max_horizontal(job.since - time, time - job.until, timedelta()).dt.total_seconds()
    return probe.near.with_columns(away=away).filter(pl.col("away") == pl.min("away"))


def _dip(job: AskedJob, probe: Probed) -> float:
    series = probe.series
    usual, then = series.speed(np.array(probe.usual)), _telling(job, probe)["value"].to_numpy()
    usual = usual[np.isfinite(usual)]
    gap = median(np.nan_to_num(series.speed(then), neginf=median(usual) - 10)) - median(usual)
    is_deep = -gap > max(DIP_SDS * robust_sd(usual), SMALLEST_DIP)
    return gap if is_deep and series.quantity == "speed" else 0.0


def switches(
    job: AskedJob, touching: Sequence[Finding], probes: Sequence[Probed]
) -> list[SwitchState]:
    """A switch was normal if a sound probe went through it, outside any spell."""
    slow = {one.switch or "": one.effect for one in touching if one.kind == "slow-switch"}
    passed: set[str] = set()
    for probe in probes if all(one.kind == "slow-switch" for one in touching) else ():
        if not _dip(job, probe):
            for node, *ends in probe.near["node", "switch", "peer_switch"].unique().iter_rows():
                passed.update(*job.topology.crossed(members(node), *ends))
    return [
        SwitchState(
            name,
            "slow" if name in slow else "normal" if name in passed else "unknown",
            slow.get(name),
        )
        for name in sorted({*job.places, *slow}, key=lambda n: (n not in slow, natural_order(n)))
    ]


def state(
    job: AskedJob,
    topic: Literal["network", "file_system"],
    findings: Sequence[Finding],
    probes: Sequence[Probed],
    own: Sequence[SwitchState] = (),
    later: Sequence[Finding] = (),
) -> tuple[Resource, Answer]:
    """`findings` and `probes` are those of this resource. `own` are the job's switches.

    `later` are the findings that began soon after it.
    """
    name, results = topic.replace("_", " "), sum(probe.results for probe in probes)
    if findings:
        worst = sorted(findings, key=lambda one: one.effect)
        said = " ".join(one.summary for one in worst[:_SAID_FINDINGS])
        congested = any(one.kind == "contention" for one in worst)
        found = Resource("congested" if congested else "slow", worst[0].effect, results)
        return found, Answer(topic, "bad", said)
    unprobed = [one.name for one in own if one.state == "unknown"]
    if soon := next((f for f in later if f.kind == "slow-switch" and f.switch in unprobed), None):
        text = f"Its switch {soon.switch} was not probed then, and may have been slow already."
        return Resource("unknown", None, results), Answer(
            topic, "unknown", f"{text} {soon.summary}"
        )
    if not (probes := [probe for probe in probes if probe.near.height]):
        return Resource("unknown", None, 0), Answer(topic, "unknown", f"The {name} was not probed.")
    gap, at = min((_dip(job, probe), at) for at, probe in enumerate(probes))
    if gap:
        text = (
            f"The {name} may have been congested: {series_name(probes[at].series)} was "
            f"{percent(gap)} slower than usual then, but in too few results to be a spell."
        )
        return Resource("unknown", relative(gap), results), Answer(topic, "unknown", text)
    telling = pl.concat(_telling(job, probe) for probe in probes)
    if places := sorted({p.series.tags.get("file_system", "") for p in probes} - {""}):
        name += f"{'s' * (len(places) > 1)} {', '.join(places)}"
    if during := telling.filter(away=0)["time"].n_unique():
        text = f"Nothing was wrong with the {name} in {counted(during, 'probe')} during it."
    else:
        away = lasting(float(telling["away"].to_numpy().min()))
        text = f"No probe of the {name} ran during it; the nearest, {away} away, was normal."
    if unprobed:
        listed = ", ".join(unprobed[:_SAID_SWITCHES]) + " and more" * bool(
            unprobed[_SAID_SWITCHES:]
        )
        text += (
            f" No probe of that time went through its switch{'es' * bool(unprobed[1:])} {listed}."
        )
    elif topic == "network" and not own:
        text += " Which switches it ran on is not known."
    is_sure = during and not unprobed
    return Resource("normal", None, results), Answer(topic, "good" if is_sure else "unknown", text)
