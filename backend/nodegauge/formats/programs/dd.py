"""dd from GNU, BusyBox and BSD, in any language. The rate is bytes over seconds, unrounded."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program

_COMMA = r",\uff0c\u3001"  # East Asian languages have their own, and their own brackets
_SIZES = r"[(\uff08][^()\uff08\uff09\n]{1,40}[)\uff09]"
# Words are translated and may come first. The shape stays: bytes, seconds, and a rate per second.
_CLOSING = (
    rf"^(?:[^\d\n]{{0,24}}[^\d\n.,+-])?(\d{{1,20}}+)[^\d\n.(\uff08{_COMMA}]{{1,40}}+(?:{_SIZES})?"
    rf"(?:[^\d\n]{{0,40}}[{_COMMA}] ?(\d{{1,9}}(?:[.,]\d{{1,12}})?(?:e-\d\d)?)"
    rf"[^\d\n{_COMMA}]{{1,12}}[{_COMMA}] ?(?:[\d.,]{{1,12}}|Infinity) ?\S{{1,6}}/\S{{1,4}}"
    r"|(?<=transferred in )(\d{1,9}\.\d{1,9}) sec\w{0,4} \(\d+ bytes/sec\))"
)
_RECORDS = r"[^\d\n]{0,24}<I>\+<I>.{0,40}\n"
# An error ends the copy, so it stands right above the counts of records.
_ERROR = (
    rf"^(\S{{0,20}}dd: (?!(?i:warn|att|aver|avis|avviso|警告)).{{1,300}})\n{_RECORDS}{_RECORDS}\Z"
)
_ABOVE = 2_000  # characters above a closing line in which its command may stand


@dataclass(frozen=True, slots=True)
class _Closing:
    line: int
    size: int
    seconds: float
    above: Passage

    @property
    def records(self) -> tuple[int, int] | None:
        """The whole and the partial records written. A line of progress has none above it."""
        found = self.above.find(rf"^{_RECORDS}\Z")
        return found and (int(found[1]), int(found[2]))


def read(output: Passage) -> Iterator[PrintedRun]:
    closings = list(_closings(output))
    command = ""
    for closing, following in itertools.zip_longest(closings, closings[1:]):
        command = [command, *(found[0] for found in closing.above.each(r"\bdd .{0,300}"))][-1]
        if closing.records or not _is_progress(closing, following):
            yield _run(closing, command)
            command = ""


def _closings(output: Passage) -> Iterator[_Closing]:
    for part in output.split_after(_CLOSING):
        above, newline, last = part.text.rpartition("\n")
        if found := Passage(last).find(_CLOSING):
            seconds = float((found[2] or found[3]).replace(",", "."))
            text = re.sub(r"\n+", "\n", above[-_ABOVE:] + newline)
            yield _Closing(part.line + part.text.count("\n"), int(found[1]), seconds, Passage(text))


def _is_progress(closing: _Closing, following: _Closing | None) -> bool:
    """status=progress prints such a line on each second, in whole seconds since version 8.26."""
    if closing.seconds.is_integer() or following is None:
        return closing.seconds.is_integer()
    step = following.seconds - closing.seconds
    return closing.seconds % 1 < 0.1 and closing.size <= following.size and 0 < step < 1.1


def _io_mode(command: str) -> str | None:
    flags = ",".join(re.findall(r"\b(?:[io]flag|conv)=(\S+)", command)).split(",")
    synced = {"sync", "dsync"} & set(",".join(re.findall(r"oflag=(\S+)", command)).split(","))
    flushed = {"fsync", "fdatasync"} & set(flags)
    return "direct" if "direct" in flags else "sync" if synced else "flushed" if flushed else None


def _run(closing: _Closing, command: str) -> PrintedRun:
    run = PrintedRun("file-io", closing.line, failure=closing.above.word(_ERROR))
    size, seconds = closing.size, closing.seconds
    if not (size and seconds):
        run.failure = run.failure or "it copied nothing"
        return run
    # The output does not say which way the data went; an echoed command may.
    writes, reads = "if=/dev/zero" in command, "of=/dev/null" in command
    metric = "bandwidth" if writes == reads else "write" if writes else "read"
    run.add(metric, size / seconds, "B/s")
    run.add("time", seconds, "s")
    run.tag(file_size=size, io_mode=_io_mode(command))
    whole, partial = closing.records or (0, 0)
    if whole and not partial and size % whole == 0:
        run.tag(block_size=size // whole)
    return run


PROGRAM = Program(
    "dd",
    ("B/s\n", "B/秒", "+0 ", "+1 ", " copied, ", "bytes transferred in"),
    read,
    resource="storage",
    shares_names=True,
    one_node=True,
)
