"""Our matrix multiplication beside OpenBLAS, which runs in a process of its own as this module."""

import ctypes
import ctypes.util
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.kernels.duel import Duel, NoPeer, best, kernel_rows

SIZE = 1536
TARGETS = {SIZE: 1.0, 384: 0.9}  # by our size; `quick` runs the second
SECONDS = 1.0
ROW_MAJOR, NO_TRANSPOSE = 101, 111


def _time_library(library: str) -> float:
    """Flop/s of one product on all of the library's threads: the median, as ours is."""
    import numpy as np

    dgemm = ctypes.CDLL(library).cblas_dgemm
    matrices = np.random.default_rng(1).uniform(-0.5, 0.5, (3, SIZE, SIZE))
    a, b, c = (ctypes.c_void_p(matrix.ctypes.data) for matrix in matrices)
    shape = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, SIZE, SIZE, SIZE)
    samples: list[float] = []
    while len(samples) < 4 or sum(samples[1:]) < SECONDS:
        start = time.perf_counter()
        dgemm(*shape, ctypes.c_double(1), a, SIZE, b, SIZE, ctypes.c_double(0), c, SIZE)
        samples.append(time.perf_counter() - start)
    return 2 * SIZE**3 / statistics.median(samples[1:])


def dgemm(threads: int, every: bool) -> Iterator[Duel]:
    library = ctypes.util.find_library("openblas")
    if not library:
        raise NoPeer("OpenBLAS is not installed")
    # Left to itself, OpenBLAS picks its best path for the processor.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment["OPENBLAS_NUM_THREADS"] = str(threads)

    def ours(case: str, size: int) -> dict[str, float]:
        rows = kernel_rows("dgemm", threads=threads, size=size, seconds=SECONDS)
        return {case: best(rows, "flops")}

    def peer(case: str) -> dict[str, float]:
        argv = [sys.executable, "-m", __name__, library]
        return {case: float(subprocess.check_output(argv, env=environment))}

    for size, target in TARGETS.items():
        case = f"dgemm {size}, {threads} thr"
        sides = partial(ours, case, size), partial(peer, case)
        yield Duel(*sides, f"OpenBLAS {SIZE}", "flop/s", target)


if __name__ == "__main__":
    print(_time_library(sys.argv[1]))
