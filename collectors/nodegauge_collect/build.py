"""Building the kernels once, and finding them again.

The build folder holds `SOURCES-ARCHITECTURE/PROGRAM-TOOLCHAIN/`, the first and last being hashes.
A build appears whole, by a rename. A node with no compiler takes the newest one of its sources.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import subprocess
import tempfile
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from nodegauge_collect.errors import Missing
from nodegauge_collect.folders import user_folder
from nodegauge_collect.terminal import show_progress
from nodegauge_collect.toolchain import Toolchain, find_toolchain, target_machine

# No -march: the node that builds need not be the node that runs.
FLAGS = ["-std=gnu11", "-O2", "-fopenmp", "-ffp-contract=fast", "-D_GNU_SOURCE", "-Wall", "-Wextra"]
# The folders and files that make each program.
PROGRAMS = {
    "node": ("harness/", "alone/", "node/", "vector/choose.c"),
    "mpi": ("harness/", "ranks/", "mpi/"),
    "hdf5": ("harness/", "ranks/", "hdf5/"),
    "offload": ("harness/", "alone/", "offload/"),
}
# vector/loops.c is compiled once for each path of the target.
VECTOR_PATHS: Dict[str, Dict[str, List[str]]] = {
    "x86_64": {"avx512": ["-mavx512f", "-mfma"], "avx2": ["-mavx2", "-mfma"]},
    "aarch64": {"neon": []},
}
MOST_COMPILERS = 8  # at once; login nodes are shared
LOCK_PATIENCE_SECONDS = 120  # a node that died can leave its lock on a network file system
EXECUTABLE = "nodegauge-kernel"
RECORD = "build.json"


class BuildError(Exception):
    """The compiler is there, and did not produce the program."""


class Executable(NamedTuple):
    path: str
    compiler: str
    mpi: str


def read_sources() -> Dict[str, bytes]:
    """The C files by their paths, from a checkout, an installed package or a zipapp."""
    package = os.path.dirname(os.path.abspath(__file__))
    archive = getattr(__spec__.loader, "archive", None)
    if archive:
        import zipfile

        prefix = "nodegauge_collect/kernels/"
        with zipfile.ZipFile(archive) as packed:
            names = [
                n for n in packed.namelist() if n.startswith(prefix) and n[-2:] in (".c", ".h")
            ]
            return {name[len(prefix) :]: packed.read(name) for name in sorted(names)}
    folder = os.path.join(package, "kernels")
    if not os.path.isdir(folder):
        folder = os.path.join(os.path.dirname(package), "kernels")
    sources = {}
    for parent, _, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in files if name[-2:] in (".c", ".h")):
            with open(path, "rb") as file:
                sources[os.path.relpath(path, folder)] = file.read()
    return dict(sorted(sources.items()))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def _call_all(chain: Toolchain, folder: str, calls: List[List[str]]) -> None:
    """Run the compiler for each, a few at once."""
    at_once = min(MOST_COMPILERS, len(os.sched_getaffinity(0)))
    running: List["subprocess.Popen[bytes]"] = []
    with tempfile.TemporaryFile() as log:
        for number, arguments in enumerate(calls):
            if number >= at_once and running[number - at_once].wait():
                break
            argv = [*chain.compiler, *FLAGS, "-I.", *arguments, *chain.flags]
            running.append(
                subprocess.Popen(
                    argv,
                    cwd=folder,
                    env=chain.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            )
        statuses = [compiler.wait() for compiler in running]
        log.seek(0)
        lines = log.read().decode("utf-8", "replace").splitlines()
    if any(statuses):
        telling = [line for line in lines if re.search("error|cannot|undefined", line)]
        words = "; ".join(telling[:3] or lines[-3:])
        raise BuildError(f"{chain.compiler[0]} cannot build the kernels: {words}")


def compile_program(name: str, sources: Dict[str, bytes], chain: Toolchain, output: str) -> None:
    units: List[Tuple[str, List[str]]] = []
    if "vector/choose.c" in PROGRAMS[name]:
        paths = VECTOR_PATHS.get(target_machine(chain) or os.uname().machine, {})
        for path, flags in {**paths, "portable": []}.items():
            units.append(("vector/loops.c", ["-O3", f"-DPATH_{path.upper()}", *flags]))
    units += [(p, []) for p in sources if p.endswith(".c") and p.startswith(PROGRAMS[name])]
    with tempfile.TemporaryDirectory(prefix="nodegauge-build-") as folder:
        for path, content in sources.items():
            os.makedirs(os.path.join(folder, os.path.dirname(path)), exist_ok=True)
            with open(os.path.join(folder, path), "wb") as file:
                file.write(content)
        objects = [f"{number}.o" for number in range(len(units))]
        calls = [[*flags, "-c", path, "-o", o] for (path, flags), o in zip(units, objects)]
        _call_all(chain, folder, calls)
        _call_all(chain, folder, [[*objects, "-o", output, *chain.libraries, "-lm", "-ldl"]])


@contextlib.contextmanager
def _turn(path: str) -> Iterator[None]:
    """Spare many nodes the same build. Where locks do not work, the rename still keeps it right."""
    with open(path, "a") as lock:
        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline:
                with contextlib.suppress(BlockingIOError, PermissionError):
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.1)
        yield


def _built(folder: str) -> Optional[Executable]:
    try:
        with open(os.path.join(folder, RECORD)) as file:
            record = json.load(file)
        program = Executable(os.path.join(folder, EXECUTABLE), record["compiler"], record["mpi"])
    except (OSError, ValueError, KeyError):
        return None
    return program if os.path.isfile(program.path) else None


class Builds:
    def __init__(self, folder: Optional[str] = None) -> None:
        folder = (
            folder
            or os.environ.get("NODEGAUGE_BUILD_DIR")
            or user_folder("XDG_CACHE_HOME", ".cache", "kernels")
        )
        self._sources = read_sources()
        recipe = _digest([_digest(*item) for item in self._sources.items()], FLAGS, VECTOR_PATHS)
        self.folder = os.path.join(os.path.abspath(folder), f"{recipe}-{os.uname().machine}")
        self._programs: Dict[str, Executable] = {}
        self._errors: Dict[str, Exception] = {}

    def program(self, name: str) -> Executable:
        """Raises Missing or BuildError, and remembers that as it does a success."""
        if name not in self._programs and name not in self._errors:
            try:
                self._programs[name] = self._find_or_build(name)
            except (Missing, BuildError) as error:
                self._errors[name] = error
        if name in self._errors:
            raise self._errors[name]
        return self._programs[name]

    def _newest(self, name: str) -> Optional[Executable]:
        with contextlib.suppress(OSError):
            entries = [e for e in os.listdir(self.folder) if e.startswith(f"{name}-")]
            folders = [os.path.join(self.folder, entry) for entry in entries]
            for folder in sorted(folders, key=os.path.getmtime, reverse=True):
                program = _built(folder)
                if program:
                    return program
        return None

    def _find_or_build(self, name: str) -> Executable:
        try:
            chain = find_toolchain(name)
            key = _digest(chain.compiler, chain.flags, chain.libraries, chain.version)
            folder = os.path.join(self.folder, f"{name}-{key}")
            return _built(folder) or self._build(name, chain, folder)
        except (Missing, OSError) as error:
            program = self._newest(name)
            if program:
                return program
            if isinstance(error, OSError):
                raise BuildError(f"cannot build: {error}; choose another --build-dir") from None
            raise

    def _build(self, name: str, chain: Toolchain, folder: str) -> Executable:
        os.makedirs(self.folder, exist_ok=True)
        with _turn(os.path.join(self.folder, f".{name}.lock")):
            if not _built(folder):
                show_progress(f"building the {name} kernels")
                with tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as private:
                    partial = os.path.join(private, name)
                    os.mkdir(partial)
                    compile_program(name, self._sources, chain, os.path.join(partial, EXECUTABLE))
                    with open(os.path.join(partial, RECORD), "w") as file:
                        json.dump({"compiler": chain.compiler[0], "mpi": chain.mpi}, file)
                    with contextlib.suppress(OSError):  # another node was quicker
                        os.rename(partial, folder)
        program = _built(folder)
        if not program:
            raise BuildError(f"the build in {folder} is damaged; remove that folder")
        return program
