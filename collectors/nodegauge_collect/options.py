"""The options of kernels: numbers within bounds and fixed words, never a path or a command."""

import re
from typing import Iterable, NamedTuple, Tuple, Union

from nodegauge_collect.errors import Refused

Value = Union[int, float, str]

ALL = "all"  # as many as the job has
SWEEP = "sweep"  # every value that this node or job offers
AUTO = "auto"


class Option(NamedTuple):
    kind: str  # count, size, frequency, number or word
    meaning: str
    words: Tuple[str, ...] = ()
    least: float = 1
    most: float = 2**20


_MANY = (ALL, SWEEP)
OPTIONS = {
    "seconds": Option("number", "time budget of each measured value", least=0.001, most=3600),
    "timeout": Option("number", "seconds after which a kernel counts as hung", most=86400),
    "threads": Option("count", "threads; in halo-cg, of each rank", _MANY, most=4096),
    "threads_per_core": Option("count", "hardware threads used on each core", _MANY, most=8),
    "spare_cores": Option("count", "highest cores, left to the operating system", least=0),
    "page_size": Option("size", "pages to ask for", least=4096, most=2**30),
    "memory": Option("word", "kind of memory to bind to", (AUTO, "ddr", "hbm", SWEEP)),
    "numa_node": Option("count", "NUMA node to bind to", (AUTO, SWEEP), least=0, most=1023),
    "numa_part": Option(
        "count", "NUMA node to measure alone, with its own cores", (AUTO, SWEEP), 0, 1023
    ),
    "working_set": Option(
        "size",
        "bytes worked on; sweep is inside and beyond a memory-side cache",
        (AUTO, SWEEP, "inside-cache", "beyond-cache"),
        least=4096,
        most=2**46,
    ),
    "stores": Option("word", "kind of store instruction", ("streaming", "regular")),
    "vector_path": Option("word", "instruction set", (AUTO, "avx512", "avx2", "neon", "portable")),
    "points": Option("word", "the whole curve, or a point inside each cache", ("curve", "levels")),
    "level": Option("word", "level of the memory hierarchy", (ALL, "l1", "l2", "l3", "memory")),
    "cache_size": Option("size", "direct-mapped cache", (AUTO,), least=2**16, most=2**44),
    "method": Option("word", "physical frame numbers, or timing", (AUTO, "frames", "timing")),
    "size": Option("count", "edge of each thread's matrices, or of the grid", least=8, most=16384),
    "chunk": Option("count", "iterations that a schedule hands out at once", most=128),
    "message_size": Option("size", "bytes of a message", (SWEEP,), least=0, most=2**30),
    "placement": Option("word", "where a pair lies", (AUTO, "intra-node", "inter-node", SWEEP)),
    "payload": Option("word", "answer with a buffer of its own, or what came", ("fixed", "echoed")),
    "direction": Option("word", "one rank of a pair puts, or both do", ("one-way", "both-ways")),
    "pairs": Option("count", "pairs of ranks that work at once", _MANY, most=4096),
    "nodes": Option("count", "nodes of the job to use", _MANY),
    "ranks_per_node": Option("count", "ranks on each node", _MANY, most=4096),
    "rounds": Option("count", "rounds of disjoint pairs", (AUTO,), most=10000),
    "load_share": Option("number", "share of nodes that load the network", least=0.1, most=0.99),
    "io_mode": Option("word", "path to storage", ("buffered", "sync", "direct")),
    "block_size": Option("size", "bytes of one read or write", least=512, most=2**30),
    "file_size": Option("size", "bytes of each process", least=4096, most=2**42),
    "processes": Option("count", "processes, with a file each", _MANY, most=4096),
    "cpu_frequency": Option(
        "frequency", "clock to run at; auto leaves it alone", (AUTO, SWEEP), 10**8, 10**10
    ),
    "aggregators": Option("count", "ranks that write for the others", (AUTO, SWEEP)),
    "buffer_size": Option("size", "collective buffer", (AUTO,), least=2**16, most=2**30),
    "transfer_size": Option("size", "bytes copied at once", (SWEEP,), least=8, most=2**36),
    "scaling": Option("word", "fixed total size, or fixed size per core", ("weak", "strong")),
}

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(?:([kmgt])(i)?)?(b)?")
# The unit is required: a bare number is kilohertz to Slurm, and hertz in our results.
_FREQUENCY = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?([kmg])hz")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    names = sorted(known)
    close = difflib.get_close_matches(name, names, 1)
    return f"did you mean {close[0]}?" if close else "choose from " + ", ".join(names)


def size_text(size: int) -> str:
    for name, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift}{name}"
    return str(size)


def value_text(name: str, value: Value) -> str:
    if OPTIONS[name].kind == "frequency" and isinstance(value, int):
        return f"{value / 1e9:g}GHz"
    is_size = OPTIONS[name].kind == "size" and isinstance(value, int)
    return size_text(int(value)) if is_size else str(value)


def _number(name: str, text: str) -> Union[int, float, None]:
    kind = OPTIONS[name].kind
    size = _SIZE.fullmatch(text)
    if kind == "size" and size:
        # As on the server: pages, messages and blocks come in powers of two, but 7.5GB is decimal.
        decimal = size[4] and not size[3] and name in ("working_set", "file_size", "cache_size")
        power = "kmgt".index(size[2]) + 1 if size[2] else 0
        return round(float(size[1]) * float((1000 if decimal else 1024) ** power))
    frequency = _FREQUENCY.fullmatch(text)
    if kind == "frequency" and frequency:
        return round(float(frequency[1]) * {"k": 1e3, "m": 1e6, "g": 1e9}[frequency[2]])
    if kind == "count" and re.fullmatch(r"[0-9]{1,15}", text):
        return int(text)
    if kind == "number" and re.fullmatch(r"[0-9]{0,15}\.?[0-9]{1,17}", text):
        return float(text)
    return None


def read_value(name: str, written: object) -> Value:
    """One value of an option, as a suite file or the command line gives it."""
    option = OPTIONS[name]
    text = str(written).strip().lower()
    if text in option.words:
        return text
    number = _number(name, text)
    if number is not None and option.least <= number <= option.most:
        if name == "page_size" and int(number) & (int(number) - 1):
            raise Refused(f"page_size {written} is no power of two; try 4KiB or 2MiB")
        return number
    allowed = list(option.words)
    if option.kind != "word":
        least, most = (value_text(name, bound) for bound in (option.least, option.most))
        allowed.insert(0, f"a {option.kind} from {least} to {most}")
    raise Refused(f'{name} cannot be "{str(written)[:40]}"; give {" or ".join(allowed)}')
