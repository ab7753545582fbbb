"""What is sent: this computer's real `quick` result under many names, and a large table."""

import gzip
import io
import json
import random
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from tests.programs import BIN

CORES = 128
STATE = {
    "usable_cores": "128",
    "numa_memory": ",".join(["63GiB"] * 8),
    "dimms": "16",
    "governor": "performance",
    "turbo": "on",
    "power_cap": "280,280",
    "adapters": "2",
    "adapter": "MT4123",
    "adapter_firmware": "20.39.1002",
    "pcie_devices": "mlx5_0,mlx5_1",
    "pcie_width": "16,16",
    "pcie_speed": "16,16",
    "link_ports": "mlx5_0/1,mlx5_1/1",
    "link_rate": "200,200",
    "link_state": "active,active",
}


@cache
def _quick_result():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.json")
        command = [BIN / "nodegauge-collect", "run", "--suite", "quick", "--output", file]
        subprocess.run(command, check=True, capture_output=True)
        return file.read_text()


def wide_result():
    """With the rows of this computer's first core for each of CORES, and a large node's state."""
    result = json.loads(_quick_result())
    result["context"] |= {"cores": str(CORES), "memory_size": "503GiB"}
    result["state"] |= STATE
    for kernel in result["kernels"]:
        rows = kernel["measurements"]
        kernel["readings"] = {"temperature": "71", "frequency": "2450000000", "power": "540"}
        kernel["measurements"] = [row for row in rows if "core" not in row["context"]] + [
            row | {"context": row["context"] | {"core": str(core)}}
            for row in rows
            if row["context"].get("core") == "0"
            for core in range(CORES)
        ]
        for row in kernel["measurements"]:
            row["context"].pop("busy", None)
    return result


def collector_results(count, sweep=0, time=None, slow=(), only=None, job=None):
    """Gzipped result files of so many nodes, or `only` of some. Core 7 of the `slow` loses 20%.

    Nodes and cores differ by 1%, in the same way in every file of one `sweep`.
    """
    result = wide_result()
    rows = [(row, row["value"]) for kernel in result["kernels"] for row in kernel["measurements"]]
    time = time or datetime.now(UTC) - timedelta(minutes=600 - sweep)
    files = []
    for node in sorted(only or range(count)):
        chance = random.Random(f"{sweep} {node}")
        result |= {"machine": "bench", "node": f"n{node:05}", "time": f"{time:%FT%TZ}"}
        result["context"] |= {"boot_id": f"{node:032x}", "job": str(job or sweep)}
        for row, value in rows:
            is_slow = node in slow and row["context"].get("core") == "7"
            row["value"] = float(f"{value * chance.gauss(1, 0.01) * (1 - 0.2 * is_slow):.6g}")
            row["spread"] = round(chance.uniform(0.001, 0.02), 4)
        files.append(gzip.compress(json.dumps(result).encode(), 1))
    return files


def large_table(rows, machine="bench", metrics=("copy", "scale", "add", "triad")):
    """Daily sweeps of 2,500 nodes. Each run has its own context, as real ones do."""
    run = np.arange(rows) // len(metrics)
    node, day = run % 2500, run // 2500
    table = pl.DataFrame(
        {
            "node": node,
            "time": (1_700_000_000 + day * 86_400 + node) * 10**6,
            "metric": pl.Series(metrics).gather(np.arange(rows) % len(metrics)),
            "value": np.random.default_rng(1).normal(300, 3, rows).round(2),
            "job": day,
            "uptime": day % 30 * 86_400 + node,
        }
    ).with_columns(
        node=pl.format("n{}", "node"),
        time=pl.col("time").cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        machine=pl.lit(machine),
        benchmark=pl.lit("stream"),
        unit=pl.lit("GB/s"),
        memory_mode=pl.lit("flat"),
    )
    file = io.BytesIO()
    table.write_csv(file)
    return file.getvalue()
