"""The node of a run that does not name it. No node is better than a wrong one.

A job's output names nodes in three ways. A scheduler lists the job's nodes. A heading names the
node of one turn of a loop. A script prints its own host, which need not be where it starts a run.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from nodegauge.formats.banners import DATE, LEAD, Banners
from nodegauge.formats.facts import Fact, Facts
from nodegauge.formats.run import short_host
from nodegauge.formats.section import Passage
from nodegauge.formats.speakers import NODE_NAME
from nodegauge.model import hostlist
from nodegauge.model.errors import Refused

_ANY = r"[A-Za-z][\w.-]{0,100}|\d{1,3}(?:\.\d{1,3}){3}"
_MANY = r"[A-Za-z][\w.,\[\]-]{0,2000}"
_RULE = r"[#=*+<>~_ \[\]-]"

_LISTS = (
    rf"(?i){LEAD}(?:(?:slurm_(?:job_)?|job )?node ?list|(?:hosts|nodes) allocated|"
    r"nodes(?=\W{1,3}[a-z][\w-]{0,60}[\d\[])|allocated (?:nodes|hosts)|lsb_hosts|exec_host)"
    r"(?:\(s\))? ?[:=] ?([a-z][\w.,+*/ \[\]-]{0,2000})$",
    rf"(?i){LEAD}(?:job (?:is )?)?running on (?:host|node)(?:s|\(s\)):? "
    r"([a-z][\w., \[\]-]{0,2000})$",
    rf"^salloc: Nodes ({_MANY}) are ready",
)
_HEADINGS = (
    rf"^({_ANY}) \| (?:CHANGED|SUCCESS|FAILED|UNREACHABLE)\b",  # Ansible
    rf"^-{{15,16}}\n({_MANY})(?: \(\d+\))?\n-{{15,16}}$",  # dshbak and clush -b
    rf"^(?:ok|changed|fatal): \[({_ANY})\](?:: FAILED!)? =>",  # a playbook
    rf"^{_RULE}{{0,80}}(?i:test|check|benchmark|screen)ing (?:node |host )?({NODE_NAME})[^\w\n]*+$",
    rf"^(?:.{{0,80}}[$#+] )?(?:ssh(?: -\w)? (?:\w{{1,32}}@)?"
    rf"|srun .{{0,200}}?(?<= )(?:-w ?|--nodelist[ =]))({_MANY})(?: |$)",
)
# pssh prints a host's line above what it gathered, and below what it passed on at once.
_PSSH = rf"^\[\d{{1,9}}\] \d\d:\d\d:\d\d \[(?:SUCCESS|FAILURE)\] (?:\w{{1,32}}@)?({_ANY})"
# These may as well be labels: `=== cn01 ===`, `==> cn01.out <==`, `Results for cn01:`, `cn01:`.
_TITLE = (
    rf"^(?!{NODE_NAME}$){_RULE}{{0,80}}+"
    r"(?:(?:[\w-]{1,20} ){1,3}(?i:on|for|from|of) )?(?i:(?:node|host):? )?"
    rf"({NODE_NAME})(?:\.(?:out|log|txt))?(?::|[ .]{{0,4}}{_RULE}{{0,80}}+)$"
)
_TURNS = (*_HEADINGS, _PSSH, _TITLE)
_OWN_HOST = (
    rf"(?i){LEAD}(?:host ?name|host|node(?: ?name)?|slurmd_nodename) ?[:=] ?(?:({_ANY})[ #=*-]*+)?$"
)
_RUNNING = rf"(?i){LEAD}(?:job (?:is )?)?running on(?: host| node)?:? ({_ANY})[ #=*-]*+$"
_UNAME = rf"^Linux ({_ANY}) \d\.\d"
_PROMPT = rf"^(?:\(\S{{1,40}}\) )?\[?[\w.-]{{1,32}}@({NODE_NAME})[: ].{{0,100}}?[$#] "
# The output of `hostname` has a number, and nothing else to tell it from a label. So it counts only
# in a file where it comes first or stands beside a date.
_BARE = rf"^((?:{NODE_NAME}\n)+)"
_SURELY_BARE = rf"\A\n*{NODE_NAME}$|^{NODE_NAME}\n(?:{DATE})$|^(?:{DATE})\n{NODE_NAME}$"
# What a script starts after these runs elsewhere.
_LEAVES = (
    r"^(?:srun: job \d+ (?:queued|has been)|salloc: (?:Pending|Granted)|Submitted batch job)()"
    r"|^.{0,160}[$#+] (?:ssh|pdsh|clush|sbatch|qsub|bsub|cat|tail|head|grep|less|more) ()"
)
_LOGIN = re.compile(r"(?i)log[io]n|head|master|front|submit|gateway|mgmt|admin|^(?:ln|uan|fe)-?\d")
_NAMES_A_PEER = r"(?!.{0,80}(?i:iperf|ib_\w|connect|remote|server|peer|ping|ucx|nccl))"
_MOST_SHAPES = 8

_NO_TURN = "it is not under a name of its own, as the other runs are"
_TORN = "the names between the runs may be of those above them or below"
_DISAGREE = "the lines around it name different nodes"


@dataclass(frozen=True, slots=True)
class Span:
    """What is known of a run's size."""

    one_node: bool  # it cannot have spanned nodes
    in_a_job_of_many: bool  # or is one of several copies that a launcher started
    needs_a_peer: bool
    says_many: bool  # the run itself counts several nodes

    @property
    def is_shared(self) -> bool:
        """Whether other nodes surely or most likely took part."""
        return not self.one_node and (self.needs_a_peer or self.in_a_job_of_many)


@dataclass(frozen=True, slots=True)
class Attribution:
    node: str | None = None
    doubt: str | None = None  # why a name that stands near the run is not taken


class Hosts:
    """The names in one speaker's text."""

    def __init__(self, banners: Banners) -> None:
        self.banners, self._layout = banners, banners.layout

    def place(self, line: int, benchmark: str, span: Span) -> Attribution:
        listed, host = self._lists.of(line), self._hosts.of(line)
        if host and listed and not _agree(host, listed):
            # In one banner the scheduler knows best. Otherwise the older one is another job's.
            first, last = sorted((host, listed), key=lambda fact: fact.line)
            apart = self._layout.has_run(first.line, last.line)
            if apart and last.closes:
                return Attribution(doubt=_DISAGREE)
            if last is host and (apart or host.form in (*_HEADINGS, _PSSH)):
                listed = None
            else:
                host = None
        if any(fact and fact.form in self._torn for fact in (host, listed)):
            return Attribution(doubt=_TORN)
        names = _members(listed.text) if listed else []
        if listed and len(names) == 1 and not (host and host.text is None):
            return self._in_its_turn(listed, line, benchmark)
        whole_job = Attribution(",".join(names) if names[1:] and not span.one_node else None)
        if host is None:
            return whole_job
        if host.text is None:
            return (
                whole_job if whole_job.node else Attribution(doubt=_NO_TURN if host.form else None)
            )
        name = next(iter(_members(host.text)), "")
        if _members(host.text)[1:]:
            return (
                Attribution(host.text)
                if "srun" in host.form and not span.one_node
                else Attribution()
            )
        if host.form in _TURNS or self._is_loop(listed):
            # In a loop, the size of the job is not that of a turn.
            if not span.one_node and (span.needs_a_peer or span.says_many):
                return whole_job
            return self._in_its_turn(host, line, benchmark)
        if whole_job.node or span.is_shared:
            return whole_job
        if _LOGIN.search(name):
            return Attribution(
                doubt=f"{name} looks like a login node; if it ran there, give --node"
            )
        if names or span.in_a_job_of_many:
            return Attribution(doubt=f"{name} ran the script, and its job had other nodes too")
        if not span.one_node:
            return Attribution(doubt=f"its ranks may span nodes; if all ran on {name}, tag nodes=1")
        return self._in_its_turn(host, line, benchmark)

    def _in_its_turn(self, name: Fact, line: int, benchmark: str) -> Attribution:
        """A name with more runs than the others has those of a turn that printed none."""
        if (name.form, benchmark, line) in self._surplus:
            return Attribution(doubt=_NO_TURN)
        return Attribution(next(iter(_members(name.text)), None))

    @cached_property
    def _surplus(self) -> set[tuple[str, str, int]]:
        surplus: set[tuple[str, str, int]] = set()
        for facts in (self._lists, self._hosts):
            for benchmark, lines in self._layout.benchmarks.items():
                turns: dict[Fact, list[int]] = defaultdict(list)
                for line in lines:
                    if (fact := facts.of(line)) and fact.text:
                        turns[fact].append(line)
                if len({fact.text for fact in turns}) < 2:
                    continue
                counts = Counter(map(len, turns.values()))
                usual = max(sorted(counts), key=counts.__getitem__)
                for fact, own in turns.items():
                    rest = own[:-usual] if fact.closes else own[usual:]
                    # A lost turn has as many runs as any other.
                    if len(rest) % usual == 0:
                        surplus.update((fact.form, benchmark, line) for line in rest)
        return surplus

    def _is_loop(self, listed: Fact | None) -> bool:
        return listed is not None and listed in self._looped

    @cached_property
    def _looped(self) -> set[Fact]:
        """The lists of jobs in which several nodes say their names, each before its own runs."""
        named: dict[Fact, set[str]] = defaultdict(set)
        for line in self._layout.runs:
            if (listed := self._lists.of(line)) and (host := self._hosts.of(line)) and host.text:
                named[listed].update({short_host(host.text)} & set(_members(listed.text)))
        return {listed for listed, names in named.items() if len(names) > 1}

    @cached_property
    def _forms(self) -> dict[str, list[Fact]]:
        layout = self._layout
        forms = {form: list(layout.found(form)) for form in (*_HEADINGS, _RUNNING, _PROMPT)}
        either = [*_LISTS, _PSSH, _OWN_HOST, _UNAME]
        if Passage(layout.speaker.text).find(_SURELY_BARE):
            either.append(_BARE)
        forms |= {form: layout.placed(layout.found(form)) for form in either}
        for form in _LISTS:
            forms[form] = [fact for fact in forms[form] if _is_list(fact.text)]
        taken = {fact.line for facts in forms.values() for fact in facts}
        forms[_TITLE] = [fact for fact in layout.found(_TITLE) if fact.line not in taken]
        return forms

    @cached_property
    def _torn(self) -> set[str]:
        either = (_LISTS[0], _PSSH, _OWN_HOST, _UNAME, _BARE)
        return {form for form in either if self._layout.is_torn(self._forms.get(form, []))}

    @cached_property
    def _borders(self) -> list[int]:
        closing = {fact.line for facts in self._forms.values() for fact in facts if fact.closes}
        return sorted({*self.banners.borders, *closing})

    @cached_property
    def _lists(self) -> Facts:
        return Facts((fact for form in _LISTS for fact in self._forms[form]), self._borders)

    @cached_property
    def _hosts(self) -> Facts:
        names = [fact for form, own in self._forms.items() if form not in _LISTS for fact in own]
        leaves = [Fact(fact.line, None) for fact in self._layout.found(_LEAVES)]
        headed = {fact.line for fact in names if fact.form in _HEADINGS}
        names += [fact for fact in leaves if fact.line not in headed]
        # Of two on one line, such as a prompt and its ssh, the heading counts.
        names.sort(key=lambda fact: (fact.line, fact.form in _HEADINGS))
        return Facts([*self._strangers(Facts(names)), *_without_echoes(names)], self._borders)

    def _strangers(self, names: Facts) -> Iterator[Fact]:
        """A short line with a name like those known may be a heading in a form that is not."""
        known = [*names.all, *self._lists.all]
        shapes = Counter(_shape(name) for fact in known for name in _members(fact.text)[:1])
        alike = "|".join(shape for shape, _ in shapes.most_common(_MOST_SHAPES) if r"\d" in shape)
        if not alike:
            return
        taken = {fact.line + step for fact in known for step in range(_height(fact))}
        form = rf"^{_NAMES_A_PEER}(?=.{{0,80}}$).{{0,78}}?(?<![A-Za-z\d.])({alike})(?![A-Za-z\d])"
        for fact in self._layout.found(form):
            current = names.of(fact.line)
            opens = current and not current.closes and fact.text not in _members(current.text)
            if opens and fact.line not in taken:
                yield Fact(fact.line, None, form)


def _without_echoes(names: list[Fact]) -> Iterator[Fact]:
    """A turn that says its own name below its heading is still that turn."""
    heading = None
    for fact in names:
        if fact.form in _TURNS:
            heading = fact
        elif not (heading and _members(fact.text) == _members(heading.text)) or fact.closes:
            heading = None
        yield replace(fact, form=heading.form) if heading else fact


def _height(fact: Fact) -> int:
    return 3 if fact.form == _HEADINGS[1] else max(1, (fact.text or "").count("\n"))


def _shape(name: str) -> str:
    return re.sub(r"\d+", r"\\d+", re.escape(name))


def _is_list(text: str | None) -> bool:
    """`Nodes: all of them` is none."""
    names = _members(text)
    return len(names) == 1 or (bool(names) and all(re.search(r"\d", name) for name in names))


def _agree(host: Fact, listed: Fact) -> bool:
    return set(_members(host.text)) <= set(_members(listed.text))


@lru_cache(maxsize=256)
def _members(text: str | None) -> list[str]:
    """The names in a list as Slurm, PBS (`n1/0*8+n2/0*8`) or a shell writes it."""
    try:
        names = hostlist.expand(re.sub(r"[/*][\d*-]*|\+", " ", text or ""))
    except Refused:
        return []
    return list(dict.fromkeys(map(short_host, names)))
