"""python -m benchmarks.kernels.products: our product and OpenBLAS's by turns, in one thread.

Each product is timed by the thread's CPU time and the best counts, so a busy host can run it.
"""

import ctypes
import ctypes.util
import mmap
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.kernels.openblas import NO_TRANSPOSE, ROW_MAJOR
from nodegauge_collect.build import FLAGS, VECTOR_PATHS
from nodegauge_collect.node.processors import read_processors
from nodegauge_collect.node.sysfs import Root

KERNELS = Path(__file__).parents[2] / "collectors/kernels"
TURNS = {384: 150, 1536: 10}  # by size: that of `quick`, and the kernel's own
ROOM = 1 << 20  # doubles, for the packed blocks


def _our_library(path: str, flags: list[str]) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        build = ["cc", *FLAGS, "-fPIC", f"-I{KERNELS}"]
        loops = ["-O3", f"-DPATH_{path.upper()}", *flags, "-c", KERNELS / "vector/loops.c"]
        subprocess.run([*build, *loops], cwd=folder, check=True)
        link = ["-shared", KERNELS / "node/multiply.c", "loops.o", "-o", "ours.so"]
        subprocess.run([*build, *link], cwd=folder, check=True)
        return ctypes.CDLL(f"{folder}/ours.so")


def _best_rates(ours: ctypes.CDLL, path: str, l2: int, blas: ctypes.CDLL, n: int) -> list[float]:
    memory = mmap.mmap(-1, 8 * (3 * n * n + ROOM), mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    values = np.frombuffer(memory)
    values[:] = np.random.default_rng(1).uniform(-0.5, 0.5, len(values))
    a, b, c, room = (ctypes.c_void_p(values[i * n * n :].ctypes.data) for i in range(4))
    table = ctypes.byref(ctypes.c_char.in_dll(ours, f"{path}_path"))
    sizes = ctypes.c_long(n), ctypes.c_long(ours.multiply_width(ctypes.c_size_t(l2)))
    shape = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, n, n, n)
    sides = [
        lambda: ours.multiply(table, *sizes, a, b, c, room),
        lambda: blas.cblas_dgemm(*shape, ctypes.c_double(1), a, n, b, n, ctypes.c_double(0), c, n),
    ]
    rates = [0.0, 0.0]
    for _ in range(TURNS[n]):
        for index, side in enumerate(sides):
            start = time.thread_time()
            side()
            rates[index] = max(rates[index], 2 * n**3 / (time.thread_time() - start))
    return rates


def main() -> None:
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    library = ctypes.util.find_library("openblas")
    if not library:
        raise SystemExit("OpenBLAS is not installed")
    blas, processors = ctypes.CDLL(library), read_processors(Root())
    blas.openblas_get_config.restype = ctypes.c_char_p
    paths = VECTOR_PATHS[os.uname().machine]
    path = next(name for name in paths if name != "avx512" or "avx512f" in processors.flags)
    ours = _our_library(path, paths[path])
    print(f"{processors.model}, {path}, load {os.getloadavg()[0]:.1f}")
    print(blas.openblas_get_config().decode())
    for size in TURNS:
        own, peer = _best_rates(ours, path, processors.caches[1], blas, size)
        print(
            f"{size:5}: ours {own / 1e9:.1f}, OpenBLAS {peer / 1e9:.1f} Gflop/s, {own / peer:.2f}"
        )


if __name__ == "__main__":
    main()
