"""How often a planted cause is named rightly, and how often a slow node gets a wrong one."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from benchmarks.findings.scoring import table_of
from nodegauge.analysis.analyze import analyze
from nodegauge.simulator.causes import SIMULATED, Causes
from nodegauge.simulator.fleet import Fleet, SimulatedSeries
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.scenarios import END, KERNELS

NETWORK = SimulatedSeries("loopback", "network_bandwidth", "B/s", 2.4e10, "compute")
PLANTED = [*SIMULATED, None, None, None]


def outcomes(seed: int) -> list[tuple[str | None, str | None]]:
    """For each slow node of a fleet what was planted and what was said; then for sound ones.

    A quarter of the faults have no past. Harmless versions differ and change on the way.
    """
    rng = np.random.default_rng(seed)
    size, days = int(rng.choice([48, 100, 300])), int(rng.integers(20, 50))
    machine = SimulatedMachine("simulated", size, days, END, rng)
    fleet = Fleet(machine, float(rng.choice([0.5, 1, 2])), Noise(), uneven=bool(seed % 3 == 0))
    fleet.label("bios", "2.1")
    fleet.label("bios", "2.2", fleet.rows(rng.choice(size, size // 8)))
    fleet.label("kernel", "5.14")
    fleet.update("kernel", "5.15", rng.uniform(0, days), rollout=5)
    causes = Causes(fleet, scale=rng.uniform(0.5, 1.5))
    planted = dict(
        zip(rng.choice(size, len(PLANTED), replace=False).tolist(), PLANTED, strict=True)
    )
    for node, cause in planted.items():
        effect = -rng.uniform(0.08, 0.3)
        since = rng.uniform(0.2, 0.55) * days * (rng.random() > 0.25)
        if cause:
            causes.slow(node, cause, effect, since, told=cause != "power-cap" or seed % 2 == 0)
        else:
            fleet.slow(node, effect, since)
    causes.record()
    fleet.measure([*KERNELS[:2], NETWORK])
    (analysis,) = analyze(table_of(machine))
    said = {verdict.node: verdict.diagnosis for verdict in analysis.verdicts}
    slow = [(cause, said.pop(machine.names([node])[0])) for node, cause in planted.items()]
    return slow + [("sound", diagnosis) for diagnosis in said.values() if diagnosis]


def scores(seeds: Iterable[int]) -> None:
    counts = Counter(pair for seed in seeds for pair in outcomes(seed))
    print(f"\n{'planted cause':<16}{'nodes':>6}{'right':>7}{'null':>6}{'wrong':>7}")
    for cause in dict.fromkeys([*PLANTED, "sound"]):
        own = {said: n for (planted, said), n in counts.items() if planted == cause}
        wrong = {said: n for said, n in own.items() if said not in (cause, None)}
        right, null = own.get(cause, 0), own.get(None, 0) * bool(cause)
        figures = f"{sum(own.values()):6}{right:7}{null:6}{sum(wrong.values()):7}"
        print(f"{cause or 'none':<16}{figures}  {wrong or ''}")
