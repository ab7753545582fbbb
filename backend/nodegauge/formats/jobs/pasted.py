"""A job as its user pastes it: an id, or a line of sacct with whichever columns it had."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo

from nodegauge.formats.jobs.entries import JOB_ID, duration, instants
from nodegauge.model import hostlist
from nodegauge.model.errors import Refused

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[-+]\d\d:?\d\d)?")
_HOSTLIST = re.compile(r"[A-Za-z][\w.\[\],-]*")


@dataclass(frozen=True, slots=True)
class Pasted:
    """Without a header, only the machine can tell which of the `words` names its nodes."""

    id: str | None
    clocks: list[str]
    words: list[str]
    is_running: bool = False
    elapsed: str = ""

    def span(self, zone: tzinfo) -> tuple[datetime, datetime | None] | None:
        """Of Submit, Eligible, Start and End, the latest two are the run."""
        found = sorted(instants(text, zone)[0] for text in self.clocks)
        if len(found) > 1 and not self.is_running:
            return found[-2], found[-1]
        if not found:
            return None
        lasted = None if self.is_running else duration(self.elapsed)
        return found[-1], found[-1] + lasted if lasted else None


def _is_hostlist(word: str) -> bool:
    try:
        return bool(_HOSTLIST.fullmatch(word) and hostlist.count(word))
    except Refused:
        return False


def read_pasted(text: str) -> Pasted:
    text = re.sub(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)", r"\1T\2", text.strip())
    words = [word for word in re.split(r"[|;\s]+", text) if word]
    if len(words) < 2:
        return Pasted(text or None, [], [])
    ids = [at for at, word in enumerate(words) if JOB_ID.fullmatch(word)]
    # An id leads its line, or follows a header. A number further on is a count of something.
    first = ids[0] if ids and (not ids[0] or words[0].lower().startswith("job")) else None
    job = None if first is None else words[first].partition(".")[0]
    steps = (at for at in ids if job and at != first and words[at].startswith(f"{job}."))
    words = words[first : next(steps, None)]
    return Pasted(
        job,
        [word for word in words if _TIME.fullmatch(word)],
        [word for word in words if _is_hostlist(word)],
        "Unknown" in words,
        next((word for word in words if duration(word)), ""),
    )
