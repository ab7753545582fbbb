"""It runs at a lower frequency without being hot."""

from nodegauge.analysis.case import Case, departure, read, told

REPAIR = "compare its governor, turbo and firmware settings with a sound node's, or power-cycle it"

# A lower clock accounts for a loss if it is at least this share of it.
OF_THE_LOSS = 1 / 3


def proof(case: Case) -> list[str]:
    usual = {one.name: one.value - departure(one) for one in case.low("Hz")}
    low = [g for g in case.low("Hz") if g.value <= (1 - OF_THE_LOSS * case.loss) * usual[g.name]]
    settings = case.lacks("cpu_frequency")
    settings += case.lacks("gpu_clock_limit") * case.exercises(["gpu"])
    settings += [one for one in case.facts("turbo") if one.value == "off"]
    settings += [one for one in case.facts("governor") if one.value != "performance"]
    # A clock that was read, and is as ever, clears the settings.
    if not low and (not settings or case.gauges("Hz")):
        return []
    heat = [read(one) for one in case.gauges("degC")[:1]] or ["no temperature was recorded"]
    return [*map(read, low[:1]), *map(told, settings), *heat * bool(low)]
