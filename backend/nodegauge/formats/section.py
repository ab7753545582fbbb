"""The line-reading tools that the formats of `programs` share.

A section's text is tidy: no colours or prefixes, no space at either end of a line, and single
spaces inside it. Patterns are regular expressions in which ^ and $ hold at each line, <N> captures
a number and <I> a whole number. To keep time linear, a pattern starts at ^ or with a fixed word,
has at most one open-ended `.*`, and crosses only a fixed number of lines.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from nodegauge.formats.clock import printed_time
from nodegauge.formats.run import PrintedRun
from nodegauge.model.traits import Resource

NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eEdD][-+]?\d++)?+"
_IS_NUMBER = re.compile(NUMBER, re.ASCII).fullmatch


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    whole = pattern.replace("<N>", f"({NUMBER})").replace("<I>", r"(\d{1,18}+)(?![\d.])")
    return re.compile(whole, re.MULTILINE | re.ASCII)


def number(text: str | None) -> float | None:
    """The value of a number as C or Fortran prints it; None for anything else."""
    return float(text.lower().replace("d", "e")) if text and _IS_NUMBER(text) else None


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of a job's output, and the line on which it starts."""

    text: str
    line: int = 1

    def find(self, pattern: str) -> re.Match[str] | None:
        return compiled(pattern).search(self.text)

    def each(self, pattern: str) -> Iterator[re.Match[str]]:
        return compiled(pattern).finditer(self.text)

    def word(self, pattern: str) -> str | None:
        """The first group that the first match filled."""
        match = self.find(pattern)
        return next(filter(None, match.groups()), None) if match else None

    def number(self, pattern: str) -> float | None:
        return number(self.word(pattern))

    def count(self, pattern: str) -> int | None:
        word = self.word(pattern)
        return int(word) if word else None

    def time(self, pattern: str) -> datetime | None:
        return printed_time(self.word(pattern))

    def line_of(self, pattern: str) -> int:
        """Where the first match stands. What is printed above a run's line is its banner."""
        match = self.find(pattern)
        return self.line + (self.text.count("\n", 0, match.start()) if match else 0)

    def quote(self, pattern: str) -> str | None:
        """The whole line of the first match, to give as the reason of a failure."""
        match = self.find(pattern)
        if not match:
            return None
        start = self.text.rfind("\n", 0, match.start()) + 1
        return self.text[start : start + 160].partition("\n")[0]

    def split(self, pattern: str) -> Iterator["Passage"]:
        """A section from each match to the next."""
        starts = [match.start() for match in self.each(pattern)]
        return self._between([*starts, len(self.text)])

    def split_with_lead(self, pattern: str) -> Iterator["Passage"]:
        """The same, after the text before the first match: a run may have lost its banner."""
        starts = [match.start() for match in self.each(pattern)]
        return self._between([0, *starts, len(self.text)])

    def split_after(self, pattern: str) -> Iterator["Passage"]:
        """A section up to the end of each match, and then the rest."""
        return self._between([0, *(match.end() for match in self.each(pattern)), len(self.text)])

    def until(self, pattern: str) -> "Passage":
        """The text before the first match below the first line."""
        match = compiled(pattern).search(self.text, self.text.find("\n") + 1 or len(self.text))
        return Passage(self.text[: match.start()], self.line) if match else self

    def _between(self, cuts: list[int]) -> Iterator["Passage"]:
        line = self.line + self.text.count("\n", 0, cuts[0])
        for start, end in itertools.pairwise(cuts):
            if end > start:
                yield Passage(self.text[start:end], line)
                line += self.text.count("\n", start, end)

    def rows(self, width: int) -> Iterator[list[str]]:
        """The lines of this many cells that start with a number, unless the file ends in one."""
        above = None
        for match in self.each(r"^[-+.]?\d.*"):
            cells = match[0].split(" ")
            if len(cells) != width or not _IS_NUMBER(cells[0]):
                continue
            if match.end() < len(self.text) or _looks_whole(cells[-1], above):
                above = cells[-1]
                yield cells

    def sized_rows(self, width: int) -> Iterator[list[str]]:
        """Rows that start with a message size, told from other programs' numbers by their order.

        Sizes rise; one comes again only where two runs wrote at once.
        """
        sizes: set[int] = set()
        largest = -1
        for cells in self.rows(width):
            size = int(cells[0]) if re.fullmatch(r"[0-9]{1,18}", cells[0]) else -1
            plain = not any(re.search(r"\d[eE]|\.\d{7}", cell) for cell in cells[1:])
            if plain and (size > largest or size in sizes):
                largest = max(size, largest)
                sizes.add(size)
                yield cells


def _looks_whole(cell: str, above: str | None) -> bool:
    """Without a line end, only the cell above can tell whether the last one lost digits."""
    decimals = len(cell.partition(".")[2])
    if above is None:
        return decimals >= 2
    return decimals >= len(above.partition(".")[2]) if "." in above else len(cell) >= len(above)


@dataclass(frozen=True, slots=True)
class Program:
    """A format of job output. `read` is tried on any output that holds one of the `marks`."""

    name: str
    marks: tuple[str, ...]
    read: Callable[[Passage], Iterable[PrintedRun]]
    resource: Resource | None = None  # what its runs exercise, unless they say so themselves
    # Its results take the names of our own kernels, and the tag `program` keeps them apart.
    shares_names: bool = False
    one_node: bool = False  # it cannot span nodes, so the job's host is its node
    read_unmarked: Callable[[Passage], Iterable[PrintedRun]] | None = (
        None  # only when asked for by name
    )
