"""The power limit is lower, or the power lies flat under one."""

from nodegauge.analysis.case import Case, figure, read, told
from nodegauge.analysis.observations.clues import Gauge

REPAIR = "restore its power limit: check RAPL, the BMC's or the GPU's cap, and its power supplies"

# Any slow node draws less. Under a cap it draws the same in each of so many runs: it scatters by
# at most this share of what its peers do, which chance gives fewer than 1 in 25 others.
FEWEST_RUNS, FLAT = 4, 0.3


def proof(case: Case) -> list[str]:
    limits = case.lacks("power_cap", "node_power_cap")
    limits += case.lacks("gpu_power_cap") * case.exercises(["gpu"])
    held = [s for s in case.signs("gpu_throttle") if "power" in s.latest and case.low("W")]
    flat = [one for one in case.low("W") if _is_flat(one)]
    if not limits and (case.hot or not (flat or held)):
        return []
    phrases = [*map(told, limits), *map(read, case.low("W")[:1] + case.low("Hz")[:1])]
    if flat:
        phrases.append(f"it lay flat at {figure(flat[0].value, 'W')} in {flat[0].runs} runs")
    return phrases + ["the GPU gave its power limit as the reason"] * bool(held)


def _is_flat(power: Gauge) -> bool:
    if power.runs < FEWEST_RUNS or not (power.peers_scatter and power.peers and power.value > 0):
        return False
    return (power.scatter or 0) / power.value <= FLAT * power.peers_scatter / power.peers
