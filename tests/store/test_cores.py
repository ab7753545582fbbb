"""A node's cores are stored in one row, and every route still gives each core's."""

import io
import json
import random

import polars as pl
import pytest
from sqlalchemy import text

from nodegauge.store.results import cores, samples

HEADER = "machine,node,time,benchmark,metric,value,unit,core"


def table(seed):
    """Sound results of many cores, and some that are ragged, in one of several orders."""
    chance, rows = random.Random(seed), []
    for node in range(4):
        numbers = sorted(chance.sample(range(300), chance.choice([9, 16] if node < 2 else [2, 12])))
        cells = [(core, metric) for core in numbers for metric in ("flops", "peak")]
        if node == 1:
            cells.sort(key=lambda cell: cell[1])
        if node == 2:
            cells.pop(chance.randrange(len(cells)))
        if node == 3 and seed % 2:
            chance.shuffle(cells)
        rows += [
            {"node": f"n{node}", "metric": metric, "value": chance.uniform(3e10, 4e10)}
            | {"unit": "flop/s", "context": {"core": core, "job": 1}}
            | chance.choice([{"spread": 0.01, "repetitions": 7}, {"spread": 0.123456}, {}])
            for core, metric in cells
        ]
    head = {"format": "nodegauge-result", "version": 1, "machine": "m", "time": "2026-03-02"}
    return json.dumps(head | {"kernels": [{"name": "dgemm", "measurements": rows}]}).encode()


def pages(api, resource, **filters):
    items, cursor = [], {}
    while True:
        page = api.get(f"/api/v1/{resource}", params={"limit": 23, **filters, **cursor}).json()
        items += page["items"]
        if not page["next"]:
            return items
        cursor = {"cursor": page["next"]}


def served(api, upload):
    first = api.items("measurements")[3]["context"]["core"]
    runs = [one | {"id": one["id"] % 2**22, "upload": 0} for one in pages(api, "runs")]
    export = api.get("/api/v1/exports", params={"format": "csv"}).raise_for_status().content
    found = [
        runs,
        [(one["measurements"], one["results"]) for one in api.items("runs", results=2)],
        pages(api, "measurements"),
        api.items("measurements", tag=f"core={first}"),
        api.items("measurements", node="n1", metric="peak"),
        pl.read_csv(io.BytesIO(export)).rows(),
        [(one["results"], one["nodes"], one["context"]) for one in api.items("series")],
        [one["quantiles"] for one in api.items("statistics/distributions")],
        [one["levels"] for one in api.items("statistics/rankings")],
        [one["results"] for one in api.items("statistics/histories", node="n0")],
        [
            (one["value"], one["fleet"])
            for one in api.items("statistics/readings", machine="m", node="n0")
        ],
        api.items("verdicts"),
    ]
    with api.engine.connect() as db:
        stored = db.scalar(text("SELECT count(*) FROM measurements"))
    api.delete(f"/api/v1/uploads/{upload['id']}").raise_for_status()
    return found, stored


@pytest.mark.parametrize("seed", range(2))
def test_packed_cores_read_as_unpacked_ones_do(api, monkeypatch, seed):
    packed, few = served(api, api.upload(table(seed)))
    with api.engine.connect() as db:
        assert db.scalar(text("SELECT count(*) FROM core_values")) == 0
    monkeypatch.setattr(cores, "FEWEST_CORES", 10**6)
    plain, many = served(api, api.upload(table(seed)))
    assert few < many
    for ours, theirs in zip(packed, plain, strict=True):
        assert ours == theirs


def test_a_ranking_has_every_node_however_many_cores_and_however_old_its_result(api, monkeypatch):
    monkeypatch.setattr(samples, "EXACT_RESULTS", 20)
    rows = [
        f"m,n{node},2026-03-{day:02}T00:00:00Z,dgemm,flops,{30 + node + day / 100},Gflop/s,{core}"
        for day in range(1, 9)
        for node in range(1 if day > 2 else 0, 6)
        for core in range(16)
    ]
    api.upload("\n".join([HEADER, *rows]).encode())
    (ranking,) = api.items("statistics/rankings")
    found = {one["node"]: round(one["value"] / 1e9, 2) for one in ranking["levels"]}
    assert found == {"n0": 30.02} | {f"n{node}": 30.08 + node for node in range(1, 6)}
