"""It is hotter than its peers or its past, and slower with it."""

from nodegauge.analysis.case import Case, departure, how_often, read

REPAIR = "check the fans, air or coolant flow, and heat sinks"

# Heat slows a node mostly through its clock. If that is as ever, a few degrees are chance; so many
# more may still throttle its memory.
MUCH_HOTTER = 10.0


def proof(case: Case) -> list[str]:
    signs = case.signs("throttled")
    signs += [s for s in case.signs("gpu_throttle") if "thermal" in s.latest]
    throttled = [f"throttled by heat {how_often(sign)}" for sign in signs[:1]]
    as_ever = case.gauges("Hz") and not case.low("Hz")
    hot = [one for one in case.hot if not as_ever or departure(one) >= MUCH_HOTTER]
    if not hot and not throttled:
        return []
    return [*map(read, (hot or case.gauges("degC"))[:1] + case.low("Hz")[:1]), *throttled]
