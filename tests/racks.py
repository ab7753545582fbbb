"""A small machine that was measured daily until yesterday, with some slow nodes."""

import random
from datetime import UTC, datetime, timedelta

from tests.tables import table

DAYS = 14
_NOISE = random.Random(3)


def name(number):
    return f"n{number:03}"


def _row(machine, number, time, speed):
    value = 100 * speed * _NOISE.gauss(1, 0.002)
    place = f"r{number % 4},sw{number % 3}"
    return f"{machine},{name(number)},{time.isoformat()},stream,triad,{value:.3f},GB/s,{place}"


def history(machine, speeds, size=12, slow_for=5):
    """`speeds` gives nodes by number the share of their speed that they had in the last days."""
    now = datetime.now(UTC).replace(microsecond=0)
    rows = [
        _row(machine, n, now - timedelta(days=ago), speeds.get(n, 1) if ago <= slow_for else 1)
        for n in range(size)
        for ago in range(1, DAYS + 1)
    ]
    return table(*rows, keys="rack,switch")


def retest(machine, number, speed=1, hours=0):
    """One more result of a node, some hours from now."""
    time = datetime.now(UTC) + timedelta(hours=hours)
    return table(_row(machine, number, time, speed), keys="rack,switch")
