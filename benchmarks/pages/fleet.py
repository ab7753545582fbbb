"""A made-up machine of 10,000 nodes that is swept every week: 200,000 measurements a week."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from sqlalchemy import text

from nodegauge.model.measurement import keys_text
from nodegauge.model.traits import guessed
from nodegauge.store.incoming import ingest

NODES = 10_000
END = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
WEEK = timedelta(days=7)

_CACHE, _FLAT = {"memory_mode": "cache"}, {"memory_mode": "flat"}
_OF_NODES = [
    *(
        ("stream", m, "B/s", 4e11, tags)
        for m in ("copy", "add", "scale", "triad")
        for tags in (_CACHE, _FLAT)
    ),
    *(
        ("memory-latency", "latency", "s", 1e-7, {"level": level})
        for level in ("L1", "L2", "hbm", "ddr")
    ),
    *(("memory-bandwidth", m, "B/s", 1e10, {}) for m in ("read", "write")),
    ("dgemm", "flops", "flop/s", 2e12, {}),
    ("dgemm", "frequency", "Hz", 2e9, {}),
]
_OF_PAIRS = [("pairs", "latency", "s", 2e-6, {}), ("pairs", "bandwidth", "B/s", 1e10, {})]
_OF_PROBES = [("canary", metric, "s", 3e-6, {}) for metric in ("latency", "latency_p99")]
_OF_SWEEPS = [
    ("pingpong", "bandwidth", "B/s", 1e10 * 2**n / (2**n + 4096), {"message_size": str(2**n)})
    for n in range(10)
]


def _rows(runs, series, speed, random):
    for benchmark, metric, unit, level, tags in series:
        factor = speed(tags) * random.normal(1, 0.005, runs.height)
        yield runs.with_columns(
            benchmark=pl.lit(benchmark),
            metric=pl.lit(metric),
            unit=pl.lit(unit),
            **{
                name: pl.lit(word)
                for name, word in asdict(guessed(benchmark, metric, unit, keys_text(tags))).items()
            },
            tags=pl.lit(keys_text(tags)),
            value=pl.Series(level / factor if unit == "s" else level * factor),
        )


def week(age, machine="big", nodes=NODES):
    """The table of the week that ended `age` weeks ago."""
    random = np.random.default_rng([age, nodes])
    number = np.arange(nodes)
    own = np.random.default_rng(nodes).normal(1, 0.012, nodes) * np.where(
        number % 500 == 7, 0.85, 1
    )

    def runs(names, contexts):
        seconds = np.sort(random.integers(0, 7 * 86400, len(names)))
        times = (int((END - (age + 1) * WEEK).timestamp()) + seconds) * 10**6
        frame = pl.DataFrame({"node": names, "context": [keys_text(one) for one in contexts]})
        return frame.with_columns(
            machine=pl.lit(machine), time=pl.Series(times).cast(pl.Datetime("us", "UTC"))
        )

    names = [f"n{n:05}" for n in number]
    boots, weeks_up = np.divmod(1000 - age + number, 4)
    places = [
        {"rack": f"r{n // 64:03}", "switch": f"s{n // 32:03}", "origin": "simulated"}
        for n in number
    ]
    of_nodes = [
        place | {"boot_id": f"{n}-{boot}", "uptime": str(up * 604800 + n), "job": f"{age}-{n}"}
        for n, place, boot, up in zip(number, places, boots, weeks_up, strict=True)
    ]
    conflicts = 1 - 0.04 * weeks_up * random.random(nodes)
    yield from _rows(
        runs(names, of_nodes),
        _OF_NODES,
        lambda tags: own * (conflicts if tags is _CACHE else 1),
        random,
    )
    for _ in range(2):
        of_pairs = [
            places[n] | {"peer": names[peer], "peer_switch": places[peer]["switch"]}
            for n, peer in enumerate(random.permutation(nodes))
        ]
        yield from _rows(runs(names, of_pairs), _OF_PAIRS, lambda _: 1, random)
    probes = runs(["n[00000-00007]"] * 168, [{"origin": "simulated"}] * 168)
    yield from _rows(probes, _OF_PROBES + _OF_SWEEPS, lambda _: 1, random)


def store(engine, upload_id, parts, judged):
    """Write rows as the worker does after parsing. Only `judged` ones are shown to the judge."""
    table = pl.concat(parts).with_columns(
        upload_id=pl.lit(upload_id, pl.Int64),
        position=pl.int_range(pl.len(), dtype=pl.Int32),
        dated=True,
        spread=pl.lit(None, pl.Float64),
        repetitions=pl.lit(None, pl.Int32),
    )
    with engine.begin() as connection:
        known = connection.scalar(text("SELECT coalesce(max(id), 0) FROM changes"))
        ingest.write(connection, [table], datetime.now(UTC))
        if not judged:
            own = "DELETE FROM changes WHERE reader = 'findings' AND id > :known"
            connection.execute(text(own), {"known": known})
