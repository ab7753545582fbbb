"""Running the commands of a site's suite, each wrapped as `nodegauge-collect wrap` would."""

import contextlib
import io
import os
import re
import shutil
import string
import tempfile
import time
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from nodegauge_collect import hostlist
from nodegauge_collect.asking import ask
from nodegauge_collect.errors import Missing, Refused
from nodegauge_collect.launch import Launch, Launcher, RankLayout
from nodegauge_collect.node.activity import Watch
from nodegauge_collect.node.hardware import Hardware
from nodegauge_collect.node.identity import OF_THIS_NODE, NodeIdentity, without_given
from nodegauge_collect.node.sampling import Sampler
from nodegauge_collect.options import ALL
from nodegauge_collect.process import Ending, Stop, run_process
from nodegauge_collect.result import KernelRun
from nodegauge_collect.schedulers.interface import clean_environment
from nodegauge_collect.settings import RunSettings
from nodegauge_collect.suites.site_commands import SiteCommand
from nodegauge_collect.wrapping import (
    CHUNK_BYTES,
    RecordedOutput,
    Wrapped,
    WrappedCommand,
    without_our_own,
)

# A suite's outputs are held in memory together until it ends.
HEAD_BYTES = 2**21
LAST_WORDS = 300


class Allocation(NamedTuple):
    """Where the collector runs. `hosts` are the job's, ours first; none outside a job."""

    identity: NodeIdentity
    hardware: Hardware
    settings: RunSettings
    here: str
    hosts: Sequence[str]

    def is_here(self, host: str) -> bool:
        return host.split(".")[0] == self.here.split(".")[0]


class _Failed(Exception):
    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def teams(command: SiteCommand, hosts: Sequence[str]) -> List[Sequence[str]]:
    """Every node of the job runs a command of several nodes. The last team may borrow some."""
    if command.nodes == 1:
        return [hosts[:1]]
    if len(hosts) < command.fewest_nodes:
        raise Missing(
            f"it needs {command.fewest_nodes} nodes; "
            "run it in a larger job, or name them with --hosts"
        )
    size = len(hosts) if command.nodes == ALL else int(command.nodes)
    return [hosts[min(start, len(hosts) - size) :][:size] for start in range(0, len(hosts), size)]


@contextlib.contextmanager
def _with_environment(environ: Mapping[str, str]) -> Iterator[None]:
    """For looking up and asking the launcher that the set-up has loaded."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(environ)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


class _Run:
    """One command on one team of nodes, in a folder of its own."""

    def __init__(
        self, command: SiteCommand, team: Sequence[str], place: Allocation, stop: Stop, folder: str
    ) -> None:
        self.command, self.team, self.place, self.stop = command, team, place, stop
        self.folder = folder
        self.said: List[str] = []
        self.recording = RecordedOutput(io.BytesIO(), HEAD_BYTES)
        threads = command.threads or 1
        ranks = command.ranks_per_node or 1
        ranks = max(1, place.hardware.cores // threads) if ranks == ALL else int(ranks)
        self.layout = RankLayout(max(1, len(team)), ranks, threads)

    def _take(self, line: str) -> None:
        self.recording.add(line.encode("utf-8", "replace") + b"\n")
        if re.search(r"\w", line):
            self.said = [*self.said[-2:], line.strip()]

    def _start(self, argv: List[str], environ: Dict[str, str]) -> Ending:
        limit = self.command.time_limit
        return run_process(argv, environ, limit, self.stop, self._take, cwd=self.folder)

    def check(self, what: str, ending: Ending) -> None:
        if self.stop.signal:
            raise _Failed("interrupted", "the collector was told to stop")
        if ending.hung:
            limit = self.command.time_limit
            raise _Failed("timeout", f"{what} was ended at its time_limit of {limit:g} s")
        if ending.status:
            last = " ".join(self.said)[-LAST_WORDS:]
            raise _Failed("failed", f"{what} ended with status {ending.status}. {last}".strip())

    def _variables(self) -> Dict[str, str]:
        command, layout = self.command, self.layout
        told = dict(layout._asdict(), ranks=layout.ranks, gpus=command.gpus)
        told.update(suite_dir=command.folder, hosts=",".join(self.team) or self.place.here)
        environ = clean_environment()
        environ.update((f"NODEGAUGE_{key.upper()}", str(value)) for key, value in told.items())
        if command.threads or command.ranks_per_node:
            environ["OMP_NUM_THREADS"] = str(layout.threads)
        return environ

    def set_up(self) -> Dict[str, str]:
        """The environment that the set-up leaves. It may also change the folder."""
        environ = self._variables()
        if not self.command.setup:
            return environ
        saved = os.path.join(self.folder, ".environment")
        lines = [f"{{ {line}\n}} || exit" for line in self.command.setup]
        script = "\n".join([*lines, 'export PWD; exec /usr/bin/env -0 >"$0"'])
        self.check("its setup", self._start(["/bin/sh", "-c", script, saved], environ))
        if not os.path.exists(saved):
            raise _Failed("failed", "its setup ends the shell; leave out exit and exec")
        with open(saved, "rb") as file:
            pairs = (os.fsdecode(pair).partition("=") for pair in file.read().split(b"\0"))
        environ = {key: value for key, _, value in pairs if key}
        self.folder = environ["PWD"]
        self.recording, self.said = RecordedOutput(io.BytesIO(), HEAD_BYTES), []
        return environ

    def launch(self, environ: Dict[str, str]) -> Launch:
        if not self.command.ranks_per_node:
            return Launch([], environ, local=False)
        given = self.command.launcher or self.place.settings.launcher
        with _with_environment(environ):
            launcher = Launcher(given, self.team, self.place.here, environ)
            if len(self.team) < len(self.place.hosts) and not launcher.chooses_hosts:
                raise Missing("the job has more nodes than it takes, so its launcher needs {hosts}")
            version = ask(["mpirun", "--version"])
            mpi = "Open MPI" if "Open MPI" in version else "MPICH" if "HYDRA" in version else ""
            launch = launcher.launch(self.layout, None, mpi)
        if launch.local or launch.slurm_names:
            return launch
        # mpirun does not carry the environment to other nodes.
        changed = {k: v for k, v in environ.items() if os.environ.get(k) != v and k.isidentifier()}
        carried = [f"{key}={value}" for key, value in sorted(changed.items()) if key != "_"]
        return launch._replace(argv=[*launch.argv, "env", *carried])

    def words(self, environ: Dict[str, str]) -> List[str]:
        words = list(self.command.command)
        if self.command.expands:
            words = [string.Template(word).safe_substitute(environ) for word in words]
        path = os.path.join(self.folder, words[0]) if os.sep in words[0] else words[0]
        program = shutil.which(path, path=environ.get("PATH"))
        if not program:
            raise _Failed("failed", f"{words[0]} is no program here; give its path, or a setup")
        return [program, *words[1:]]

    def output_file(self) -> Optional[str]:
        path = self.command.output and os.path.join(self.folder, self.command.output)
        if path and os.path.exists(path):
            raise _Failed("failed", f"{path} holds an earlier run's output; remove it in setup")
        return path

    def execute(self, launch: Launch, words: List[str], output: Optional[str]) -> Ending:
        ending = self._start([*launch.argv, *words], launch.environment)
        if output and os.path.isfile(output):
            with open(output, "rb") as file:
                for chunk in iter(lambda: file.read(CHUNK_BYTES), b""):
                    self.recording.add(chunk)
        elif output and not ending.status:
            raise _Failed("failed", f"it did not write {self.command.output}")
        return ending

    def identity(self) -> NodeIdentity:
        command, layout, place = self.command, self.layout, self.place
        tags = {"nodes": layout.nodes, "gpus_per_node": command.gpus, "threads": command.threads}
        if command.ranks_per_node:
            tags.update(ranks=layout.ranks, threads=layout.threads)
        known = {key: str(value) for key, value in tags.items() if value}
        identity = place.identity._replace(tags={**known, **command.tags, **place.identity.tags})
        identity = without_our_own(identity, layout.nodes == 1, place.settings.tags)
        if layout.nodes == 1:
            return identity
        names = (place.identity.node if place.is_here(host) else host for host in self.team)
        context = {k: v for k, v in identity.context.items() if k not in OF_THIS_NODE}
        return identity._replace(node=hostlist.compress(names), context=context)


def _measured(run: _Run, sampler: Sampler, watch: Watch, wrapped: List[Wrapped]) -> None:
    command, place = run.command, run.place
    is_among = not run.team or any(map(place.is_here, run.team))
    gpus = int(place.identity.state.get("gpus") or 0)
    if is_among and gpus < command.gpus:
        raise Missing(f"it needs {command.gpus} GPUs on a node, and this one has {gpus}")
    environ = run.set_up()
    launch, words, output = run.launch(environ), run.words(environ), run.output_file()
    identity = run.identity()
    result = Wrapped(identity, WrappedCommand(words, command.name, command.format), run.recording)
    busy = is_among and not launch.local and watch.sees_other_work()
    if launch.local:
        watch.start()
    with sampler.sampling(gpus=True) as readings:
        start = time.monotonic()
        ending = run.execute(launch, words, output)
        seconds = round(time.monotonic() - start, 6)
    busy = watch.saw_other_work() if launch.local else busy
    if busy and watch.processes():
        readings["processes"] = watch.processes()
    identity.context.update(without_given({"busy": "true"} if busy else {}, place.settings.tags))
    result.command = result.command._replace(
        exit_status=ending.status if ending.status >= 0 else 128 - ending.status,
        seconds=seconds,
        readings=without_given(readings, place.settings.tags) if run.layout.nodes == 1 else {},
    )
    # A program may answer the signal that ends it with status 0.
    if not (ending.hung or run.stop.signal) or ending.status:
        wrapped.append(result)
    run.check("it", ending)


def run_command(
    command: SiteCommand, place: Allocation, stop: Stop, sampler: Sampler, watch: Watch
) -> Tuple[List[KernelRun], List[Wrapped]]:
    """How each team fared, and what it printed."""
    runs: List[KernelRun] = []
    wrapped: List[Wrapped] = []
    try:
        every = teams(command, place.hosts)
    except Missing as error:
        return [KernelRun(command.name, "", "skipped", str(error), 0.0, [])], []
    if command.nodes == 1:  # it is this node's, as a kernel is, whatever --hosts names
        every = [list(filter(place.is_here, every[0]))]
    parent = os.path.abspath(place.settings.scratch or ".")
    for team in every:
        if stop.signal:
            break
        status, reason, start, folder = "ok", None, time.monotonic(), ""
        try:
            folder = tempfile.mkdtemp(prefix=f"nodegauge-{command.name}-", dir=parent)
            _measured(_Run(command, team, place, stop, folder), sampler, watch, wrapped)
        except _Failed as failure:
            status, reason = failure.status, str(failure)
        except Missing as error:
            status, reason = "skipped", str(error)
        except (OSError, Refused) as error:
            status, reason = "failed", str(error) + "; give --scratch" * (not folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        label = f"on {hostlist.compress(team)}" if len(team) > 1 else ""
        seconds = round(time.monotonic() - start, 3)
        runs.append(KernelRun(command.name, label, status, reason, seconds, []))
    return runs, wrapped
