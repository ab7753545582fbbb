"""The result file. It is a stored format: add fields freely, and raise VERSION to change one."""

import contextlib
import json
import os
import stat
import sys
import time
from typing import IO, Any, Dict, Iterator, List, Mapping, NamedTuple, Optional

from nodegauge_collect import __version__
from nodegauge_collect.catalog import FABRIC_COUNTERS, KERNELS, QUANTITIES
from nodegauge_collect.node.identity import NodeIdentity

FORMAT = "nodegauge-result"
VERSION = 1


class Measurement(NamedTuple):
    metric: str
    value: float
    unit: str
    tags: Dict[str, str]
    context: Dict[str, str]
    spread: Optional[float] = None
    repetitions: Optional[int] = None
    node: Optional[str] = None  # where it is not the node that the collector runs on


class KernelRun(NamedTuple):
    """One start of one kernel. A sweep has several under the same name."""

    name: str
    options: str
    status: str  # ok, skipped, failed, timeout or interrupted
    reason: Optional[str]
    seconds: float
    measurements: List[Measurement]
    readings: Mapping[str, str] = {}  # of this node, while it ran


@contextlib.contextmanager
def whole_file(path: str) -> Iterator[IO[bytes]]:
    """A file that appears under its name complete and on disk, or not at all."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    partial = os.path.join(folder, f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)
    # Some network file systems cannot sync a folder, and have no need to.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_stream(path: str) -> bool:
    """Whether the path is a pipe or a device, which must be written to and not replaced."""
    if path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and stat.S_IFMT(os.stat(path).st_mode) in (
        stat.S_IFIFO,
        stat.S_IFCHR,
    )


class Envelope:
    """What every result file says of where and when it was measured."""

    def __init__(self, identity: NodeIdentity) -> None:
        self.identity = identity
        digits = os.urandom(16).hex()  # the uuid module of old Pythons loads ctypes and forks
        self.id = f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"
        self.time = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    def document(self) -> Dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "collector": __version__,
            "id": self.id,
            "machine": self.identity.machine,
            "node": self.identity.node,
            "time": self.time,
            "tags": self.identity.tags,
            "context": self.identity.context,
            "state": self.identity.state,
        }

    def pieces(self) -> Iterator[bytes]:
        """The file's bytes, a little at a time."""
        for piece in json.JSONEncoder(indent=1, allow_nan=False).iterencode(self.document()):
            yield piece.encode()
        yield b"\n"

    def write(self, path: str) -> None:
        """Write the file; `-` is standard output."""
        if path == "-":
            sys.stdout.buffer.writelines(self.pieces())
            sys.stdout.buffer.flush()
        else:
            with open(path, "ab") if is_stream(path) else whole_file(path) as file:
                file.writelines(self.pieces())


def _written(row: Measurement) -> Dict[str, Any]:
    fields = dict(row._asdict(), quantity=QUANTITIES.get(row.metric))
    fields["better"] = "lower" if row.metric in FABRIC_COUNTERS else None
    return {key: value for key, value in fields.items() if value is not None}


class SuiteResult(Envelope):
    """What a suite measured."""

    def __init__(self, identity: NodeIdentity, suite: str) -> None:
        super().__init__(identity)
        self.suite = suite
        self.runs: List[KernelRun] = []
        self.commands: List[Envelope] = []  # the site's, each also with an entry in `runs`
        self.interrupted = 0  # the number of the signal that stopped the suite

    @property
    def failed(self) -> bool:
        return any(run.status in ("failed", "timeout") for run in self.runs)

    def document(self) -> Dict[str, Any]:
        kernels = [
            dict(
                run._asdict(),
                resource=KERNELS[run.name].resource if run.name in KERNELS else None,
                **({} if run.name in KERNELS else {"command": True}),
                measurements=[_written(row) for row in run.measurements],
            )
            for run in self.runs
        ]
        commands = {"commands": [one.document() for one in self.commands]} if self.commands else {}
        return dict(super().document(), suite=self.suite, kernels=kernels, **commands)
