"""Ping-pong between two cores, beside NetPIPE and HPCC under the same Open MPI."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.kernels.duel import Duel, NoPeer, kernel_rows

SMALL = 8
LARGE = 2_000_000  # HPCC's, which cannot be changed
LATENCY, BANDWIDTH = "pingpong latency, 8 B", "pingpong bandwidth, 2 MB"
# HPCC reads these by their line. The problem is tiny, since only its ping-pong is wanted.
HPCC_INPUT = (
    "title title HPL.out 8 1 200 1 40 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 "
    "separator 0 0 0 0 "
).replace(" ", "\n")


def _ours(payload: str) -> dict[str, float]:
    options = {"placement": "intra-node", "message_size": [SMALL, LARGE], "payload": payload}
    rows = kernel_rows("pingpong", **options)
    by_size = [{row.metric: row.value for row in rows[i : i + 2]} for i in (0, len(rows) // 2)]
    return {LATENCY: by_size[0]["latency"], BANDWIDTH: by_size[1]["bandwidth"]}


def _launch(folder: str, *argv: str, flags: tuple[str, ...] = ()) -> None:
    if not shutil.which(argv[0]):
        raise NoPeer(f"{argv[0]} is not installed")
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "core", "-n", "2"]
    subprocess.run([*mpirun, *flags, *argv], cwd=folder, check=True, capture_output=True)


def _netpipe_seconds(size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        _launch(folder, "NPopenmpi", "-l", str(size), "-u", str(size), "-p", "0", "-o", "np.out")
        # Its time has too few digits for a small message; its rate is in 2^20 bits per second.
        megabits = float(Path(folder, "np.out").read_text().split()[1])
    return 8 * size / (megabits * 2**20)


def _netpipe() -> dict[str, float]:
    return {LATENCY: _netpipe_seconds(SMALL), BANDWIDTH: LARGE / _netpipe_seconds(LARGE)}


def _hpcc() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hpccinf.txt").write_text(HPCC_INPUT)
        # HPCC never fills its message, which is then the kernel's one page of zeros, over and over.
        _launch(folder, "hpcc", flags=("-x", "MALLOC_PERTURB_=1"))
        found = dict(re.findall(r"(?m)^(\w+)=(\S+)", Path(folder, "hpccoutf.txt").read_text()))
    return {
        LATENCY: float(found["AvgPingPongLatency_usec"]) * 1e-6,
        BANDWIDTH: float(found["AvgPingPongBandwidth_GBytes"]) * 1e9,
    }


def pingpong(threads: int, every: bool) -> Iterator[Duel]:
    if threads == 2:
        # The two peers differ in what they send back, and by a factor of two in what they find.
        yield Duel(lambda: _ours("echoed"), _netpipe, "NetPIPE", "B/s", 0.95, must_agree=True)
        yield Duel(lambda: _ours("fixed"), _hpcc, "HPCC", "B/s", 0.95, must_agree=True)
