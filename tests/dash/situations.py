"""Small machines on which a page once gave a wrong number, each with the right one known."""

import random
from datetime import UTC, datetime, timedelta

from tests.dash.sites import as_table

# Verdicts go stale, so the results end today.
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def ago(days):
    return TODAY - timedelta(days=days)


def result(machine, node, days_ago, value, name="stream triad", unit="GB/s", **keys):
    benchmark, metric = name.split()
    what = {"benchmark": benchmark, "metric": metric, "value": value, "unit": unit}
    return {"machine": machine, "node": node, "time": ago(days_ago).isoformat(), **what, **keys}


def steps(noise):
    """100 GB/s, then 130 from 30 days ago, then 117 from 15 days ago."""
    for days in range(70):
        level = 100 if days > 30 else 130 if days > 15 else 117
        for node in range(8):
            yield result("steps", f"n{node}", days, noise.gauss(level, 0.1))


def two_machines(noise):
    """`fast` went from 294 to 384 GB/s ten days ago, and `slow` from 250 to 200."""
    for days in range(30):
        for node in range(6):
            for machine, flat, cache in (
                ("fast", 384 if days < 10 else 294, 150),
                ("slow", 200 if days < 10 else 250, 300),
            ):
                keys = {"memory_mode": "flat", "uptime": 3600 * (6 * days + node)}
                yield result(machine, f"n{node}", days, noise.gauss(flat, 0.1), **keys)
                if node < 4:
                    value = noise.gauss(cache, 0.1)
                    yield result(machine, f"c{node}", days, value, memory_mode="cache")
    for size in (1, 1024, 2**22):
        rate = 10 * size / (size + 4096)
        yield result("fast", "n0", 1, rate, "pingpong bandwidth", message_size=size)
    for level, latency in (("L1", 1.55), ("L3", 20), ("ddr", 70)):
        yield result(
            "fast", "n0", 1, latency, "memory-latency latency", "ns", level=level, threads=1
        )
    for stripes, gain in ((1, 1), (8, 3), (4, 2)):
        for aggregators, size in ((1, 1), (1, 2), (2, 1), (2, 2)):
            value = gain * (10 + aggregators + (size if stripes == 8 else -size))
            keys = {"aggregators": aggregators, "buffer_size": f"{size}MiB", "stripes": stripes}
            yield result("fast", "n0", 1, value, "mpi-io write", **keys)


def devices(noise):
    """Device 2 of g0 is 16% slow, and the hosts are all a little unlike."""
    for days in range(8):
        for node in range(8):
            yield result("gpus", f"g{node}", days, noise.gauss(200 + node / 2, 0.1))
            for device in range(4):
                value = noise.gauss(840 if (node, device) == (0, 2) else 1000, 1)
                yield result("gpus", f"g{node}", days, value, "offload triad", device=device)


def slow_switch(noise):
    for days in range(6):
        for node in range(32):
            yield result("fabric", f"f{node}", days, noise.gauss(100, 0.2), switch=f"s{node // 4}")
            for peer in ((node + step) % 32 for step in (5 + days, 14 + days, 23)):
                value = noise.gauss(7 if 0 in (node // 4, peer // 4) else 10, 0.03)
                keys = {"peer": f"f{peer}", "switch": f"s{node // 4}"}
                yield result("fabric", f"f{node}", days, value, "pairs bandwidth", **keys)


def one_sweep_a_mode(noise):
    """k0 and k1 are 20% slow in both modes. Of the others, k2 to k25 have page conflicts."""
    for node in range(60):
        own = noise.gauss(0.8 if node < 2 else 1, 0.003)
        lost = 0.06 + node / 100 if 2 <= node < 26 else 0
        yield result("knl", f"k{node}", 4, 450 * own, memory_mode="flat", boot_id=f"{node}a")
        yield result(
            "knl", f"k{node}", 3, 340 * own * (1 - lost), memory_mode="cache", boot_id=f"{node}b"
        )


def after_reboots(noise):
    """Of the nodes with page conflicts, all but k24 and k25 have been rebooted."""
    for node in range(2, 24):
        value = noise.gauss(340, 1)
        yield result("knl", f"k{node}", 1, value, memory_mode="cache", boot_id=f"{node}c")


def table(situation):
    return as_table(situation(random.Random(1)))
