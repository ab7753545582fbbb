"""Tags say what was measured, context under what circumstances. Each has one spelling."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

from nodegauge.model import limits
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.hostlist import short_name

CONTEXT_PREFIX = "context."
CONTEXT_KEYS = frozenset(
    ["job", "boot_id", "uptime", "cpu", "cpu_frequency", "kernel", "bios", "microcode", "mpi"]
) | frozenset(["compiler", "switch", "rack", "peer", "socket", "device", "core"])
# Context too, though written with the prefix: that spelling is part of an upload's digest.
_ALSO_CONTEXT = frozenset(["busy", "memory_size", "peer_switch", "switch_path"])

# These come in powers of two, so "2MB" means 2 MiB there. A working set of "7.5GB" is decimal.
_BINARY_SIZES = frozenset(
    {"page_size", "message_size", "block_size", "transfer_size", "buffer_size", "stride"}
)
SIZE_KEYS = _BINARY_SIZES | {"working_set", "file_size", "cache_size"}
_COUNTS = frozenset(
    {"nodes", "ranks", "threads", "threads_per_core", "ranks_per_node", "socket", "core", "uptime"}
)
_WORDS = frozenset(
    {"memory_mode", "cluster_mode", "memory", "stores", "placement", "io_mode", "programming_mode"}
)
_SYNONYMS = {
    "memory": {"mcdram": "hbm", "dram": "ddr"},
    "stores": {"nt": "streaming", "non-temporal": "streaming", "nontemporal": "streaming"},
    "placement": {"internode": "inter-node", "intranode": "intra-node"},
    "cluster_mode": {
        "quad": "quadrant",
        "hemi": "hemisphere",
        "a2a": "all-to-all",
        "all2all": "all-to-all",
        "alltoall": "all-to-all",
        "snc-2": "snc2",
        "snc-4": "snc4",
    },
}
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,9})?) ?(?:([kmgt])(i)?)?(b|bytes?)?", re.IGNORECASE)


def size_in_bytes(text: str, key: str = "") -> int | None:
    """The bytes that a size such as `2M`, `2 MiB` or `2097152` stands for, if it is one."""
    match = _SIZE.fullmatch(text.strip())
    if not match:
        return None
    number, prefix, binary, suffix = match.groups()
    step = 1000 if suffix and not binary and key not in _BINARY_SIZES else 1024
    multiple: int = step ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)
    return round(Decimal(number) * multiple)


def size_text(size: int, key: str = "") -> str:
    """The one exact spelling of a size: `8`, `128KiB`, `7.5GB`."""
    count, suffix = size, ""
    for name in ("KiB", "MiB", "GiB", "TiB"):
        if count and count % 1024 == 0:
            count, suffix = count // 1024, name
    if count >= 10_000 and key not in _BINARY_SIZES:
        for name, step in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6)):
            if size >= step and size % (step // 1000) == 0:
                return f"{(Decimal(size) / step).normalize():f}{name}"
    return f"{count}{suffix}"


def as_number(key: str, value: str) -> float | None:
    """A tag's value as a number for an axis (sizes in bytes), if it is one."""
    if key in SIZE_KEYS:
        return size_in_bytes(value, key)
    return float(value) if re.fullmatch(r"-?\d{1,20}(\.\d{1,20})?", value) else None


def checked_text(text: str, what: str, longest: int = limits.NAME_CHARACTERS) -> str:
    """The text without outer spaces, refused if it is too long or PostgreSQL cannot hold it."""
    text = text.strip()
    if len(text) > longest:
        raise Refused(f"{what} {quoted(text)} is over the limit of {longest} characters")
    if re.search("[\x00\ud800-\udfff]", text):
        raise Refused(f"{what} {quoted(text)} holds a NUL or a broken character; remove it")
    return text


@lru_cache(maxsize=4096)
def spell_key(key: str) -> tuple[str, bool]:
    """A key's one spelling, and whether it is context: `Boot ID` gives ("boot_id", True)."""
    name = re.sub(r"[\s-]+", "_", checked_text(key, "the key").lower())
    is_context = name in CONTEXT_KEYS | _ALSO_CONTEXT or name.startswith(CONTEXT_PREFIX)
    name = name.removeprefix(CONTEXT_PREFIX)
    if not name:
        raise Refused("a tag has no name; write it as KEY=VALUE")
    return name, is_context


@lru_cache(maxsize=65536)
def spell_value(key: str, value: str) -> str:
    """A value's one spelling under a key that `spell_key` gave."""
    value = checked_text(value, f"the value of {key}", limits.VALUE_CHARACTERS)
    if key in SIZE_KEYS and (size := size_in_bytes(value, key)) is not None:
        return size_text(size, key)
    if key in _COUNTS and (whole := re.fullmatch(r"(\d{1,18})(\.0*)?", value)):
        return str(int(whole[1]))
    if key in _WORDS:
        word = re.sub(r"[\s_]+", "-", value.lower())
        return _SYNONYMS.get(key, {}).get(word, word)
    if key == "peer":
        return short_name(value)
    if key == "level":
        return value.upper() if re.fullmatch(r"[lL]\d", value) else value.lower()
    return value


def sort_keys(keys: Mapping[str, object]) -> tuple[dict[str, str], dict[str, str]]:
    """Keys as written, spelled our way and sorted into (tags, context). Empty ones are absent."""
    tags: dict[str, str] = {}
    context: dict[str, str] = {}
    for written, raw in keys.items():
        key, is_context = spell_key(written)
        value = "" if raw is None else spell_value(key, str(raw))
        if value:
            (context if is_context else tags)[key] = value
    if len(tags) + len(context) > limits.KEYS_PER_MEASUREMENT:
        raise Refused(
            f"a measurement has {len(tags) + len(context)} tags and context keys; "
            f"the limit is {limits.KEYS_PER_MEASUREMENT}"
        )
    return tags, context


def written_key(context_key: str) -> str:
    """How a context key is written among tags, so that `sort_keys` puts it back."""
    return context_key if context_key in CONTEXT_KEYS else CONTEXT_PREFIX + context_key


def read_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """`KEY=VALUE` arguments as a mapping."""
    keys = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise Refused(f"the tag {quoted(pair)} is not KEY=VALUE, as in memory_mode=cache")
        keys[key] = value
    return keys
