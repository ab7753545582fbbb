"""What an administrator asks of a campaign: the campaign file, and the body of its route."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from nodegauge.model.campaign import SITE_SUITE, Campaign, Destination, OfferedSuite
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.quiet import read_period
from nodegauge.model.sections import Hostlist, Name, Section, as_text
from nodegauge.model.tags import checked_text, size_in_bytes
from nodegauge.model.terms import Amount, Terms, word_or_section
from nodegauge.model.times import read_duration

_MOST_RUNS = 64


def _as_list(value: object) -> object:
    return [] if value is None else value if isinstance(value, list) else [value]


def _word(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise Refused(f"{quoted(text)} is not one word of letters, digits, dots and dashes")
    return text


def _size(text: str) -> str:
    if size_in_bytes(text) is None or not text.isascii():
        raise Refused(f"{quoted(text)} is no size; write it like 4KiB or 2MiB")
    return "".join(text.split())


def _duration(text: str) -> str:
    if read_duration(text) < timedelta(seconds=1):
        raise Refused(f"{quoted(text)} is under a second; write it like 15m, 12h or 7d")
    return text.strip().lower()


def _percent(value: object) -> object:
    return Amount.of(value).value if isinstance(value, str) and value.endswith("%") else value


def _address(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_+'=%.-]{1,64}@[A-Za-z0-9.-]{1,200}", text):
        raise Refused(f"{quoted(text)} is not one address; write it like ops@example.org")
    return text


def _url(text: str) -> str:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not re.fullmatch(r"[!-~]{1,1000}", text):
        raise Refused("this is no web address; write it like https://chat.example.org/hooks/KEY")
    return text


Word = Annotated[str, BeforeValidator(as_text), AfterValidator(_word)]
Duration = Annotated[str, BeforeValidator(as_text), AfterValidator(_duration)]
_Terms = Annotated[
    Annotated[Name, Tag("WORD")] | Annotated[Terms, Tag("SECTION")], Discriminator(word_or_section)
]
_Many = BeforeValidator(_as_list)
_Counts = Annotated[list[Annotated[int, Field(ge=1, le=4096)]], _Many]
_Sizes = Annotated[list[Annotated[str, BeforeValidator(as_text), AfterValidator(_size)]], _Many]


class Sweep(Section):
    """Options of the kernels. A job runs its suite with every combination of them."""

    threads: _Counts = []
    threads_per_core: Annotated[list[Annotated[int, Field(ge=1, le=8)]], _Many] = []
    ranks_per_node: _Counts = []
    page_size: _Sizes = []
    working_set: _Sizes = []
    message_size: _Sizes = []
    block_size: _Sizes = []
    stores: Annotated[list[Literal["streaming", "regular"]], _Many] = []
    memory: Annotated[list[Literal["ddr", "hbm"]], _Many] = []
    io_mode: Annotated[list[Literal["buffered", "sync", "direct"]], _Many] = []
    memory_mode: Annotated[list[Word], _Many] = Field(
        default=[], max_length=8, description="Scheduler features; each takes a job of its own"
    )

    @field_validator("*")
    @classmethod
    def _each_once(cls, values: list[Any]) -> list[Any]:
        return list(dict.fromkeys(values))

    @property
    def options(self) -> dict[str, list[str]]:
        written = self.model_dump(exclude={"memory_mode"})
        return {key: [str(value) for value in values] for key, values in written.items() if values}

    @property
    def runs(self) -> int:
        return math.prod(len(values) for values in self.options.values())


class Notify(Section):
    email: Annotated[list[Annotated[str, AfterValidator(_address)]], _Many] = Field(
        default=[], max_length=20
    )
    webhook: Annotated[str, AfterValidator(_url)] | None = None
    silent_after: Duration = Field(default="1h", description="Without a report from the agent")
    stalled_after: Duration = Field(
        default="1d", description="Without a result, while nodes are due"
    )
    digest: bool = Field(default=False, description="Of the machine's week, on Monday morning")

    @property
    def destinations(self) -> list[Destination]:
        found: list[Destination] = [("email", address) for address in self.email]
        return [*found, ("webhook", self.webhook)] if self.webhook else found


class RemedySettings(Section):
    drain: bool = Field(default=False, description="Drain a node that is confirmed to be slow")
    reboot: bool = Field(
        default=False, description="Reboot a node with page conflicts when it is idle"
    )
    dry_run: bool = Field(
        default=False, description="Only write to the audit log what would be done"
    )
    max_share: Annotated[float, BeforeValidator(_percent)] = Field(
        default=0.02, ge=0, le=1, description="Of the machine's nodes, at one time"
    )
    retest_every: Duration = Field(default="1h", description="For a node that the campaign drained")

    def most_nodes(self, total: int) -> int:
        return int(self.max_share * total + 1e-9)

    @property
    def text(self) -> str:
        limit = f"at most {self.max_share * 100:g}% of the machine at one time, rounded down"
        if self.drain:
            deed = "Logs what it would drain" if self.dry_run else "Drains slow nodes"
            return f"{deed}: {limit}."
        idle = self.dry_run and not self.reboot
        return f"Never drains a node{', and its dry_run logs nothing without drain' * idle}."


class Spec(Section):
    """A campaign. It needs exactly one of `every`, `cron` and `once`."""

    name: Name
    machine: Name
    suite: str = Field(examples=["quick"])
    max_jobs: int = Field(ge=1, le=10_000, description="Queued and running together")
    every: Duration | None = Field(default=None, examples=["7d"])
    cron: str | None = Field(default=None, max_length=200)
    once: bool = False
    time_zone: str = "UTC"
    quiet: Annotated[list[str], _Many] = Field(default=[], max_length=100)
    nodes: Hostlist | None = Field(default=None, description="A hostlist; all nodes when absent")
    partition: Word | None = None
    kernels: Annotated[list[Word], _Many] = Field(default=[], max_length=200)
    sweep: Sweep = Sweep()
    reboot_for_modes: bool = False
    nodes_per_job: int | None = Field(default=None, ge=1, le=1024)
    time_limit: Duration | None = Field(default=None, description="Of a job")
    max_node_hours: float | None = Field(default=None, gt=0, le=1e9, description="In one round")
    notify: Notify = Notify()
    remedies: RemedySettings = RemedySettings()
    terms: _Terms | None = Field(default=None, description="Or the name of stored ones")
    retests: int = Field(default=2, ge=0, le=20, description="Of a node that misses the terms")
    retest_after: Duration = Field(default="10m", description="So that a disturbance can pass")

    _offered: OfferedSuite | None = PrivateAttr(default=None)

    @field_validator("suite")
    @classmethod
    def _is_a_name(cls, suite: str) -> str:
        _word(suite.removeprefix(SITE_SUITE))
        return suite

    @field_validator("cron")
    @classmethod
    def _comes_round(cls, cron: str) -> str:
        try:
            if len(cron.split()) == 5 and cron.isascii():
                next(CronSim(cron, datetime(2026, 1, 1, tzinfo=UTC)))
                return " ".join(cron.split())
        except (CronSimError, StopIteration, ValueError):
            pass
        raise Refused(
            f"{quoted(cron)} is no schedule; give minute, hour, day, month and weekday, "
            'like "0 2 * * SAT"'
        )

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise Refused(f"{quoted(zone)} is no time zone; write it like Europe/Berlin") from None
        return zone

    @field_validator("quiet")
    @classmethod
    def _readable_periods(cls, periods: list[str], info: ValidationInfo) -> list[str]:
        for period in periods:
            read_period(
                checked_text(period, "the period"), ZoneInfo(info.data.get("time_zone", "UTC"))
            )
        return periods

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if [bool(self.every), bool(self.cron), self.once].count(True) != 1:
            raise Refused('give exactly one of every (like 7d), cron (like "0 2 * * SAT") and once')
        if self.terms and not self.once:
            raise Refused("terms: only a campaign with once: true ends in terms")
        if isinstance(self.terms, Terms):
            if self.terms.machine not in (None, self.machine):
                raise Refused("terms: they name another machine; leave that out")
            if self.terms.since or self.terms.until:
                raise Refused("terms: the campaign's round is their period; leave out since, until")
        if self.sweep.runs > _MOST_RUNS:
            raise Refused(f"sweep: {self.sweep.runs} combinations; the limit is {_MOST_RUNS}")
        return self

    @classmethod
    def of(cls, campaign: Campaign) -> Self:
        spec = cls(name=campaign.name, machine=campaign.machine, **campaign.settings)
        return spec.running(campaign.offered)

    def running(self, offered: OfferedSuite | None) -> Self:
        """With its suite as an agent has it, from which the size and time of its jobs follow."""
        spec = self.model_copy()
        spec._offered = offered
        return spec

    @property
    def offered(self) -> OfferedSuite | None:
        return self._offered

    @property
    def _suite(self) -> OfferedSuite:
        return self._offered or OfferedSuite(self.suite)

    @property
    def settings(self) -> dict[str, Any]:
        """What is stored. The names have columns of their own, since a machine can be renamed."""
        return self.model_dump(exclude={"name": True, "machine": True, "terms": {"machine"}})

    @property
    def is_network(self) -> bool:
        """Whether the nodes of a job are measured together."""
        suite = self._suite
        if self.kernels and set(self.kernels) <= set(suite.alone):
            return False
        return suite.nodes > 1 and not (self.nodes_per_job == 1 and suite.each_node)

    @property
    def fewest_nodes(self) -> int:
        return self._suite.fewest_nodes

    @property
    def job_nodes(self) -> int:
        return self.nodes_per_job or (self._suite.nodes if self.is_network else 1)

    @property
    def job_minutes(self) -> int:
        if self.time_limit:
            return math.ceil(read_duration(self.time_limit).total_seconds() / 60)
        return self._suite.minutes * self.sweep.runs

    @property
    def job_hours(self) -> float:
        return self.job_minutes / 60
