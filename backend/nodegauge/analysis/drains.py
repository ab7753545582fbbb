"""The policy's one hard decision: is a node lastingly and substantially slow, for its own reason?

It is made at each of a node's results, from the results up to then, and stands until its next.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nodegauge.analysis.detectors.page_conflicts import CLOCK_SLACK, FRESH
from nodegauge.analysis.detectors.slow_in_jobs.splits import confirmations
from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, median
from nodegauge.analysis.observations.classes import CROWD, FEWEST_PEERS, is_crowd
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.track import Track, build_track
from nodegauge.analysis.signals import Call, Surroundings
from nodegauge.model.verdict import Policy

# A loss must also be so many of the class's spreads: 1 in 300,000, since a node draws a level in
# each series and with each boot. A small class's spread is uncertain: it needs these log odds too.
SPREADS, STRENGTH = 4.5, 10.5
# A node that is behind stays so while it loses this share of the limit, and of what it lost before.
HOLDS = 0.5
# A loss of over half needs one occasion less.
GROSS = math.log(2)
# A fault is steady, and a chain of disturbances is not. Unless all but the worst of the occasions
# agree, within this share of their loss or so many scatters, it takes one more.
STEADY_SHARE, STEADY_SDS = 0.08, 4.5
# A node that was behind and back so many times in its last so many further occasions is
# intermittent, and takes so many more.
INTERMITTENT, MEMORY, MORE = 2, 16, 2
# A loss that a group shares explains up to so many times as much in one of its members.
SHARED = 2.0
# Half of a class may be broken, each node by itself. It shares a loss that this share of it has.
MOST = 0.6
# Another node's loss is alike within this share of it, or so many of the class's spreads.
ALIKE_SHARE, ALIKE_SDS = 0.15, 3.0
# In cache mode the unluckiest such share of a class shows what a boot can cost.
UNLUCKY = 0.1


@dataclass(frozen=True, slots=True)
class _Looks:
    """Rows of a track, each with its earlier occasions (`chain`, -1 for none) and their losses."""

    chain: Ints
    loss: Floats
    centre: Floats
    limit: Floats
    spread: Floats
    noise: Floats
    peers: Floats


def may_drain(series: JudgedSeries, paired: bool) -> bool:
    """A file system is everybody's. The latency of a pair depends on its hops, by design."""
    by_design = paired and series.better == "lower"
    is_speed = series.quantity == "speed" and not series.narrows
    return is_speed and series.resource != "storage" and not by_design


def find_calls(
    series: JudgedSeries,
    rows: Results,
    node_class: Ints,
    setting: Surroundings,
    after: float,
    *,
    every: bool,
) -> list[Call]:
    """The calls at the results from `after` on, in order of time. `rows` are dated and in order.

    They are each node's latest and its repairs, or with `every` all that change or renew one.
    """
    runs = rows.runs
    single, peer = runs.names.single, runs.peer[rows.at]
    usable = single[rows.node] & ~runs.busy[rows.at] & np.isfinite(series.speed(rows.value))
    calls = []
    for paired, which in ((False, peer == 0), (True, single[peer] & (peer != rows.node))):
        if may_drain(series, paired) and np.sum(chosen := usable & which) >= FEWEST_PEERS:
            known = node_class[chosen], setting.replaced, setting.policy.spacing
            calls += _calls(build_track(series, rows[chosen], *known), setting.policy, after, every)
    if may_drain(series, paired=False) and runs.split[rows.at].any():
        teams = rows[~single[rows.node] & (rows.node > 0) & np.isfinite(series.speed(rows.value))]
        confirmed = confirmations(series, teams, setting) if len(teams) else []
        calls += [call for call in confirmed if call.time >= after]
    return sorted(calls, key=lambda call: call.time)


def _calls(track: Track, policy: Policy, after: float, every: bool) -> list[Call]:
    is_new, is_first = track.time >= after, np.zeros(len(track.time), dtype=bool)
    is_first[track.bounds[:-1]] = True
    # A repair is a rise above each of the occasions that could have made a drain.
    risen, back = is_new & ~is_first, np.arange(len(track.time)) - 1
    for _ in range(_fewest(policy)):
        risen &= (back >= 0) & (track.level - track.level[back] > HOLDS * policy.smallest_loss)
        back = track.earlier[back]
    asked = is_new if every else is_new & np.roll(is_first, -1)
    rows = _behind(track, np.flatnonzero(asked | risen | np.roll(risen, -1)), policy)
    looks = _look(track, rows, policy.occasions + MEMORY, policy)
    lasting, streak = _is_lasting(looks, policy)
    names, drains = track.runs.names.nodes, {}
    for at in np.flatnonzero(lasting).tolist():
        own = looks.chain[at, : streak[at]]
        loss = median(looks.loss[at, : min(streak[at], policy.occasions)])
        if _is_its_own(track, looks, at, own, loss):
            drains[int(own[0])] = Call(
                names[track.node[own[0]]],
                float(track.time[own[0]]),
                "drain",
                float(track.time[own[-1]]),
                -loss,
                len(own),
                int(looks.peers[at]),
                track.partners is not None,
            )
    drained = np.isin(np.arange(len(is_new)), list(drains))
    after_drain = np.roll(drained, 1) & ~is_first
    repaired = risen & after_drain & ~drained
    told = asked & (drained | after_drain | is_first | ~np.roll(is_new, 1)) if every else asked
    return [
        drains.get(row)
        or Call(
            names[track.node[row]], float(track.time[row]), "repaired" if repaired[row] else "clear"
        )
        for row in np.flatnonzero(told | repaired).tolist()
    ]


def _behind(track: Track, rows: Ints, policy: Policy) -> Ints:
    """References are dear, and most rows are cleared by their own occasion or the one before."""
    for depth in (1, 2):
        looks = _look(track, rows, depth, policy)
        rows = rows[looks.loss[:, -1] >= HOLDS * looks.limit]
    return rows


def _fewest(policy: Policy) -> int:
    return max(policy.occasions - 1, 2)


def _look(track: Track, rows: Ints, depth: int, policy: Policy) -> _Looks:
    """Each occasion is held against the reference of its own time, if there was one."""
    chain = np.full((len(rows), depth), -1)
    chain[:, 0] = rows
    for back in range(1, depth):
        chain[:, back] = np.where(chain[:, back - 1] >= 0, track.earlier[chain[:, back - 1]], -1)
    references, which = track.references(np.where(chain >= 0, chain, rows[:, None]).ravel())
    smallest = -math.log1p(-policy.smallest_loss)
    figures = np.full((len(references), 5), np.nan)
    for at, one in enumerate(references):
        if one:
            unusual = max(SPREADS * one.healthy.sd, float(one.healthy.reach(STRENGTH)))
            limit = max(smallest + one.rounding, unusual)
            figures[at] = one.healthy.centre, limit, one.healthy.sd, one.noise, one.nodes - 1
    which = which.reshape(chain.shape)
    centres = figures[which, 0]
    centres = np.where(np.isnan(centres), centres[:, :1], centres)
    loss = np.where(chain >= 0, centres - track.level[chain], np.nan)
    return _Looks(chain, loss, *figures[which[:, 0]].T)


def _is_lasting(looks: _Looks, policy: Policy) -> tuple[Mask, Ints]:
    """Whether the node's streak has enough successive occasions at the limit; and its length."""
    limit = looks.limit[:, None]
    # What a sound but low node always loses is no part of a deep fault, before it or after it.
    recent = np.sort(np.nan_to_num(looks.loss[:, : policy.occasions]))
    lately = np.minimum(recent[:, [(policy.occasions - 1) // 2]], looks.loss[:, :1])
    streak = np.logical_and.accumulate(looks.loss >= HOLDS * np.maximum(limit, lately), axis=1)
    beyond = looks.loss >= limit
    worst = np.max(np.where(streak, looks.loss, 0), axis=1)
    holds = beyond[:, 0] | (looks.loss[:, 0] >= HOLDS * worst)
    earlier = beyond & ~streak
    intermittent = np.sum(earlier[:, 1:] & ~earlier[:, :-1], axis=1) >= INTERMITTENT

    def in_a_row(bad: Mask, count: int) -> Mask:
        return np.asarray(sliding_window_view(bad & streak, count, axis=1).all(axis=2))

    losses = np.sort(sliding_window_view(looks.loss, policy.occasions, axis=1))
    slack = np.maximum(STEADY_SHARE * losses[..., 0], STEADY_SDS * looks.noise[:, None])
    steady = in_a_row(beyond, policy.occasions) & (losses[..., -2] - losses[..., 0] <= slack)
    gross = in_a_row(beyond & (looks.loss > GROSS), _fewest(policy))
    enough = steady.any(axis=1) | gross.any(axis=1)
    enough |= in_a_row(beyond, policy.occasions + 1).any(axis=1)
    more = in_a_row(beyond, policy.occasions + MORE).any(axis=1)
    return holds & np.where(intermittent, more, enough), streak.sum(axis=1)


def _is_its_own(track: Track, looks: _Looks, at: int, own: Ints, loss: float) -> bool:
    """Whether no partner, boot, rack, switch, setup or crowd of its class accounts for the loss."""
    row, limit = int(own[0]), float(looks.limit[at])
    if track.partners and track.partners[0][own].min() == track.partners[1][own].max():
        return False
    latest = track.latest(int(track.known_by(track.time[row])))
    members = track.current(latest, int(track.node_class[row]))
    rows = latest[members]
    losses = looks.centre[at] - track.level[rows]

    def explains(shared: float) -> bool:
        return shared >= HOLDS * limit and loss - SHARED * shared < limit

    if explains(_of_most(losses)):
        return False
    if track.series.in_cache_mode and track.series.feels_memory:
        others = losses[rows != row]
        if not _outlived_a_boot(track, own) or explains(float(np.quantile(others, 1 - UNLUCKY))):
            return False
    # Nodes that were behind before it fell have reasons of their own.
    new = np.ones(len(rows), dtype=bool)
    if len(own) < looks.chain.shape[1] and (sound := looks.chain[at, len(own)]) >= 0:
        then = track.latest(int(track.known_by(track.time[sound])))[members]
        centre = track.level[sound] + looks.loss[at, len(own)]
        new = (then < 0) | (centre - track.level[then] < limit)
    # A busy machine is measured bit by bit, so those measured since it fell also count alone.
    since = new & (track.time[rows] >= track.time[own[-1]])
    for name, codes in track.groups.items():
        together = (codes[rows] == codes[row]) & (codes[row] != 0)
        for group in (together,) if name == "setup" else (together, together & since):
            typical = _of_most if name == "setup" else median
            if group.sum() >= FEWEST_PEERS and explains(typical(losses[group])):
                return False
    near = max(ALIKE_SHARE * loss, ALIKE_SDS * float(looks.spread[at]))
    behind = new & (losses >= HOLDS * limit)
    # It may stand at the edge of its crowd.
    middle = median(losses[behind & (np.abs(losses - loss) <= near)])
    alike = behind & (np.abs(losses - middle) <= near)
    if 2 * alike.sum() <= np.sum(new & (losses >= limit)):
        return True  # each of them lost another amount
    fewest = min(count for count, _ in CROWD)
    lately = int(np.sum(alike & since))
    return not (is_crowd(int(alike.sum()), len(rows)) or lately >= max(fewest, since.sum() / 2))


def _of_most(losses: Floats) -> float:
    at = int((1 - MOST) * len(losses))
    return float(np.partition(losses, at)[at])


def _outlived_a_boot(track: Track, own: Ints) -> bool:
    """Page conflicts go with a reboot, and a fresh boot has few."""
    boot, uptime = (x[track.at[own]] for x in (track.runs.boot, track.runs.uptime))
    booted = track.time[own] - uptime
    restarted = booted[0] > track.time[own[-1]] + CLOCK_SLACK
    return bool(len(np.unique(boot[boot != 0])) > 1 or restarted or np.any(uptime < FRESH))
