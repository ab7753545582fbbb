"""Which of the lines that scripts and schedulers print, above runs or below them, is a run's."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nodegauge.formats.section import Passage
from nodegauge.formats.speakers import Speaker

_EPILOGUE = (
    r"(?i)^\W{0,80}(?:\w{1,12} ){0,3}"
    r"(epilog(?:ue)?|resource usage|job (?:statistics|summary|report|efficiency))\b.{0,100}$"
)


@dataclass(frozen=True, slots=True)
class Fact:
    """Without `text`, it only ends what was said before."""

    line: int
    text: str | None
    form: str = ""  # the pattern that found it
    closes: bool = False  # it speaks of the runs above it, as an epilogue does


@dataclass(frozen=True)
class RunStarts:
    """A speaker's text, and the lines on which each benchmark's runs start, in order."""

    speaker: Speaker
    benchmarks: dict[str, list[int]]

    @cached_property
    def runs(self) -> list[int]:
        return sorted(line for lines in self.benchmarks.values() for line in lines)

    @cached_property
    def epilogues(self) -> list[int]:
        return [fact.line for fact in self.found(_EPILOGUE)]

    def found(self, pattern: str) -> Iterator[Fact]:
        for part in Passage(self.speaker.text).split(pattern):
            yield Fact(self.speaker.lines[part.line - 1], part.word(pattern), pattern)

    def has_run(self, start: int, end: int) -> bool:
        return bool(between(self.runs, start, end))

    def runs_before(self, line: int) -> Sequence[int]:
        """The last run above a line, if there is one."""
        return between(self.runs, 0, line - 1)[1:]

    def placed(self, facts: Iterable[Fact]) -> list[Fact]:
        """Facts of one form. They close runs if none opens the first and one follows the last."""
        found = list(facts)
        if not found or not self.runs or found[-1].line <= self.runs[-1]:
            return found
        if found[0].line > self.runs[0]:
            return [replace(fact, closes=True) for fact in found]
        # The same form above and below: only an epilogue's title can tell which is which.
        if not between(self.epilogues, self.runs[-1], found[-1].line):
            return found
        for at in range(1, len(found)):
            titles = between(self.epilogues, found[at - 1].line, found[at].line)
            if titles and not self.has_run(titles[-1], found[at].line):
                found[at] = replace(found[at], closes=True)
        return found

    def is_torn(self, facts: Sequence[Fact]) -> bool:
        """Whether they stand only between a benchmark's runs, and so might open or close them."""
        if not facts or not self.runs or facts[-1].line > self.runs[-1]:
            return False
        return any(
            lines[0] < facts[0].line and facts[-1].line < lines[-1]
            for lines in self.benchmarks.values()
        )


class Facts:
    """The facts of one kind. None reaches across one of the `borders` between jobs."""

    def __init__(self, facts: Iterable[Fact], borders: Sequence[int] = ()) -> None:
        self.all = sorted(facts, key=lambda fact: fact.line)
        self._borders = borders

    def of(self, line: int) -> Fact | None:
        """The one that opens the run on this line, or else the one that closes it."""
        at = bisect.bisect_right(self.all, line, key=lambda fact: fact.line)
        above = self.all[at - 1] if at else None
        if above and not above.closes and not between(self._borders, above.line, line):
            return above
        return self.all[at] if at < len(self.all) and self.all[at].closes else None


def between(lines: Sequence[int], start: int, end: int) -> Sequence[int]:
    """The first and last of these sorted lines after `start` and up to `end`, if there are any."""
    low, high = bisect.bisect_right(lines, start), bisect.bisect_right(lines, end)
    return (lines[low], lines[high - 1]) if low < high else ()
