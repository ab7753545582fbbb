"""Tables as a site would write them, beside the demo's fleets."""

import csv
import io
import random
from datetime import UTC, datetime, timedelta

# Markup, a Plotly template, a formula, shell syntax, and an address of another host.
ODD = """=1+1 <img src=//x.invalid onerror=alert(1)></script>%{x} "$(id)'"""
ODD_NODE = "@SUM(1)<b>bold</b>"
_START = datetime(2026, 3, 2, tzinfo=UTC)


def as_table(rows):
    rows = list(rows)
    text = io.StringIO()
    columns = dict.fromkeys(["machine", "node", "time", *(key for row in rows for key in row)])
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _result(machine, node, hours, name, value, unit, **keys):
    time = (_START + timedelta(hours=hours)).isoformat()
    names = dict(zip(("benchmark", "metric"), name, strict=True))
    return {
        "machine": machine,
        "node": node,
        "time": time,
        **names,
        "value": value,
        "unit": unit,
    } | keys


def own_names():
    """Benchmarks that nodegauge has never heard of."""
    noise = random.Random(1)
    for node in range(24):
        mode, level = ("Cache", 300) if node % 2 else ("flat", 400)
        yield _result(
            "site",
            f"k{node}",
            0,
            ("membench", "gbs"),
            noise.gauss(level, 3),
            "GB/s",
            memory_mode=mode,
        )
    for hour in range(400):
        level = 9 if 200 <= hour < 215 else 3
        yield _result("site", "", hour, ("fabric-check", "rtt"), noise.gauss(level, 0.05), "us")


def odd_names():
    """Every name is odd, and the node with the oddest is slow."""
    noise = random.Random(2)
    for day in range(12):
        for node in [ODD_NODE, *(f"<i>n{n}" for n in range(11))]:
            level = noise.gauss(70 if node == ODD_NODE else 100, 0.3)
            keys = {"rack": ODD, "bios": ODD + str(day // 6), "job": ODD, "memory_mode": "cache"}
            for size in (1, 2):
                odd_tag = {"<u>tag</u>": f"{ODD}{size}"}
                yield _result(
                    ODD,
                    node,
                    24 * day,
                    ("<s>net", "<s>bandwidth"),
                    level,
                    "GB/s",
                    **keys,
                    **odd_tag,
                )


def tables():
    single = _result("single", "n1", 0, ("stream", "triad"), 42.5, "GB/s", memory_mode="flat")
    return [as_table(own_names()), as_table(odd_names()), as_table([single])]
