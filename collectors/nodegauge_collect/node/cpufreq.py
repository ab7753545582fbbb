"""The clocks that cpufreq offers for the job's CPUs."""

import os
from typing import FrozenSet, List, NamedTuple, Sequence, Tuple

from nodegauge_collect.node.processors import CPUS
from nodegauge_collect.node.sysfs import Root

# Enough for a line and its r squared; every point costs a run of the kernel.
MOST_CLOCKS = 8
# A driver without a list takes any clock, and rounds it to about this, in kilohertz.
STEP = 100_000
# acpi-cpufreq lists turbo as the highest clock plus this. It is no clock that a core holds.
TURBO_MARK = 1000


class Cpufreq(NamedTuple):
    policies: List[str]  # folders below the root; CPUs that share a clock share one
    clocks: Tuple[int, ...]  # in hertz, rising, without turbo and within the limits in force
    has_userspace: bool  # the governor that holds one set speed


def _clocks(root: Root, policy: str) -> List[int]:
    def kilohertz(name: str) -> int:
        return root.number(f"{policy}/{name}") or 0

    words = root.text(f"{policy}/scaling_available_frequencies").split()
    listed = {int(word) for word in words if word.isdigit()}
    if not listed:
        highest = kilohertz("base_frequency") or kilohertz("cpuinfo_max_freq")
        listed = set(range(-(-kilohertz("cpuinfo_min_freq") // STEP) * STEP, highest + 1, STEP))
    # A site may have capped the clock for its power or cooling.
    limit = kilohertz("scaling_max_freq")
    return sorted(k * 1000 for k in listed if 0 < k <= limit and k - TURBO_MARK not in listed)


def spread_evenly(clocks: Sequence[int]) -> Tuple[int, ...]:
    if len(clocks) <= MOST_CLOCKS:
        return tuple(clocks)
    last = len(clocks) - 1
    return tuple(clocks[round(n * last / (MOST_CLOCKS - 1))] for n in range(MOST_CLOCKS))


def read_cpufreq(root: Root, cpus: FrozenSet[int]) -> Cpufreq:
    folders = (f"{CPUS}/cpu{cpu}/cpufreq" for cpu in sorted(cpus))
    found = (root.resolved(f) for f in folders if os.path.isdir(os.path.join(root.folder, f)))
    policies = list(dict.fromkeys(found))
    if not policies:
        return Cpufreq([], (), False)
    governors = root.text(f"{policies[0]}/scaling_available_governors").split()
    return Cpufreq(policies, tuple(_clocks(root, policies[0])), "userspace" in governors)
