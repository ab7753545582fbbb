"""OVERFLOW is not public, and neither is the layout of its timers. A site's recipe reads them."""

from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program

_ADVICE = (
    "the layout of its timers is not public; describe it in a recipe named overflow, or time the "
    "run with nodegauge-collect wrap"
)


def read(output: Passage) -> Iterator[PrintedRun]:
    yield PrintedRun("overflow", output.line, failure=_ADVICE)


PROGRAM = Program("overflow", (), read, resource="application", read_unmarked=read)
