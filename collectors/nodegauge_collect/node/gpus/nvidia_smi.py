"""NVIDIA's GPUs. `nvidia-smi --help-query-gpu` describes the fields."""

import re
from typing import Dict, FrozenSet, List

from nodegauge_collect.node.gpus.gpu import MEGA, Gpu, address, is_working, number, total, word

# One unknown field fails the whole query, so these are the names that old and new drivers share.
FIELDS = (
    *("pci.bus_id", "name", "driver_version", "vbios_version", "enforced.power.limit"),
    *("clocks.applications.graphics", "clocks.max.sm", "clocks.sm", "utilization.gpu"),
    *("temperature.gpu", "power.draw", "clocks_throttle_reasons.active"),
    *("ecc.errors.corrected.volatile.total", "ecc.errors.uncorrected.volatile.total"),
)
COMMANDS = [["nvidia-smi", "--query-gpu=" + ",".join(FIELDS), "--format=csv,noheader,nounits"]]
# NVML's bits. The others say that the GPU is idle, or runs at the clock that was asked for.
POWER_CAP, SLOWDOWN, THERMAL, POWER_BRAKE = 0x04, 0x08, 0x20 | 0x40, 0x80


def _throttle(mask: str, working: bool) -> FrozenSet[str]:
    bits = int(mask, 16) if re.fullmatch("0x[0-9A-Fa-f]+", mask) else 0
    reasons = {
        "thermal": bits & THERMAL,
        "power": bits & POWER_BRAKE or (working and bits & POWER_CAP),
        "other": bits & SLOWDOWN and not bits & (THERMAL | POWER_BRAKE),
    }
    return frozenset(reason for reason, holds in reasons.items() if holds)


def _gpu(row: Dict[str, str]) -> Gpu:
    working = is_working(row["utilization.gpu"])
    return Gpu(
        address=address(row["pci.bus_id"]),
        model=word(row["name"]),
        driver=word(row["driver_version"]),
        firmware=word(row["vbios_version"]),
        power_cap=number(row["enforced.power.limit"]),
        clock_limit=number(row["clocks.applications.graphics"], MEGA)
        or number(row["clocks.max.sm"], MEGA),
        errors=total(*(row[field] for field in FIELDS if field.startswith("ecc."))),
        working=working,
        temperature=number(row["temperature.gpu"]),
        frequency=number(row["clocks.sm"], MEGA),
        power=number(row["power.draw"]),
        throttle=_throttle(row["clocks_throttle_reasons.active"], working),
    )


def read(answers: List[str]) -> List[Gpu]:
    """A lost GPU is a line of prose among the others' rows."""
    rows = ([cell.strip() for cell in line.split(",")] for line in answers[0].splitlines())
    return [_gpu(dict(zip(FIELDS, row))) for row in rows if len(row) == len(FIELDS)]
