"""What a series exercises, what it is, and which way is better.

Kernels, parsers, recipes and tables declare these. `guessed` serves what nobody declared, and is
the only code that reads a meaning into a benchmark's or a metric's name.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.tags import size_in_bytes
from nodegauge.model.units import Better, direction

Resource = Literal["processor", "memory", "gpu", "network", "storage", "application"]
Quantity = Literal["speed", "tail", "jitter", "sensor", "check"]

CHOICES: dict[str, tuple[str, ...]] = {
    "better": get_args(Better),
    "resource": get_args(Resource),
    "quantity": get_args(Quantity),
}
# The metric of the quantity `check`: 1 for a run that failed its own validation. It is no result.
FAILED_CHECK = "failed_check"
# A sensor's unit, and the name of a table's column that holds the same.
SENSORS = {"degC": "temperature", "W": "power", "Hz": "frequency"}
# No processor cache is larger, so a smaller working set never reaches memory.
LARGEST_CACHE = 32 * 2**20


@dataclass(frozen=True, slots=True)
class Traits:
    better: Better
    resource: Resource
    quantity: Quantity


@dataclass(frozen=True, slots=True)
class Correction:
    """What an administrator says of a benchmark's series, or one metric's. It outranks files."""

    machine: str
    benchmark: str
    metric: str | None
    better: Better | None
    resource: Resource | None
    quantity: Quantity | None


def spelled(trait: str, text: str) -> str:
    """A trait's value as it was written in a file."""
    word, choices = text.strip().lower(), CHOICES[trait]
    if word not in choices:
        what = "direction" if trait == "better" else trait
        listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
        raise Refused(f"{quoted(text)} is no {what}; write {listed}")
    return word


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_MORE_IS_WORSE = _set(
    "latency latencies time times runtime walltime cputime elapsed duration overhead spread noise "
    "jitter conflict conflicts slowdown impact error errors variability loaded wait waiting worst"
)
_MORE_IS_BETTER = _set(
    "bandwidth bw busbw algbw rate speed speedup perf performance flop flops mflops gflops tflops "
    "pflops efficiency share score fom throughput iops"
)
_STORAGE = _set("io io500 ior fio dd iozone mdtest hdf5 fs filesystem lustre gpfs disk storage")
_GPU = _set("gpu cuda cublas rocm hip offload nvbandwidth nvlink h2d d2h d2d")
_NETWORK = _set(
    "canary congestion ping pingpong gpcnet collective collectives allreduce alltoall barrier "
    "bcast ring osu imb rma network unidirectional bidirectional infiniband nccl netpipe iperf3"
)
# In a metric's name these mean less: `mpi_time` is a part of an application's run.
_NETWORK_BENCHMARKS = _NETWORK | _set("mpi net probe pair pairs ib iperf perftest message hash")
_PROCESSOR = _set("cpu gemm dgemm sgemm hpl linpack openmp noise")
_MEMORY = _set("mem memory memcpy membw stream babelstream triad mlc page")
_MEMORY_TAGS = _set("memory memory_mode working_set stores")
_JITTER = _set("spread noise jitter")


def _words(name: str) -> frozenset[str]:
    return frozenset(re.split(r"[^a-z0-9]+", name.lower()))


def narrowed(resource: Resource, tags: Mapping[str, str]) -> Resource:
    """What a benchmark of this resource exercises with these settings."""
    if resource == "network" and tags.get("placement") == "intra-node":
        return "memory"
    if resource in ("processor", "memory") and "accelerator" in tags:
        return "gpu"
    size = size_in_bytes(tags.get("working_set", ""), "working_set")
    cached = tags.get("level") in ("L1", "L2", "L3") or (size is not None and size <= LARGEST_CACHE)
    return "processor" if resource == "memory" and cached else resource


def _resource(benchmark: str, metric: str, unit: str, tags: Mapping[str, str]) -> Resource:
    words = _words(benchmark) | _words(metric)
    if words & _STORAGE or tags.keys() & {"file_system", "io_mode"}:
        return "storage"
    if words & _GPU:
        return "gpu"
    on_network = words & _NETWORK or _words(benchmark) & _NETWORK_BENCHMARKS
    if on_network or tags.keys() & {"network", "placement"}:
        return "network"
    if words & _PROCESSOR or unit in ("flop/s", "Hz"):
        return "processor"
    if words & _MEMORY or (unit == "B/s" and tags.keys() & _MEMORY_TAGS):
        return "memory"
    return "application"


def _better(metric: str, unit: str) -> Better:
    """The base unit decides; for a bare number, the metric's name does."""
    if told := direction(unit):
        return told
    if unit in ("W", "degC", "B", "flop"):
        return "neither"
    if _words(metric) & _MORE_IS_WORSE or metric == FAILED_CHECK:
        return "lower"
    return "higher" if _words(metric) & _MORE_IS_BETTER else "neither"


def _quantity(benchmark: str, metric: str, unit: str, better: Better) -> Quantity:
    words = _words(metric)
    if metric == FAILED_CHECK:
        return "check"
    if unit in SENSORS or words & {"conflict", "conflicts"}:
        return "sensor"
    if unit == "1" and better == "lower" and (words | _words(benchmark)) & _JITTER:
        return "jitter"
    percentile = any(re.fullmatch(r"p9\d+", word) for word in words)
    worst = words & {"worst", "tail"} or ("max" in words and better == "lower")
    return "tail" if percentile or worst else "speed"


@lru_cache(maxsize=4096)
def guessed(benchmark: str, metric: str, unit: str, tags: str) -> Traits:
    """From a series' unit, its tags (as JSON), and whole words of its names."""
    keys, better = json.loads(tags), _better(metric, unit)
    resource = narrowed(_resource(benchmark, metric, unit, keys), keys)
    return Traits(better, resource, _quantity(benchmark, metric, unit, better))
