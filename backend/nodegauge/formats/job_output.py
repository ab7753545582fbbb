"""Reads every benchmark that a job's output holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from nodegauge.formats.banners import Banners
from nodegauge.formats.clock import UNZONED
from nodegauge.formats.facts import RunStarts
from nodegauge.formats.hosts import Attribution, Hosts, Span
from nodegauge.formats.long_logs import Skimmer
from nodegauge.formats.over_limit import check_count
from nodegauge.formats.reading import Defaults
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program
from nodegauge.formats.speakers import Speaker, tidy, untangle
from nodegauge.model import hostlist

_Runs = list[tuple[Program, PrintedRun]]
_UNSIZED = "does not print the size of its job; tag ranks=N, or unlike runs are compared"


def find_runs(
    blocks: Iterable[str], programs: Sequence[Program], defaults: Defaults, asked_for: bool
) -> Iterator[tuple[str, PrintedRun]]:
    """Each run, with the name of its format."""

    def may_matter(block: str) -> bool:
        text = tidy([block]).text
        return asked_for or any(_is_marked(program, text) for program in programs)

    skimmer = Skimmer(may_matter)
    whole = tidy(skimmer.skim(blocks))
    marked = [program for program in programs if _is_marked(program, whole.text)]
    unmarked = [program for program in programs if program.read_unmarked and asked_for]
    if not marked and not unmarked:
        return
    speakers = untangle(whole, lambda text: any(_runs_of(text, marked, [])))
    heard: list[tuple[Speaker, _Runs]] = []
    figures = 0
    for speaker in speakers:
        heard.append((speaker, []))
        for program, run in _runs_of(speaker.text, marked, unmarked):
            run.line = speaker.lines[min(run.line or 1, len(speaker.lines)) - 1]
            check_count(figures := figures + max(1, len(run.figures)))
            heard[-1][1].append((program, run))
    common = Hosts(Banners(_layout(whole, [one for _, runs in heard for one in runs])))
    ranks = sum(bool(runs and speaker.rank) for speaker, runs in heard)
    said: set[str] = set()
    for speaker, runs in heard:
        own = common if speaker is whole else Hosts(Banners(_layout(speaker, runs), common.banners))
        around = _Surroundings(speaker, own, common, defaults, ranks > 1, said)
        for program, run in runs:
            run.resource = run.resource or program.resource
            if program.shares_names:
                run.tag(program=program.name)
            if len(speakers) > 2:
                run.note(rank=speaker.rank)
            around.complete(run, program)
    found = [(program.name, run) for _, runs in heard for program, run in runs]
    _tell_servers([run for _, run in found if "peer" in run.keys])
    if found and skimmer.skipped_lines:
        found[0][1].remarks.append(
            f"{skimmer.skipped_lines:,} lines far from any benchmark's output were not read; "
            "name the format to have them read"
        )
    yield from found


def _tell_servers(paired: list[PrintedRun]) -> None:
    """Pairs are judged by changing partners. The clients of one server can be compared directly."""
    clients = {run.node for run in paired}
    if len({run.keys["peer"] for run in paired}) == 1 < len(clients):
        for run in paired:
            run.note(server=run.keys.pop("peer"))


@dataclass(frozen=True, slots=True)
class _Surroundings:
    """What surrounds a run is a guess at it, so the sender's word counts for more."""

    speaker: Speaker
    own: Hosts
    common: Hosts
    defaults: Defaults
    is_one_of_many: bool  # ranks that each printed a run
    said: set[str]

    def _remark(self, run: PrintedRun, text: str) -> None:
        """Once in a file is enough."""
        if text not in self.said:
            self.said.add(text)
            run.remarks.append(text)

    def complete(self, run: PrintedRun, program: Program) -> None:
        line, banners, defaults = run.line or 1, self.own.banners, self.defaults
        if not run.remote and not hostlist.is_many(run.node or ""):
            run.node = self.speaker.node or run.node
        if not (run.node or defaults.node or run.remote):
            place = self._place(run, program, line)
            run.node = place.node
            if place.doubt and (run.figures or run.failed_check):
                self._remark(run, f"{program.name} is left without a node: {place.doubt}")
        if not (run.time or defaults.time):
            run.time = self.speaker.time_at(line) or banners.time(line)
        if run.time and run.time.tzinfo is UNZONED and (zone := banners.zone(line)):
            run.time = run.time.replace(tzinfo=zone)
        if "job" not in defaults.context and "job" not in run.keys:
            run.tag(job=banners.job(line))
        if "partition" not in {*defaults.context, *defaults.tags, *run.keys}:
            run.note(partition=banners.partition(line))
        if run.unsized and run.figures and not run.failed_check:
            self._size(run, program, line)

    def _place(self, run: PrintedRun, program: Program, line: int) -> Attribution:
        keys = self.defaults.tags | run.keys
        nodes = str(keys.get("nodes") or self.own.banners.nodes(line) or "")
        span = Span(
            program.one_node or run.one_node or "1" in (nodes, str(keys.get("ranks"))),
            nodes not in ("", "1"),
            run.resource == "network",
            str(run.keys.get("nodes", 1)) != "1",
        )
        place = self.own.place(line, run.benchmark, span)
        if place.node or place.doubt or self.own is self.common:
            return place
        if self.speaker.file:
            return Attribution(None if span.is_shared else self.speaker.node_of_file)
        if self.is_one_of_many and nodes != "1":
            span = replace(span, in_a_job_of_many=True)
        return self.common.place(line, run.benchmark, span)

    def _size(self, run: PrintedRun, program: Program, line: int) -> None:
        banners, given = self.own.banners, self.defaults.tags
        listed = run.node or self.defaults.node or ""
        size = {
            "ranks": banners.ranks(line),
            "nodes": banners.nodes(line) or (_count(listed) if hostlist.is_many(listed) else None),
        }
        run.tag(**{key: value for key, value in size.items() if key not in given | run.keys})
        if not (given | run.keys).keys() & size.keys():
            self._remark(run, f"{program.name} {_UNSIZED}")


def _count(nodes: str) -> int:
    return len(hostlist.expand(nodes))


def _layout(speaker: Speaker, runs: _Runs) -> RunStarts:
    lines = defaultdict(set)
    for _, run in runs:
        if run.figures or run.failure or run.failed_check or run.cut_off:
            lines[run.benchmark].add(run.line or 1)
    return RunStarts(speaker, {benchmark: sorted(own) for benchmark, own in lines.items()})


def _is_marked(program: Program, text: str) -> bool:
    return any(mark in text for mark in program.marks)


def _runs_of(
    text: str, marked: list[Program], unmarked: list[Program]
) -> Iterator[tuple[Program, PrintedRun]]:
    output = Passage(text)
    for program in marked:
        if _is_marked(program, output.text):
            yield from ((program, run) for run in program.read(output))
    for program in unmarked:
        if program.read_unmarked and program not in marked:
            yield from ((program, run) for run in program.read_unmarked(output))
