"""The words with which people head their columns. Names are lower case, with `_` between words."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In order of preference. Ours comes first.
FIELD_NAMES = {
    "machine": ("machine", "cluster", "system"),
    "node": ("node", "host", "hostname", "node_name", "nodename", "nodelist"),
    "time": ("time", "timestamp", "datetime", "date_time", "time_(utc)", "time_utc"),
    "date": ("date",),
    "benchmark": ("benchmark",),
    "metric": ("metric",),
    "unit": ("unit", "units"),
}
# These count only if the cells look the part.
MORE_NODE_NAMES = _set(
    "host_name node_list node_id nodeid nid hostlist fqdn compute_node knoten noeud"
)
MAY_NAME_NODES = _set("nodes hosts machine system server name id section src source client") | {""}
NODE_WORDS = _set("node host hostname server client worker vm instance box computer blade")
PAIRS = (
    *(("src", "dst"), ("src", "dest"), ("source", "destination"), ("source", "dest")),
    *(("source", "target"), ("from", "to"), ("client", "server"), ("sender", "receiver")),
    *(("local", "remote"), ("1", "2"), ("0", "1"), ("a", "b"), ("", "peer"), ("", "partner")),
    *(("", "remote"), ("", "dst"), ("", "target")),
)
BOTH_ENDS = r"^([\w.-]*[0-9][\w.]*?) ?(?:<?-+>|<?=>|[→↔⇄⇔]| to | - ) ?([\w.-]+)$"
PROGRAM_NAMES = _set(
    "test test_name testname bench benchmark_name benchmarks app application program"
)
METRIC_NAMES = PROGRAM_NAMES | _set("name metric_name measure variable quantity key parameter")
VALUE_NAMES = _set("value result results val measurement measured metric_value") | {""}
BENCHMARKS = _set(
    "stream hpl hpcg linpack dgemm sgemm ior fio mdtest osu imb nccl iperf iperf3 pingpong lammps "
    "gromacs namd vasp npb hpcc gups babelstream graph500"
)

# What was set, and so says what was measured.
SETTINGS = _set(
    "n m k p q nb np nt nx ny nz ppn size sizes length len dim dims dimension threads thread "
    "nthreads ranks nranks procs nprocs proc processes processors tasks ntasks nodes nnodes cores "
    "ncores cpus ncpus gpus ngpus workers clients jobs numjobs batch bs block blocks blocksize "
    "chunk stride depth iodepth qd window grid tile rows cols width height elements atoms "
    "particles points cells steps concurrency connections streams order degree level precision "
    "bytes num number factor omp mpi"
)
# The same, though they come in the units of results.
LIMITS = _set("timeout interval limit cap target requested budget threshold period tdp")
TIMES = _set(
    "t time times runtime walltime wallclock wall cputime elapsed duration latency lat rtt delay "
    "real user sys seconds overhead tiempo tempo temps zeit"
)
RATES = _set("bandwidth bw busbw algbw throughput rate speed copy scale add triad")
BARE_NUMBERS = _set("speedup efficiency slowdown")
STATISTICS = _set("mean avg average median min max minimum maximum best worst p50 p90 p95 p99")
MEASURED = TIMES | RATES | BARE_NUMBERS | STATISTICS | _set("score perf performance fom energy")
USAGE = _set("peak used usage rss maxrss hwm allocated free transferred sent received read written")
DEVIATIONS = _set("std stddev stdev sd sigma deviation ± +/- cv rsd")
OUTCOMES = _set("pass passed ok success completed fail failed failure error warn warning skipped")
SUMMARIES = _set(
    "mean avg average median min max minimum maximum total sum std stddev stdev geomean"
)

# What differs from run to run or node to node, and says nothing of what was measured.
CONTEXT_NAMES = {
    **dict.fromkeys(_set("jobid job_id job_number slurm_job_id slurm_jobid pbs_jobid"), "job"),
    **dict.fromkeys(_set("bios_version bios_ver bios_rev"), "bios"),
    **dict.fromkeys(_set("kernel_version kernel_release uname"), "kernel"),
    **dict.fromkeys(_set("gpu_id gpu_index gpu_idx device_id device_index"), "device"),
    **dict.fromkeys(_set("cpu_model cpu_name"), "cpu"),
    **dict.fromkeys(_set("gpu_model gpu_name"), "gpu"),
    "microcode_version": "microcode",
}
_COUNTER = r"(run|rep|repeat|repetition|replicate|trial|attempt|try|round|iter|iteration|sample)"
_INCIDENTAL = re.compile(
    rf"{_COUNTER}_?(id|no|nr|num|number|index|idx)?|no|nr|user(name)?|owner|sn"
    r"|reps|repeats|repetitions|runs|trials|account|project|queue|reservation|chassis|slot|rc|ok|seed|ip|mac|pid|revision|rev"
    r"|(.*_)?(status|state|verdict|outcome|pass|passed|fail|failed|success|valid|validation"
    r"|verified|verification|correct(ness)?|checksum|residual|exit_?code|return_?code|errors?|err"
    r"|serial(_?(number|no))?|uuid|guid|asset(_tag)?|commit(_id)?|sha1?|git_hash|firmware|fw"
    r"|notes?|comments?|remarks?|operator|tester|author|ticket|log(_?file)?|url|link|dir|workdir"
    r"|retr|retrans(mits|missions)?|sha_?256|md5"
    r"|ip_addr(ess)?|variance|stderr|sem|ci(95)?(_[a-z]+)?)"
    r"|(driver|firmware|fw|os|bmc|cuda|ofed|image)_?(version|ver|release)"
)
# A circumstance in one table, and in another the very thing that is compared.
_LABEL = r"(.*_)?(id|hash|file|filename|path)|job_?name|idx|index|row"
_EITHER = re.compile(
    rf"{_LABEL}|(.*_)?(version|ver)|image|section|branch|driver|os|kernel|compiler|mpi|cpu|device|core|socket"
)
_NODE = re.compile(
    r"(?i)(?:(?:[a-z0-9-]*(?:cn|node|nid|host|compute|\dn)|[nc])-?\d+"
    r"|(?!run|trial|test|case|rep|iter|exp)[a-z][a-z0-9-]*[a-z-]0\d+)(?:\.[a-z][a-z0-9.-]+)?"
)


def is_incidental(name: str) -> bool:
    return name in CONTEXT_NAMES or bool(_INCIDENTAL.fullmatch(name))


def says_failed(name: str, cell: str) -> bool:
    """Whether this cell of a column of context says that its run failed."""
    if re.fullmatch(r"valid|verified|correct|pass(ed)?|success|ok", name):
        return cell.lower().startswith(("0", "false", "no", "fail"))
    return bool(re.match(r"(?i)\W*(fail(ed|ure)?|invalid|incorrect|timeout|cancelled)\b", cell))


def is_price(heading: str) -> bool:
    return bool(re.search(r"[$€£]|(^|[\W_])(usd|eur|price)($|[\W_])", heading))


def is_either(name: str) -> bool:
    return bool(_EITHER.fullmatch(name))


def is_label(name: str) -> bool:
    """Whether a value of its own in each row would only tell the rows apart."""
    return bool(re.fullmatch(_LABEL, name))


def is_node_name(text: str) -> bool:
    """Whether a text can hardly be anything else: `cn7`, `r1n5`, `gpu-004`."""
    return len(text) < 100 and bool(_NODE.fullmatch(text))


def without_counter(name: str) -> str:
    """`time_run_2` is `time`: such columns repeat one measurement."""
    return re.sub(rf"(^|_){_COUNTER}_?\d+(?=_|$)", "", name).strip("_")
