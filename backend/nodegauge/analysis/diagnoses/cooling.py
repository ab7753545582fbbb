"""It is hotter than its peers or its past, and slower with it."""

from nodegauge.analysis.case import Case, how_often, read

REPAIR = "check the fans, air or coolant flow, and heat sinks"


def proof(case: Case) -> list[str]:
    signs = case.signs("throttled")
    signs += [s for s in case.signs("gpu_throttle") if "thermal" in s.latest]
    throttled = [f"throttled by heat {how_often(sign)}" for sign in signs[:1]]
    if not case.hot and not throttled:
        return []
    return [*map(read, (case.hot or case.gauges("degC"))[:1] + case.low("Hz")[:1]), *throttled]
