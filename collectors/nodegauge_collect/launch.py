"""Starting MPI ranks: through srun, mpirun, or a launcher that the user gives."""

import os
import re
import shlex
import shutil
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from nodegauge_collect import hostlist
from nodegauge_collect.asking import ask
from nodegauge_collect.errors import Missing, Refused
from nodegauge_collect.textfile import read_text

_PLACEHOLDER = re.compile(r"\{(ranks|nodes|ranks_per_node|threads|hosts)\}")
_SETS_RANKS = re.compile(
    r"-[nN][0-9]*$|--?(np|n|H|hosts?|hostfile|machinefile|f|ppn|ntasks.*|nodes)(=|$)"
)
_SCHEDULERS = ("SLURM_", "PBS_", "LSB_", "PMI_", "PMIX_")
# A step that inherits one of these has only so many CPUs. `--whole` alone does not undo that.
STEP_LIMITS = (
    "SLURM_CPUS_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_CPUS_PER_GPU",
)


class RankLayout(NamedTuple):
    nodes: int
    ranks_per_node: int
    threads: int

    @property
    def ranks(self) -> int:
        return self.nodes * self.ranks_per_node


class Launch(NamedTuple):
    argv: List[str]  # up to the program
    environment: Dict[str, str]
    local: bool  # the ranks are our own descendants
    slurm_names: bool = False  # each rank gets its node's name from slurmd


def job_hosts(environ: Mapping[str, str]) -> List[str]:
    """The nodes of the job that we run in, where they are ours to start ranks on."""
    in_step = environ.get("SLURM_STEP_NUM_TASKS", "1") != "1"
    if in_step or "SLURM_SCRIPT_CONTEXT" in environ:
        return []  # one of many collectors, or a prolog or an epilog: each minds its own node
    if "SLURM_JOB_ID" in environ:
        return hostlist.expand(environ.get("SLURM_JOB_NODELIST", ""))
    if os.path.isfile(environ.get("PBS_NODEFILE", "")):
        return list(dict.fromkeys(read_text(environ["PBS_NODEFILE"], "node file").split()))
    return list(dict.fromkeys(environ.get("LSB_MCPU_HOSTS", "").split()[::2]))


def _short(host: str) -> str:
    return host.split(".")[0]


def _mpirun_of(mpicc: Optional[str]) -> Optional[str]:
    """The launcher of the MPI that built the kernels: `mpicc.mpich` has `mpirun.mpich`."""
    folder, name = os.path.split(mpicc or "")
    suffix = name[len("mpicc") :] if name.startswith("mpicc") else ""
    beside = [] if shutil.which(name) == mpicc else [folder]
    for place in [*beside, "", folder]:
        for launcher in ("mpirun", "mpiexec"):
            found = shutil.which(os.path.join(place, launcher + suffix))
            if found:
                return found
    return None


class Launcher:
    def __init__(
        self, given: Optional[str], hosts: Sequence[str], node: str, environ: Mapping[str, str]
    ) -> None:
        try:
            self._given = shlex.split(given or "")
        except ValueError as error:
            raise Refused(f"cannot split --launcher into words: {error}") from None
        if self._given and not shutil.which(self._given[0]):
            raise Refused(f"the launcher {self._given[0]} is not on PATH")
        self._environ = environ
        self._node = _short(node)
        ours = job_hosts(environ)
        self._in_job = bool(ours) and {*map(_short, hosts)} <= {*map(_short, ours)}
        self._in_slurm = self._in_job and "SLURM_JOB_ID" in environ
        # Our own node comes first, so that what runs on one node runs on this one.
        self.hosts = sorted(hosts or ours, key=lambda host: _short(host) != self._node)
        if any(host.startswith("-") for host in self.hosts):
            raise Refused("a host's name cannot begin with a dash")
        self._is_template = any(_PLACEHOLDER.search(word) for word in self._given)
        name = os.path.basename(self._given[0]) if self._given else ""
        self._is_srun = name == "srun"
        known = self._is_srun or name.startswith(("mpirun", "mpiexec"))
        # A complete command, such as `mpirun -np 4 -H a,b,c,d`, is used as it stands.
        self.fixed = (
            bool(self._given)
            and not self._is_template
            and (not known or any(_SETS_RANKS.match(word) for word in self._given[1:]))
        )
        self.chooses_hosts = not self.fixed and (not self._is_template or "{hosts}" in str(given))
        self._answers: Dict[str, str] = {}

    def _ask(self, program: str, flag: str) -> str:
        if program not in self._answers:
            self._answers[program] = ask([program, flag])
        return self._answers[program]

    def launch(self, layout: RankLayout, mpicc: Optional[str], mpi: str) -> Launch:
        """How to start this layout, for kernels that `mpicc` built against the library `mpi`."""
        # Epilogs and health checks run as root, which Open MPI refuses unless told twice.
        environment = dict(
            self._environ, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1"
        )
        hosts = self.hosts[: layout.nodes]
        if self.fixed or self._is_template:
            values = dict(
                layout._asdict(), ranks=layout.ranks, hosts=",".join(hosts or [self._node])
            )
            argv = [_PLACEHOLDER.sub(lambda m: str(values[m[1]]), word) for word in self._given]
            return Launch(argv, environment, local=False, slurm_names=self._is_srun)

        here = not hosts or [_short(host) for host in hosts] == [self._node]
        mpirun = self._given[0] if self._given else _mpirun_of(mpicc)
        if self._is_srun or (self._in_slurm and not self._given and not (here and mpirun)):
            environment = {k: v for k, v in environment.items() if k not in STEP_LIMITS}
            return Launch(self._srun(layout, hosts, mpi), environment, False, slurm_names=True)
        if not mpirun:
            raise Missing("no mpirun is on PATH; load an MPI, or give --launcher")
        if here or not self._in_job:
            # Left to see the job, mpirun would go through the scheduler, which an epilog cannot,
            # and which reaches no node outside the job.
            environment = {k: v for k, v in environment.items() if not k.startswith(_SCHEDULERS)}
        argv = (self._given or [mpirun]) + self._mpirun_flags(mpirun, layout, [] if here else hosts)
        return Launch(argv, environment, local=here and not self._given)

    def at_clock(self, layout: RankLayout, mpi: str, flag: str) -> Launch:
        """A step on this node that Slurm runs at another clock."""
        if not self._in_slurm or (self._given and not self._is_srun) or self.fixed:
            raise Missing("setting the clock needs root, or a Slurm job for srun --cpu-freq")
        # Slurm sets the clock of the CPUs that a task is bound to.
        unbound = self._srun(layout, self.hosts[:1], mpi)
        argv = ["--cpu-bind=cores" if word == "--cpu-bind=none" else word for word in unbound]
        return Launch([*argv, flag], dict(self._environ), local=False, slurm_names=True)

    def _srun(self, layout: RankLayout, hosts: List[str], mpi: str) -> List[str]:
        argv = list(self._given) or ["srun"]
        chosen = "SLURM_MPI_TYPE" in self._environ or any(w.startswith("--mpi") for w in argv)
        plugin = {"Open MPI": "pmix", "MPICH": "pmi2"}.get(mpi)
        if not chosen and plugin and plugin in self._ask(argv[0], "--mpi=list"):
            argv.append(f"--mpi={plugin}")
        if "SLURM_STEP_ID" in self._environ:
            argv.append("--overlap")
        return [
            *argv,
            f"--nodes={layout.nodes}",
            f"--ntasks={layout.ranks}",
            f"--ntasks-per-node={layout.ranks_per_node}",
            *([f"--nodelist={hostlist.compress(hosts)}"] if hosts else []),
            "--whole",  # ranks pick from the whole node
            "--overcommit",  # the plan fits the cpuset, but Slurm may count one task per node
            "--cpu-bind=none",
            "--kill-on-bad-exit",
        ]

    def _mpirun_flags(self, mpirun: str, layout: RankLayout, hosts: List[str]) -> List[str]:
        """Ranks start unbound and pin themselves, the same way under every launcher."""
        flags = ["-n", str(layout.ranks)]
        if re.search("Open MPI|OpenRTE", self._ask(mpirun, "--version")):
            slots = [f"{host}:{layout.ranks_per_node}" for host in hosts or ["localhost"]]
            return [*flags, "--host", ",".join(slots), "--bind-to", "none"]
        if hosts:
            flags += ["-hosts", ",".join(hosts), "-ppn", str(layout.ranks_per_node)]
        return flags
