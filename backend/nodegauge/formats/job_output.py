"""Reads every benchmark that a job's output holds."""

from collections.abc import Iterable, Iterator, Sequence

from nodegauge.formats.banners import Banners
from nodegauge.formats.reading import Defaults
from nodegauge.formats.run import Run
from nodegauge.formats.section import Program, Section
from nodegauge.formats.speakers import tidy, untangle


def find_runs(
    blocks: Iterable[str], programs: Sequence[Program], defaults: Defaults, asked_for: bool
) -> Iterator[tuple[str, Run]]:
    """Each run, with the name of its format."""
    whole = tidy(blocks)
    marked = [program for program in programs if _is_marked(program, whole.text)]
    unmarked = [program for program in programs if program.read_unmarked and asked_for]
    if not marked and not unmarked:
        return
    speakers = untangle(whole, lambda text: any(_runs_of(text, marked, [])))
    common = Banners(whole)
    for speaker in speakers:
        banners = common if speaker is whole else Banners(speaker, common)
        for program, run in _runs_of(speaker.text, marked, unmarked):
            line = run.line = speaker.lines[min(run.line or 1, len(speaker.lines)) - 1]
            run.resource = run.resource or program.resource
            if program.shares_names:
                run.tag(program=program.name)
            if len(speakers) > 2:
                run.note(rank=speaker.rank)
            # What surrounds a run is a guess at it, so the sender's word counts for more.
            run.node = speaker.node or run.node
            if not (run.node or defaults.node):
                run.node = banners.node(line, program.one_node)
            if not (run.time or defaults.time):
                run.time = speaker.time_at(line) or banners.time(line)
            if "job" not in defaults.context and "job" not in run.keys:
                run.tag(job=banners.job(line))
            yield program.name, run


def _is_marked(program: Program, text: str) -> bool:
    return any(mark in text for mark in program.marks)


def _runs_of(
    text: str, marked: list[Program], unmarked: list[Program]
) -> Iterator[tuple[Program, Run]]:
    output = Section(text)
    for program in marked:
        if _is_marked(program, output.text):
            yield from ((program, run) for run in program.read(output))
    for program in unmarked:
        if program.read_unmarked and program not in marked:
            yield from ((program, run) for run in program.read_unmarked(output))
