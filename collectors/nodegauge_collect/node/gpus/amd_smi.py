"""AMD's GPUs, from ROCm 6 on."""

from typing import Any, Dict, List

from nodegauge_collect.node.gpus.gpu import (
    MEGA,
    Gpu,
    address,
    document,
    is_working,
    number,
    total,
    word,
)

# With no choice of sections: which ones exist depends on version and platform.
COMMANDS = [["amd-smi", "static", "--json"], ["amd-smi", "metric", "--json"]]


def _at(entry: Any, *paths: str) -> Any:
    """The first of these values that is there. Any section may be the text N/A."""
    for path in paths:
        found = entry
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        found = found.get("value") if isinstance(found, dict) else found
        if found not in (None, "N/A"):
            return found
    return None


def _by_index(answer: str) -> Dict[str, Any]:
    """A list before ROCm 7, and since then a list under `gpu_data`."""
    found = document(answer)
    entries = found.get("gpu_data") if isinstance(found, dict) else found
    return {str(_at(e, "gpu")): e for e in entries} if isinstance(entries, list) else {}


def _gpu(static: Any, metric: Any) -> Gpu:
    working = is_working(_at(metric, "usage.gfx_activity"))
    # It gives no reason, and is also set while the GPU is idle.
    throttled = working and _at(metric, "power.throttle_status") == "THROTTLED"
    return Gpu(
        address=address(_at(static, "bus.bdf")),
        model=word(_at(static, "asic.market_name")),
        driver=word(_at(static, "driver.version")),
        firmware=word(_at(static, "vbios.part_number", "ifwi.part_number")),
        power_cap=number(_at(static, "limit.socket_power", "limit.ppt0.socket_power_limit")),
        clock_limit=number(_at(metric, "clock.gfx_0.max_clk"), MEGA),
        errors=total(*(_at(metric, f"ecc.total_{un}correctable_count") for un in ("", "un"))),
        working=working,
        temperature=number(_at(metric, "temperature.hotspot", "temperature.edge")),
        frequency=number(_at(metric, "clock.gfx_0.clk"), MEGA),
        power=number(_at(metric, "power.socket_power")),
        throttle=frozenset(["other"] if throttled else []),
    )


def read(answers: List[str]) -> List[Gpu]:
    statics, metrics = map(_by_index, answers)
    return [_gpu(static, metrics.get(index)) for index, static in statics.items()]
