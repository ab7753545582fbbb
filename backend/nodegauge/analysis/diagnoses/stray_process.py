"""Other work keeps running on the node."""

from nodegauge.analysis.case import Case, how_often

REPAIR = "end the process that outlived its job, and test again"


def proof(case: Case) -> list[str]:
    if case.kind != "busy-node":
        return []
    signs = {one.key: one for one in case.clues.signs}
    when = how_often(signs["busy"]) if "busy" in signs else "while it was tested"
    named = f" ({signs['processes'].latest})" if "processes" in signs else ""
    return [f"other work ran {when}{named}"]
