"""From the words of a listing to jobs. No message repeats a job's name or its user."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from nodegauge.formats.content import Content
from nodegauge.formats.reading import Gatherer
from nodegauge.model import hostlist, limits, times
from nodegauge.model.batch_job import BatchJob
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.jobs_table import jobs_table

ZONE_KEY = "time_zone"
NO_VALUE = frozenset({"", "unknown", "none", "none assigned", "(null)", "n/a"})
# A task of an array is 12_3, a part of a heterogeneous job 12+0, and a step 12.0 or 12_3.batch.
JOB_ID = re.compile(r"(\d{1,20}(?:[_+]\d{1,10})?)(\.[\w.+-]{1,40})?")
_WAITING_TASKS = re.compile(r"\d+_\[.*")
_CLOCK = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)[T ](\d\d?):(\d\d)(?::(\d\d))?")
_ELAPSED = re.compile(r"(?:(\d{1,4})-)?(?:(\d{1,4}):)?(\d\d):(\d\d)(?:\.\d+)?")
_MOST_LINES = 8  # of one job
_JOBS_PER_PART = 25_000
_PLAIN_TIMES = "print times as 2026-03-01T04:00:00, which SLURM_TIME_FORMAT=standard does"


@dataclass(frozen=True, slots=True)
class JobLine:
    """A line's fields, as written."""

    id: str
    start: str
    end: str
    nodes: str
    state: str = ""
    partition: str = ""
    name: str = ""
    user: str = ""
    alias: str = ""
    machine: str = ""
    elapsed: str = ""


def _numbered_lines(content: Content) -> Iterator[tuple[int, str]]:
    lines = (line for block in content.blocks() for line in block.removesuffix("\n").split("\n"))
    return ((at, text) for at, line in enumerate(lines, start=1) if (text := line.strip(" \x1a")))


def joined_lines(
    content: Content, goes_on: Callable[[str, str], bool]
) -> Iterator[tuple[int, str]]:
    """With the lines joined again that a line break in a job's name has parted."""
    first, text, parts = 0, "", 0
    for number, line in _numbered_lines(content):
        if 0 < parts < _MOST_LINES and goes_on(text, line):
            text, parts = f"{text} {line}", parts + 1
            continue
        if parts:
            yield first, text
        first, text, parts = number, line, 1
    if parts:
        yield first, text


def instants(text: str, zone: tzinfo) -> list[datetime]:
    """What a time can mean, earliest first: the hour in which summer time ends comes twice."""
    if not (clock := _CLOCK.fullmatch(text)):
        if not re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*(Z|[-+]\d\d:?\d\d|UTC)$|\d{9,10}$", text):
            raise Refused(f"{quoted(text)} is no time that can be read; {_PLAIN_TIMES}")
        return [times.read_time(text)]
    year, month, day, hour, minute, second = (int(part or 0) for part in clock.groups())
    try:
        local = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        found = sorted({local.astimezone(UTC), local.replace(fold=1).astimezone(UTC)})
    except (ValueError, OverflowError):
        found = []
    if not found or not times.EARLIEST <= found[0] < times.LATEST:
        raise Refused(f"there is no time {quoted(text)}")
    return found


def duration(text: str) -> timedelta | None:
    """Of Slurm's [DAYS-][HH:]MM:SS."""
    if not (match := _ELAPSED.fullmatch(text)):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)


def _span(entry: JobLine, zone: tzinfo) -> tuple[datetime, datetime | None]:
    starts = instants(entry.start, zone)
    if entry.end.lower() in NO_VALUE:
        return starts[0], None
    spans = [(s, e) for s in starts for e in instants(entry.end, zone) if s <= e]
    if not spans:
        raise Refused("the job ends before it starts")
    if spans[1:]:
        elapsed = duration(entry.elapsed) or timedelta()
        spans.sort(key=lambda span: abs(span[1] - span[0] - elapsed))
    return spans[0]


def _word(text: str) -> str | None:
    return text.replace("\0", "")[: limits.NAME_CHARACTERS] or None


class Listing:
    """Takes a file's entries one by one, and says at its end what was left out."""

    def __init__(self, format_: str, reading: Gatherer) -> None:
        self._format, self._reading = format_, reading
        self._named_zone = reading.defaults.tags.get(ZONE_KEY)
        self._zone = times.read_zone(self._named_zone) if self._named_zone else UTC
        origin = reading.defaults.context.get("origin")
        self._origin = origin if origin in ("simulated", "published") else None
        self._jobs: list[BatchJob] = []
        self._left_out: Counter[str] = Counter()
        self._latest = ""
        self._has_local_times = False

    def take(self, line: int, entry: JobLine) -> None:
        match = JOB_ID.fullmatch(entry.id)
        waits = entry.start.lower() in NO_VALUE or entry.nodes.lower() in NO_VALUE
        if match and match[2]:
            self._left_out["steps without their job's own line"] += match[1] != self._latest
            return
        self._latest = entry.id
        if _WAITING_TASKS.fullmatch(entry.id) or (match and waits):
            self._left_out["jobs that had not started"] += 1
            return
        try:
            if not match:
                raise Refused("it does not begin with a job's id")
            job = self._job(entry)
        except Refused as refusal:
            self._reading.warn(f"line {line}: {refusal}")
            return
        self._reading.count_job(job.size)
        self._has_local_times = self._has_local_times or bool(_CLOCK.fullmatch(entry.start))
        self._jobs.append(job)
        if len(self._jobs) >= _JOBS_PER_PART:
            self._flush()

    def _job(self, entry: JobLine) -> BatchJob:
        if entry.nodes.endswith("+"):
            raise Refused("its NodeList is cut short; print it whole, as sacct -P does")
        if not (size := hostlist.count(entry.nodes)) or "\0" in entry.nodes:
            raise Refused(f"{quoted(entry.nodes)} is no list of nodes")
        state = re.match(r"[A-Z_]{1,40}", entry.state.upper())  # CANCELLED by 1000 names a user
        return BatchJob(
            None if entry.machine.lower() in NO_VALUE else _word(entry.machine),
            entry.id,
            *_span(entry, self._zone),
            entry.nodes,
            size,
            state[0] if state else None,
            _word(entry.partition),
            _word(entry.name),
            _word(entry.user),
            _word(entry.alias) if entry.alias != entry.id else None,
            self._origin,
        )

    def _flush(self) -> None:
        self._reading.add_jobs(self._format, jobs_table(self._jobs))
        self._jobs = []

    def finish(self) -> None:
        self._flush()
        for what, count in self._left_out.items():
            if count:
                self._reading.warn(f"{what} are left out: {count:,}")
        if self._has_local_times and not self._named_zone:
            self._reading.warn(
                f"the jobs' times name no zone and are read as UTC; if they are local, add a tag "
                f"such as {ZONE_KEY}=Europe/Berlin"
            )
