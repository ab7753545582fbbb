"""The phrases that the sentences of findings and verdicts are made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from nodegauge.analysis.faults import Fault
from nodegauge.analysis.observations.results import DAY, HOUR
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.model.finding import Cause
from nodegauge.model.hostlist import compress
from nodegauge.model.plurals import counted
from nodegauge.model.times import day_text

_TELLING_TAGS = ("file_system", "operation", "network", "memory", "level", "message_size")
_LARGEST_EFFECT = 20
_LONGEST_HOSTLIST = 40
_SAID_CAUSES = 3
_SAID_PARTS = 4


@dataclass(frozen=True, slots=True)
class Brief:
    """What there is to say of a fault. `normal` are the series that found its node sound."""

    machine: str
    fault: Fault
    nodes: list[str]
    parts: list[str]
    causes: list[Cause]
    normal: Sequence[JudgedSeries]
    drains: bool  # its node's verdict is `drain`

    @property
    def size(self) -> str:
        return percent(self.fault.lead.effect)

    @property
    def who(self) -> str:
        text = compress(self.nodes)
        if len(self.nodes) > 1:
            listed = f" ({text})" if len(text) <= _LONGEST_HOSTLIST else ""
            return counted(len(self.nodes), "node") + listed
        more = [f"{len(self.parts) - _SAID_PARTS} more"] if self.parts[_SAID_PARTS:] else []
        return text + (f" ({'; '.join(self.parts[:_SAID_PARTS] + more)})" if self.parts else "")

    @property
    def verb(self) -> str:
        fault = self.fault
        forms = ("were", "are", "have been") if self.nodes[1:] else ("was", "is", "has been")
        return forms[0 if fault.until is not None else 1 if fault.since is None else 2]

    @property
    def where(self) -> str:
        fault = self.fault
        alike = {s.series.key for s in fault.sightings if s.signal.effect * fault.lead.effect > 0}
        opposite = {one.series.key for one in fault.sightings} - alike
        text = series_name(fault.sightings[0].series)
        if len(alike) > 1:
            text += f" and {len(alike) - 1} more series"
        if opposite and fault.kind == "change":
            text += f", but {'faster' if fault.lead.effect < 0 else 'slower'} in {len(opposite)},"
        return text

    @property
    def when(self) -> str:
        fault = self.fault
        if fault.since is None:
            return ""
        if fault.until is not None:
            return f" from {day(fault.since)} to {day(fault.until)}"
        # It may have earlier results that tell nothing, such as those of an old boot in cache mode.
        return f" since {'at least ' * (fault.lead.before is None)}{day(fault.since)}"

    @property
    def against(self) -> str:
        if self.fault.lead.against == "past":
            return "its own usual level"
        return f"its {counted(self.fault.lead.peers, 'peer')}"

    @property
    def keys(self) -> str:
        return " and ".join(c.key for c in self.causes[:_SAID_CAUSES] if c.key != "event")

    def because(self, changed: bool) -> str:
        said = []
        for cause in self.causes[:_SAID_CAUSES]:
            before, after = cause.before or "none", cause.after or "none"
            if cause.key == "event":
                said.append(f"it follows the recorded event: {after}")
            elif changed:
                said.append(f"{cause.key} changed from {before} to {after}")
            else:
                said.append(f"{cause.key} is {after} where the others have {before}")
        return "; " + ", and ".join(said) if said else ""

    def remedy(self, search: str) -> str:
        """For a fault of one node. Only its verdict may ask for a drain."""
        if self.fault.until is not None and any(s.signal.replaced for s in self.fault.sightings):
            return "Its hardware was replaced. Only results since then count for its verdict."
        if self.fault.until is not None:
            return f"It has recovered. If nobody repaired it, {search}."
        return f"Drain it and {search}." if self.drains else f"Keep an eye on it, and {search}."


def relative(effect: float) -> float:
    return round(math.expm1(min(effect, _LARGEST_EFFECT)), 4)


def percent(effect: float) -> str:
    size = abs(math.expm1(min(effect, _LARGEST_EFFECT))) * 100
    return f"{size:.1f}%".replace(".0%", "%") if size < 9.95 else f"{size:,.0f}%"


def instant(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)


def day(time: float) -> str:
    return day_text(datetime.fromtimestamp(time, UTC))


def moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%H:%M} UTC on {day(time)}"


def lasting(seconds: float) -> str:
    for name, length in (("day", DAY), ("hour", HOUR), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), name)
    return counted(max(round(seconds), 1), "second")


def series_name(series: JudgedSeries) -> str:
    # With dozens of tags a name would fill the sentence; the evidence has them all.
    tags = ", ".join(value for key, value in sorted(series.tags.items()) if key in _TELLING_TAGS)
    return f"{series.benchmark} {series.metric}" + (f" ({tags})" if tags else "")
