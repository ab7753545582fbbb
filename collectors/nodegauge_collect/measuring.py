"""Running a suite on this node."""

import contextlib
import os
import shutil
import tempfile
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from nodegauge_collect import clock_setting, hostlist
from nodegauge_collect.build import BuildError, Builds, Executable
from nodegauge_collect.catalog import FABRIC_COUNTED, UNSAMPLED
from nodegauge_collect.errors import Missing, Refused
from nodegauge_collect.launch import Launch, Launcher, RankLayout
from nodegauge_collect.node import activity, limits
from nodegauge_collect.node.fabric_counters import FabricCounters
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.identity import (
    OF_THIS_NODE,
    current_clock,
    identify,
    short_host_name,
    with_state,
    without_given,
)
from nodegauge_collect.node.memory import free_on
from nodegauge_collect.node.parts import NodePart
from nodegauge_collect.node.sampling import Sampler
from nodegauge_collect.node.slurmd import take_the_jobs_share
from nodegauge_collect.node.state import Devices, read_state
from nodegauge_collect.node.sysfs import Root
from nodegauge_collect.options import AUTO
from nodegauge_collect.plan import Reach, Step, plan
from nodegauge_collect.process import Stop, catching_stop, run_process
from nodegauge_collect.result import KernelRun, Measurement, SuiteResult
from nodegauge_collect.settings import RunSettings
from nodegauge_collect.site_runs import Allocation, run_command
from nodegauge_collect.suites import Suite
from nodegauge_collect.switches import find_switches
from nodegauge_collect.terminal import show_progress
from nodegauge_collect.transcript import Transcript

# The rest is for page tables, MPI's buffers, and whatever else the job has.
MEMORY_SHARE = 0.8
# The kernels place their own threads; these would shrink the team or the cpuset that they see.
_PLACING = ("OMP_PROC_BIND", "OMP_PLACES", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OMP_DYNAMIC")
_PLACING_BY_VENDOR = ("GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET")


class _Shared(NamedTuple):
    """What the kernels of one suite share."""

    builds: Builds
    stop: Stop
    sampler: Sampler
    watch: activity.Watch


def _listed(numbers: List[int]) -> str:
    return ",".join(map(str, numbers))


class Bench:
    """This node and its job, ready to run kernels."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        take_the_jobs_share(Root(settings.root), os.environ)
        self.hardware = read_hardware(Root(settings.root))
        self._switches = find_switches(settings.topology, os.environ)
        self.identity = identify(
            self.hardware,
            os.environ,
            settings.machine,
            settings.node,
            settings.tags,
            self._switches,
        )
        self._environ = {
            key: value
            for key, value in os.environ.items()
            if key not in _PLACING + _PLACING_BY_VENDOR
        }
        self._own_names = {os.environ.get("SLURMD_NODENAME"), short_host_name()}
        here = self._here = os.environ.get("SLURMD_NODENAME") or short_host_name()
        self._launcher = Launcher(settings.launcher, settings.hosts, here, self._environ)
        if settings.scratch and not os.path.isdir(settings.scratch):
            raise Refused(f"--scratch {settings.scratch} is no folder")

    @property
    def hosts(self) -> List[str]:
        return self._launcher.hosts

    def plan(self, suite: Suite) -> List[Step]:
        reach = Reach(max(1, len(self._launcher.hosts)), self._launcher.fixed)
        return plan(suite, self.hardware, reach)

    def survey(self) -> Sampler:
        """Add the node's state to `identity`. It asks the GPUs, so it is done only on demand."""
        devices = Devices(self.hardware)
        found = read_state(self.hardware, devices)
        self.identity = with_state(self.identity, found, self._settings.tags)
        return Sampler(self.hardware, devices)

    def measure(self, suite: Suite) -> SuiteResult:
        steps = self.plan(suite)
        builds = Builds(self._settings.build_dir)
        with catching_stop() as stop:
            shared = _Shared(builds, stop, self.survey(), activity.Watch(self.hardware.root))
            result = SuiteResult(self.identity, suite.name)
            for number, step in enumerate(steps):
                if stop.signal:
                    break
                left = sum(later.seconds for later in steps[number:])
                progress = f"[{number + 1}/{len(steps)}, {left:.0f} s left] {step.kernel.name}"
                result.runs.append(self._run(step, shared, f"{progress} {step.label}"))
            place = Allocation(self.identity, self.hardware, self._settings, self._here, self.hosts)
            for command in suite.commands if not stop.signal else ():
                show_progress(command.name)
                runs, wrapped = run_command(command, place, stop, shared.sampler, shared.watch)
                result.runs += runs
                result.commands += wrapped
            result.interrupted = stop.signal
        show_progress("")
        return result

    def _run(self, step: Step, shared: _Shared, progress: str) -> KernelRun:
        def without_result(status: str, reason: object) -> KernelRun:
            return KernelRun(step.kernel.name, step.label, status, str(reason), 0.0, [])

        if step.missing:
            return without_result("skipped", step.missing)
        program = None
        try:
            program = shared.builds.program(step.kernel.program)
            show_progress(progress)
            with self._scratch(step) as folder, self._clock(step):
                return self._start(step, program, folder, shared)
        except (Missing, BuildError, OSError) as error:
            if shared.stop.signal:
                return without_result("interrupted", "the collector was told to stop")
            if program and isinstance(error, Missing):
                return without_result("skipped", error)
            # MPI, HDF5 and offload are optional. With no C compiler nothing can be measured.
            if step.kernel.program == "node" and isinstance(error, Missing):
                hint = "or run `nodegauge-collect build` on a node that shares this --build-dir"
                return without_result("failed", f"{error}, {hint}")
            return without_result("failed" if _is_fault(step, error) else "skipped", error)

    @contextlib.contextmanager
    def _scratch(self, step: Step) -> Iterator[Optional[str]]:
        """A folder that goes whatever becomes of the kernel."""
        if "file_size" not in step.options:
            yield None
            return
        parent = os.path.abspath(self._settings.scratch or ".")
        try:
            folder = tempfile.mkdtemp(prefix="nodegauge-io-", dir=parent)
        except OSError as error:
            raise OSError(f"cannot write in {parent}: {error.strerror}; give --scratch") from None
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextlib.contextmanager
    def _clock(self, step: Step) -> Iterator[None]:
        """Holds the step's clock, if it names one and that is not left to Slurm."""
        root = self.hardware.root
        if step.hertz and clock_setting.may_write(root, self.hardware.cpufreq):
            with clock_setting.holding(root, self.hardware.cpufreq, step.hertz):
                yield
        else:
            yield

    def _part(self, step: Step) -> Optional[NodePart]:
        number = step.options.get("numa_part", (AUTO,))[0]
        return None if number == AUTO else self.hardware.parts[int(number)]

    def _facts(self, step: Step) -> Dict[str, object]:
        """What the kernel needs to know of the node, beside its options."""
        root, processors, memory = self.hardware[:3]
        kind, node = (step.options.get(key, (AUTO,))[0] for key in ("memory", "numa_node"))
        part = self._part(step)
        node = step.options["numa_part"][0] if part and node == AUTO else node
        share = part.share if part else 1
        bound = {"hbm": memory.hbm_nodes, "ddr": memory.ddr_nodes}.get(str(kind), [])
        bound = bound if node == AUTO else [int(node)]
        rooms = [limits.memory_left(root), (free_on(root, bound) or None) if bound else None]
        room = min((room for room in rooms if room is not None), default=None)
        facts: Dict[str, object] = {
            "root": os.path.abspath(root.folder),
            "caches": _listed(processors.caches),
            "last_cache_total": int(share * processors.last_cache_total),
            "side_cache": int(share * memory.cache_size),
            "side_caches": memory.caches,
            "ddr_nodes": _listed(memory.ddr_nodes),
            "hbm_nodes": _listed(memory.hbm_nodes),
            "bind_nodes": _listed(bound),
            "memory_limit": "" if room is None else int(room * MEMORY_SHARE),
            "blas": self._settings.blas or "",
        }
        if step.kernel.fewest_nodes > 1:
            ours = {host.split(".")[0] for host in self._launcher.hosts}
            for host, switch in self._switches.items():
                if host in ours or not ours:
                    facts[f"switch.{switch}"] = f"{facts.get(f'switch.{switch}', ',')}{host},"
        return facts

    def _command(
        self, step: Step, program: Executable, folder: Optional[str]
    ) -> Tuple[List[str], Launch]:
        arguments = self._facts(step)
        arguments.update(
            {k: ",".join(map(str, v)) for k, v in step.options.items() if v != (AUTO,)}
        )
        arguments["folder"] = folder or ""
        launch = Launch([], self._environ, local=True)
        if step.hertz and not clock_setting.may_write(self.hardware.root, self.hardware.cpufreq):
            flag = clock_setting.slurm_flag(self.hardware.cpufreq, step.hertz)
            launch = self._launcher.at_clock(step.layout or RankLayout(1, 1, 1), program.mpi, flag)
        elif step.layout:
            launch = self._launcher.launch(step.layout, program.compiler, program.mpi)
        if step.layout:
            arguments["ranks"] = "" if self._launcher.fixed else step.layout.ranks
            arguments["slurm_names"] = int(launch.slurm_names)
        argv = [*launch.argv, program.path, step.kernel.name]
        argv += [f"{key}={value}" for key, value in arguments.items() if value != ""]
        return argv, launch

    def _start(
        self, step: Step, program: Executable, folder: Optional[str], shared: _Shared
    ) -> KernelRun:
        _, stop, sampler, watch = shared
        kernel, part, transcript = step.kernel, self._part(step), Transcript()
        argv, launch = self._command(step, program, folder)
        busy = not launch.local and watch.sees_other_work()
        if launch.local:
            watch.start(with_system_time=kernel.resource != "storage")
        counters = FabricCounters(self.hardware.root) if kernel.name in FABRIC_COUNTED else None
        with sampler.sampling(kernel.name not in UNSAMPLED, kernel.resource == "gpu") as readings:
            start = time.monotonic()
            cpus = part.cpus if part else frozenset()
            ending = run_process(
                argv, launch.environment, step.timeout, stop, transcript.take_line, cpus
            )
            seconds = round(time.monotonic() - start, 3)
        waits = counters.rates(self.identity.node) if counters else []
        if launch.local:
            busy = watch.saw_other_work()
        elif step.layout and self._own_names.isdisjoint(transcript.hosts):
            busy, readings, waits = False, {}, []
        if busy and watch.processes():
            readings["processes"] = watch.processes()
        status, reason = transcript.verdict(ending, step.timeout, bool(stop.signal))
        # A kernel that computed wrongly once cannot vouch for what it measured before.
        rows = [] if status == "failed" else transcript.measurements
        rows = rows and rows + waits
        where = hostlist.compress(self._named(host) for host in transcript.hosts)
        observed = {"busy": "true"} if busy else {}
        if folder and not step.hertz and "cpu_frequency" not in self.identity.context:
            observed["cpu_frequency"] = current_clock(self.hardware.root)
        if part:
            observed.update(part.context)
            rows = [row._replace(tags=dict(row.tags, scope="numa")) for row in rows]
        if step.narrows:
            rows = [row._replace(tags=dict(row.tags, purpose="narrowing")) for row in rows]
        measurements = [self._placed(row, where, observed) for row in rows]
        readings = without_given(readings, self._settings.tags)
        return KernelRun(kernel.name, step.label, status, reason, seconds, measurements, readings)

    def is_us(self, host: str) -> bool:
        return host == self.identity.node or host.split(".")[0] in self._own_names

    def _named(self, host: str) -> str:
        return self.identity.node if host in self._own_names else host

    def _placed(self, row: Measurement, where: str, observed: Dict[str, str]) -> Measurement:
        """A kernel's row with its nodes and switches, and without what the user overrode."""
        node = self._named(row.node) if row.node else where or self.identity.node
        context = {**row.context, **observed}
        if node != self.identity.node:
            context.update((key, "") for key in OF_THIS_NODE if key in self.identity.context)
        if "peer" in context:
            for key, host in (("switch", row.node), ("peer_switch", context["peer"])):
                if host in self._switches:
                    context[key] = self._switches[host]
            context["peer"] = self._named(context["peer"])
        return row._replace(
            node=None if node == self.identity.node else node,
            tags=without_given(row.tags, self._settings.tags),
            context=without_given(context, self._settings.tags),
        )


def _is_fault(step: Step, error: Exception) -> bool:
    """An optional part that does not build is as good as missing."""
    return isinstance(error, OSError) or step.kernel.program == "node"


def measure(suite: Suite, settings: RunSettings) -> SuiteResult:
    return Bench(settings).measure(suite)
