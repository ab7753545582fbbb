"""Whether an upload would store runs again that the server has already."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from nodegauge import formats
from nodegauge.model.errors import Refused
from nodegauge.model.hostlist import short_name
from nodegauge.model.measurement import UNNAMED_MACHINE, Hints
from nodegauge.store.incoming import backlog
from nodegauge.store.incoming.backlog import Counted, PendingUpload, UploadOutcome

# Where a file has no time, these tell one run from another.
_OF_A_RUN = ("job", "boot_id", "uptime", "device", "socket", "core", "peer")


class Repeats:
    """For one batch. Equal bytes are the same runs, unless labels put them elsewhere."""

    def __init__(
        self,
        connection: Connection,
        claims: Sequence[PendingUpload],
        recipes: Sequence[formats.Recipe],
    ) -> None:
        self._recipes = recipes
        self._by_bytes: dict[bytes | None, list[Counted]] = defaultdict(list)
        self._by_name: dict[str | None, list[Counted]] = defaultdict(list)
        self._lacking: dict[bytes | None, set[str]] = {}
        for counted in backlog.counted_like(connection, claims):
            self._remember(counted)

    def _remember(self, counted: Counted) -> None:
        self._by_bytes[counted.body_digest].append(counted)
        if counted.bulk and counted.name:
            self._by_name[counted.name].append(counted)

    def outcome(self, claim: PendingUpload, content: bytes, read: UploadOutcome) -> UploadOutcome:
        """`read`, or what stands in its place if it is a repeat."""
        if claim.stored or not read.measurements or not claim.body_digest:
            return read  # what is stored stays, even if an earlier version took it twice
        if first := self._first(claim, content, read.machines):
            warning = (
                f"already stored as upload {first.id}, and not counted again; to give that one "
                f"these labels, run nodegauge upload relabel {first.id} --like {claim.id}"
                if first.size == claim.size
                else f"it has grown from upload {first.id}, whose results would be counted twice; "
                "delete that one and send this again, as nodegauge import --replace does"
            )
            return replace(read, measurements=0, jobs=0, warnings=[warning], repeats=first.id)
        known = claim.body_digest, claim.size, claim.name, claim.bulk, claim.hints
        self._remember(Counted(claim.id, *known, read.machines))
        return read

    def _first(self, claim: PendingUpload, content: bytes, machines: list[str]) -> Counted | None:
        def is_visible(other: Counted) -> bool:
            return not claim.only_machine or other.machines == machines

        def is_on_same_machine(other: Counted) -> bool:
            return other.machines == machines or [UNNAMED_MACHINE] in (other.machines, machines)

        # An old file is known by its path, whatever it is imported with and whenever it was copied.
        for other in filter(is_visible, self._by_name[claim.name] if claim.bulk else ()):
            if hashlib.sha256(memoryview(content)[: other.size]).digest() == other.body_digest:
                return other
        for other in filter(is_visible, self._by_bytes[claim.body_digest]):
            apart = _differences(claim.hints, other.hints)
            if is_on_same_machine(other) and not (apart and apart & self._lacks(claim, content)):
                return other
        return None

    def _lacks(self, claim: PendingUpload, content: bytes) -> set[str]:
        """What the bytes alone do not say, so that only the labels do."""
        if claim.body_digest not in self._lacking:
            lacking = {"node", "time"}
            try:
                bare = formats.parse(
                    content, replace(claim.hints, node=None, time=None), self._recipes
                )
            except Refused:
                pass
            else:
                lacking = {name for name in lacking if bare.lacks(name, everywhere=True)}
            self._lacking[claim.body_digest] = lacking
        return self._lacking[claim.body_digest]


def _differences(one: Hints, other: Hints) -> set[str]:
    """Of node and time, those that both name, and not alike."""
    found = set()
    if one.node and other.node and short_name(one.node) != short_name(other.node):
        found.add("node")
    if (one.time and other.time and one.time != other.time) or any(
        one.keys[key] != other.keys[key]
        for key in _OF_A_RUN
        if key in one.keys and key in other.keys
    ):
        found.add("time")
    return found
