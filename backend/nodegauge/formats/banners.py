"""What schedulers and job scripts print around a benchmark: the date, the job and its size."""

from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import pairwise

from nodegauge.formats.clock import UNZONED, printed_time
from nodegauge.formats.facts import Facts, RunStarts

DATE = (
    r"[A-Z][a-z]{2},? (?:[A-Z][a-z]{2} \d\d?|\d\d? [A-Z][a-z]{2})(?: \d{4})? "
    r"\d\d:\d\d:\d\d(?: [AP]M)?(?: [A-Z]{2,5}| [-+]\d{2,4})?(?: \d{4})?"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z| ?[-+]\d\d:?\d\d)?|1\d{9}"
)
LEAD = r"^[#=*+> -]{0,40}"
_STARTED = rf"^(?:{LEAD[1:]}(?i:(?:job )?(?:start|date|beg[ai]n))[A-Za-z ]{{0,24}}:? ?)?({DATE})$"
_JOB = rf"(?i){LEAD}(?:slurm_|pbs_|lsb_)?job[ _]?id ?[:=] ?(\d[\w.\[\]-]{{0,60}})$"
_PARTITION = rf"(?i){LEAD}(?:slurm_(?:job_)?|job )?partition ?[:=] ?([a-z][\w.-]{{0,60}})$"
_COUNT = rf"{LEAD}(?i:(?:total |number of |num[ _]?|n)?(?:%s)|%s) ?[:=] ?<I>$"
# A command that the script echoed.
_LAUNCH = r"^(?:.{0,80}[ /$])?(?:srun|mpirun|mpiexec|aprun|jsrun)(?: \S{1,200}){0,20}? (?:%s)<I>"
_RANKS = "|".join(
    (
        _COUNT % ("(?:mpi )?(?:processes|ranks|tasks)", "slurm_n(?:tasks|procs)|pbs_np"),
        _LAUNCH % "--?np? ?|--ntasks[ =]",
    )
)
_NODES = "|".join(
    (
        _COUNT % ("nodes", "slurm_(?:nnodes|job_num_nodes)|pbs_num_nodes"),
        _LAUNCH.replace("|mpirun|mpiexec|aprun|jsrun", "") % "-N ?|--nodes[ =]",
    )
)


class Banners:
    """For the run on a line, each fact that was printed for it."""

    def __init__(self, layout: RunStarts, around: "Banners | None" = None) -> None:
        self.layout, self._around = layout, around
        self._facts: dict[str, Facts] = {}

    @cached_property
    def borders(self) -> list[int]:
        """Where a job ends: at its epilogue, or at the last run before another job's id."""
        layout = self.layout
        jobs = layout.placed(layout.found(_JOB))
        starts = [job.line for job in jobs[:1]]
        starts += [job.line for last, job in pairwise(jobs) if job.text != last.text]
        ends = [line for start in starts for line in layout.runs_before(start)]
        return sorted({line + 1 for line in ends} | set(layout.epilogues))

    def _said(self, pattern: str, line: int) -> str | None:
        if pattern not in self._facts:
            facts = self.layout.placed(self.layout.found(pattern))
            self._facts[pattern] = Facts(facts, self.borders if facts else ())
        if fact := self._facts[pattern].of(line):
            return fact.text
        return self._around._said(pattern, line) if self._around else None

    def time(self, line: int) -> datetime | None:
        text = self._said(_STARTED, line)
        if text and text.isdigit():
            return datetime.fromtimestamp(int(text), UTC)
        return printed_time(text)

    def zone(self, line: int) -> tzinfo | None:
        """The zone of the clock that `date` read, which is that of the programs' local times."""
        text = self._said(_STARTED, line) or ""
        time = None if text.isdigit() or text.endswith("Z") else printed_time(text)
        return time.tzinfo if time and time.tzinfo is not UNZONED else None

    def job(self, line: int) -> str | None:
        return self._said(_JOB, line)

    def partition(self, line: int) -> str | None:
        return self._said(_PARTITION, line)

    def ranks(self, line: int) -> str | None:
        return self._said(_RANKS, line)

    def nodes(self, line: int) -> str | None:
        return self._said(_NODES, line)
