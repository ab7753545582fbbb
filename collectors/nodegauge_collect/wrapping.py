"""Running somebody's program as it is, while its output and its time are recorded."""

import codecs
import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from typing import IO, Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from nodegauge_collect import hostlist
from nodegauge_collect.launch import job_hosts
from nodegauge_collect.node.identity import INVENTORY_KEYS, NodeIdentity, without_given
from nodegauge_collect.node.sampling import Sampler
from nodegauge_collect.node.state import STATE_KEYS
from nodegauge_collect.result import Envelope

# Programs print their settings first and their results last, so of a flood we keep both ends.
HEAD_BYTES = 15 * 2**20
TAIL_BYTES = 2**18
CHUNK_BYTES = 2**15
POLL_SECONDS = 0.02
LAUNCHERS = re.compile(r"(srun|mpirun|mpiexec|aprun|jsrun)(\..*)?")
PREFIXES = ("env", "numactl", "taskset", "nice", "time", "stdbuf")
FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


class RecordedOutput:
    """Output on disk, so that its size does not count against the job's memory."""

    def __init__(self, head: IO[bytes], head_bytes: int = HEAD_BYTES) -> None:
        self._head_bytes = head_bytes
        self._head = head
        self._tail = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        if self._head.tell() < self._head_bytes:
            self._head.write(data)
            return
        self._tail += data
        excess = len(self._tail) - TAIL_BYTES
        if excess > 0:
            excess = self._tail.find(b"\n", excess) + 1 or excess
            del self._tail[:excess]
            self._dropped += excess

    def text(self) -> Iterator[str]:
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._head.seek(0)
        for chunk in iter(lambda: self._head.read(CHUNK_BYTES), b""):
            yield decode(chunk)
        if self._dropped:
            yield f"\n[nodegauge-collect left out {self._dropped} bytes here]\n"
        for start in range(0, len(self._tail), CHUNK_BYTES):
            yield decode(self._tail[start : start + CHUNK_BYTES])
        yield decode(b"", True)


class WrappedCommand(NamedTuple):
    argv: Sequence[str]
    benchmark: str
    format: Optional[str]
    exit_status: int = 0
    seconds: float = 0.0
    readings: Mapping[str, str] = {}


class Wrapped(Envelope):
    """The result file of one command."""

    def __init__(
        self, identity: NodeIdentity, command: WrappedCommand, recording: RecordedOutput
    ) -> None:
        super().__init__(identity)
        self.command = command
        self.recording = recording

    def _with_output(self, output: str) -> Dict[str, Any]:
        return dict(super().document(), command=dict(self.command._asdict(), output=output))

    def document(self) -> Dict[str, Any]:
        return self._with_output("".join(self.recording.text()))

    def pieces(self) -> Iterator[bytes]:
        document = self._with_output(self.id)
        before, _, after = json.dumps(document, indent=1).rpartition(self.id)
        yield before.encode()
        for text in self.recording.text():
            yield json.dumps(text)[1:-1].encode()
        yield after.encode() + b"\n"


def _is_launcher(word: str) -> bool:
    return bool(LAUNCHERS.fullmatch(os.path.basename(word)))


def program_name(argv: Sequence[str]) -> str:
    """The program itself, behind any launcher and its options."""
    programs = [
        os.path.basename(word)
        for word in argv
        if shutil.which(word) and not _is_launcher(word) and os.path.basename(word) not in PREFIXES
    ]
    return programs[0] if programs else os.path.basename(argv[0])


def _flag(words: Sequence[str], names: str) -> Optional[str]:
    match = re.search(rf"(?:^| )(?:{names})[ =]?([0-9]+)(?: |$)", " ".join(words))
    return match[1] if match else None


def with_layout(
    identity: NodeIdentity, argv: Sequence[str], environ: Mapping[str, str]
) -> NodeIdentity:
    """Add the ranks, threads and nodes that the command line and the job make certain."""
    tags: Dict[str, Optional[str]] = {"threads": environ.get("OMP_NUM_THREADS", "").split(",")[0]}
    if _is_launcher(argv[0]):
        own = argv[1 : [os.path.basename(word) for word in argv].index(program_name(argv))]
        ranks, nodes = _flag(own, "-n|--?np|--ntasks"), _flag(own, "-N|--nodes")
        tags["ranks"] = ranks or (None if nodes else environ.get("SLURM_NTASKS"))
        hosts = job_hosts(environ)
        whole_job = len(argv) == 2 or tags["ranks"] == environ.get("SLURM_NTASKS", "")
        if hosts and (nodes == str(len(hosts)) or (whole_job and not nodes)):
            tags["nodes"] = str(len(hosts))
            identity = identity._replace(node=hostlist.compress(hosts))
    known = {key: value for key, value in tags.items() if value and value.isdigit()}
    return identity._replace(tags={**known, **identity.tags})


def without_our_own(identity: NodeIdentity, is_here: bool, keys: Mapping[str, str]) -> NodeIdentity:
    """Drop what was found of us and need not hold for the command, unless the user gave it.

    Its cpuset may be another than ours, and one node's state is not that of a job of many.
    """
    ours = ["usable_cores"] if is_here else [*STATE_KEYS, *INVENTORY_KEYS]
    given = {key: value for key, value in keys.items() if key not in identity.tags}
    dropped = without_given(dict.fromkeys(ours, ""), given)
    return identity._replace(
        context={key: value for key, value in identity.context.items() if key not in dropped},
        state={key: value for key, value in identity.state.items() if key not in dropped},
    )


@contextlib.contextmanager
def _passing_signals(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    """The terminal sends its interrupt to the program as well; a scheduler may tell only us."""
    before: Dict[int, Any] = {signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN)}
    for number in FORWARDED:
        before[number] = signal.signal(number, lambda caught, _: child.send_signal(caught))
    try:
        yield
    finally:
        for caught, handler in before.items():
            signal.signal(caught, handler)


def _pass_on(data: bytes, stream: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # a reader that has left must not end the program
        while data:
            data = data[os.write(stream.fileno(), data) :]


def _relay(child: "subprocess.Popen[bytes]", recording: RecordedOutput) -> None:
    """Pass both streams on at once, and record them by whole lines so that they do not mingle."""
    pipes: List[Any] = [child.stdout, child.stderr]
    ours = {pipes[0]: sys.stdout.buffer, pipes[1]: sys.stderr.buffer}
    unfinished = dict.fromkeys(pipes, b"")
    # A daemon that the program leaves behind may hold the pipes open for ever.
    last_call = float("inf")
    while pipes and time.monotonic() < last_call:
        ended = child.poll() is not None
        ready = select.select(pipes, [], [], 0 if ended else POLL_SECONDS)[0]
        if ended:
            last_call = min(last_call, time.monotonic() + 1) if ready else 0
        for pipe in ready:
            data = os.read(pipe.fileno(), CHUNK_BYTES)
            _pass_on(data, ours[pipe])
            held = unfinished[pipe] + data
            cut = len(held) if len(held) > 2 * CHUNK_BYTES else held.rfind(b"\n") + 1
            recording.add(held[:cut])
            unfinished[pipe] = held[cut:]
            if not data:
                pipes.remove(pipe)
    recording.add(b"\n".join(filter(None, unfinished.values())))


@contextlib.contextmanager
def run_wrapped(
    identity: NodeIdentity, command: WrappedCommand, sampler: Sampler
) -> Iterator[Wrapped]:
    """Run the command. The result can be written for as long as the block lasts."""
    with tempfile.TemporaryFile() as head:
        result = Wrapped(identity, command, RecordedOutput(head))
        with sampler.sampling(gpus=True) as readings:
            start = time.monotonic()
            # Launchers hand descriptors down to their ranks, so none is closed.
            child = subprocess.Popen(
                command.argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, close_fds=False
            )
            with child, _passing_signals(child):
                _relay(child, result.recording)
                status = child.wait()
            seconds = round(time.monotonic() - start, 6)
        result.command = command._replace(
            exit_status=status if status >= 0 else 128 - status,
            seconds=seconds,
            readings={**command.readings, **readings},
        )
        yield result
