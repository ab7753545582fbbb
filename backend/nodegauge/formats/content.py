"""A file's bytes, which can be read more than once and need not fit in memory unpacked."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO

import chardet

from nodegauge.formats.over_limit import OverLimit
from nodegauge.model import limits

HEAD_BYTES = 64 * 1024
# Large enough for polars to run at full speed, small enough to keep its working memory low.
BLOCK_BYTES = 2 * limits.MIB
# Lines cost time whatever they hold. This leaves room for an empty one after each measurement.
MOST_LINES = 5_000_000

# Among all code pages, the few letters of a short file could not decide.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@dataclass(frozen=True)
class Content:
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(lambda: io.BytesIO(data))

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        data = self.read()
        found = chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
        )
        return found["encoding"] or "utf-8"  # it names none for plain text full of colour codes

    @cached_property
    def opening(self) -> str:
        """The start of the text, to tell its format by."""
        return self.head.decode(self.encoding, "replace").replace("\ufeff", "")

    @cached_property
    def _line_count(self) -> int:
        with self.open() as stream:
            blocks = iter(partial(stream.read, BLOCK_BYTES), b"")
            return sum(max(block.count(b"\n"), block.count(b"\r")) for block in blocks)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def text(self) -> str:
        """All of the text, however long its lines: a JSON document may be one line."""
        return self.read().decode(self.encoding, "replace").lstrip("\ufeff")

    def blocks(self) -> Iterator[str]:
        """The text in pieces of whole lines. Every kind of line end becomes a newline."""
        if self._line_count > MOST_LINES:
            raise OverLimit(f"the file is over the limit of {MOST_LINES:,} lines; split it")
        with io.TextIOWrapper(self.open(), self.encoding, "replace") as stream:
            while block := stream.read(BLOCK_BYTES):
                if not block.endswith("\n"):
                    block += stream.readline(limits.LINE_BYTES + 1)
                _check_lines(block)
                yield block.replace("\ufeff", "")


def _check_lines(block: str) -> None:
    start = 0
    while len(block) - start > limits.LINE_BYTES:
        end = block.rfind("\n", start, start + limits.LINE_BYTES + 1)
        if end < 0:
            raise OverLimit(f"a line is over the limit of {limits.LINE_BYTES:,} bytes")
        start = end + 1
