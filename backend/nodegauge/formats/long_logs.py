"""Of a very long log, only the stretches around benchmarks' output are kept in memory."""

from collections.abc import Callable, Iterable, Iterator

# Up to so many characters, everything is kept.
WHOLE_CHARACTERS = 24 * 2**20


class Skimmer:
    """Beyond that, a block is emptied unless it or a neighbour `is_marked`, or it is the last."""

    def __init__(self, is_marked: Callable[[str], bool]) -> None:
        self._is_marked = is_marked
        self.skipped_lines = 0

    def skim(self, blocks: Iterable[str]) -> Iterator[str]:
        read, held, before, marked = 0, "", False, False
        for block in blocks:
            after = read + len(block) <= WHOLE_CHARACTERS or self._is_marked(block)
            if read > WHOLE_CHARACTERS and not (before or marked or after):
                self.skipped_lines += (lines := held.count("\n"))
                held = "\n" * lines
            yield held
            read, held, before, marked = read + len(block), block, marked, after
        yield held
