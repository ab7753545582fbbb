"""Sending the files of a folder, none of them twice."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from nodegauge.cli.folders import File
from nodegauge.cli.survey import Survey
from nodegauge.client import ApiError, Client
from nodegauge.model import limits
from nodegauge.model.errors import Refused

# The server's answers that concern one file. Any other would meet every file, and ends the import.
_THIS_FILE = (413, 422)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a file that holds results."""

    name: str
    format: str = ""
    measurements: int = 0
    warnings: Sequence[str] = ()
    upload: int | None = None
    sent_before: bool = False
    outdated: bool = False  # the server has it under other flags, or as it was before it grew
    jobs: int = 0


@dataclass(frozen=True, slots=True)
class Sent:
    """How a file went to the server."""

    upload: int
    name: str
    size: int
    digest: str
    flags: str

    def is_start_of(self, data: bytes) -> bool:
        return _digest(data[: self.size]) == self.digest


class Journal:
    """What this user has sent to a server, by the files' places.

    Without it, a file is still stored once, as long as neither it nor the flags change.
    """

    def __init__(self, server: str) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._path = cache / "nodegauge" / "imports" / f"{_digest(server.encode())}.jsonl"
        self.sent: dict[str, Sent] = {}
        with suppress(OSError), self._path.open(errors="replace") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # the line that a kill cut short
                    place, *fields = json.loads(line)
                    self.sent[place] = Sent(*fields)

    def record(self, place: str, sent: Sent) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                print(json.dumps([place, *astuple(sent)]), file=file)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def try_file(survey: Survey, file: File) -> Outcome | None:
    """A dry run's outcome. None for a file that cannot be read."""
    try:
        data = file.read()
        parsed, _ = survey.parse(file, data, survey.hints_for(file, data))
    except (OSError, Refused) as error:
        survey.leave_out(file.name, error)
        return None
    return Outcome(file.name, parsed.format, parsed.count, parsed.warnings, jobs=parsed.job_count)


@dataclass(frozen=True, slots=True)
class Importer:
    """Reads each file here first, so that the server stores none that holds no result."""

    survey: Survey
    client: Client
    journal: Journal
    replaces: bool

    def send(self, file: File) -> Outcome | None:
        try:
            return self._send(file, file.read())
        except ApiError as error:
            if error.status not in _THIS_FILE:
                raise
            self.survey.leave_out(file.name, error)
        except (OSError, Refused) as error:
            self.survey.leave_out(file.name, error)
        return None

    def _send(self, file: File, data: bytes) -> Outcome:
        hints = self.survey.hints_for(file, data)
        flags = _digest(ascii((hints, self.survey.file_times)).encode())
        earlier = self._earlier(file, data)
        if earlier:
            outdated = (earlier.size, earlier.flags) != (len(data), flags)
            if not (outdated and self.replaces):
                return Outcome(
                    file.name, upload=earlier.upload, sent_before=True, outdated=outdated
                )
        parsed, hints = self.survey.parse(file, data, hints)
        if earlier:  # first, so that an interruption leaves nothing counted twice
            self.client.delete(f"/api/v1/uploads/{earlier.upload}")
        receipt = self.client.upload(
            data,
            tries=8,
            bulk="true",
            machine=hints.machine,
            node=hints.node,
            time=hints.time,
            format=hints.format,
            tag=hints.keys,
            benchmark=hints.benchmark,
            column=hints.columns,
            name=file.name,
        )
        name = file.name[-limits.NAME_CHARACTERS :]
        self.journal.record(file.place, Sent(receipt["id"], name, len(data), _digest(data), flags))
        is_known = receipt["status"] != "pending"
        return Outcome(
            file.name, warnings=parsed.warnings, upload=receipt["id"], sent_before=is_known
        )

    def _earlier(self, file: File, data: bytes) -> Sent | None:
        """The server's upload of this file's results. An overwritten file holds new ones."""
        sent = self.journal.sent.get(file.place)
        if not sent or not sent.is_start_of(data):
            return None
        try:
            upload = self.client.get(f"/api/v1/uploads/{sent.upload}")
        except ApiError as error:
            if error.status != 404:
                raise
            return None
        # A new database at the same address gives the same numbers to other files.
        is_same = (upload["name"], upload["size"]) == (sent.name, sent.size)
        return sent if is_same and upload["status"] != "rejected" else None

    def settled(self, outcome: Outcome) -> Outcome | None:
        """The outcome once the server has read the file too."""
        assert outcome.upload is not None
        upload = self.client.wait(outcome.upload)
        if upload["status"] == "rejected":
            self.survey.leave_out(outcome.name, Refused(upload["error"]))
            return None
        found = {key: upload[key] for key in ("format", "measurements")}
        if jobs := upload.get("jobs", 0):  # only the server knows its time zone and retention
            found |= {"jobs": jobs, "warnings": upload["warnings"]}
        return replace(outcome, **found)
