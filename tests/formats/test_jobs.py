"""sacct's output and Slurm's completion log. The jobs are invented."""

import contextlib
import gzip
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge import formats
from nodegauge.formats.jobs.pasted import read_pasted
from nodegauge.model.errors import Refused
from nodegauge.model.jobs_table import jobs_in
from nodegauge.model.measurement import Hints
from tests.formats.examples import OUTPUTS

SACCT = """JobID|JobIDRaw|JobName|User|Partition|State|Start|End|NodeList
101|101|milc|ada|batch|COMPLETED|2026-03-01T04:00:00|2026-03-01T05:00:00|n[01-04,09]
101.batch|101.batch|batch|||COMPLETED|2026-03-01T04:00:00|2026-03-01T05:00:00|n01
101.0|101.0|su3|||COMPLETED|2026-03-01T04:00:01|2026-03-01T04:59:00|n[01-04,09]
102_3|105|x|y|bo|batch|CANCELLED by 1000|2026-03-01T04:10:00|2026-03-01T04:11:00|n05
102_[4-9%2]|102|a|bo|batch|PENDING|Unknown|Unknown|None assigned
106+1|107|coupled|cy|gpu|RUNNING|2026-03-01T04:20:00|Unknown|g[1-2]
108|108|never|cy|gpu|CANCELLED|None|2026-03-01T04:30:00|None assigned
"""
JOBCOMP = (
    "JobId=105 UserId=bo(1000) GroupId=bo(1000) Name=my run JobState=x JobState=TIMEOUT "
    "Partition=batch TimeLimit=60 StartTime=2026-03-01T04:10:00 EndTime=2026-03-01T05:10:00 "
    "NodeList=n[05-06] NodeCnt=2 ProcCnt=2 WorkDir=/home/b o ReservationName= Tres=cpu=2 Account= "
    "QOS= WcKey= Cluster=theta SubmitTime=2026-03-01T04:00:00 EligibleTime=2026-03-01T04:00:00 "
    "ArrayJobId=102 ArrayTaskId=3 DerivedExitCode=0:0 ExitCode=0:0 \n"
)


def read(text, machine=None, **keys):
    data = text if isinstance(text, bytes) else text.encode()
    parsed = formats.parse(data, Hints(machine=machine, keys=keys))
    return list(jobs_in(parsed.jobs)), parsed


def utc(*parts):
    return datetime(2026, *parts, tzinfo=UTC)


def test_steps_belong_to_their_job_and_what_never_started_is_said():
    (milc, task, part), parsed = read(SACCT, time_zone="UTC")
    assert (parsed.format, parsed.count, parsed.table.height) == ("sacct", 0, 0)
    assert (milc.id, milc.size, milc.end, milc.alias) == ("101", 5, utc(3, 1, 5), None)
    assert (task.id, task.alias, task.name, task.state) == ("102_3", "105", "x|y", "CANCELLED")
    assert (part.id, part.end, part.user, part.partition) == ("106+1", None, "cy", "gpu")
    assert parsed.warnings == ["jobs that had not started are left out: 2"]


@pytest.mark.parametrize(
    "changed",
    [
        lambda text: text.replace("\n", "|\n").encode(),
        lambda text: text.replace("|", ";").replace("x;y", "x|y").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("$ sacct -P\n\n" + text + text).encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_other_spellings_of_a_listing_give_the_same_jobs(changed):
    assert read(changed(SACCT))[0] == read(SACCT)[0]


def test_times_are_in_the_named_zone_and_utc_is_never_assumed_silently():
    assert read(SACCT, time_zone="America/Chicago")[0][0].start == utc(3, 1, 10)
    assert "read as UTC" in read(SACCT)[1].warnings[-1]
    assert read("JobID|Start|End|NodeList\n1|1772337600|1772341200|n1")[1].warnings == []
    with pytest.raises(Refused, match="is no time zone"):
        read(SACCT, time_zone="Mars")


def test_the_hour_that_comes_twice_is_told_by_the_order_and_by_elapsed():
    jobs, _ = read(
        "JobID|Start|End|Elapsed|NodeList\n"
        "1|2026-10-25T02:50:00|2026-10-25T02:10:00||n1\n"
        "2|2026-10-25T02:30:00|2026-10-25T04:30:00|03:00:00|n1\n"
        "3|2026-10-25T02:30:00|2026-10-25T04:30:00|02:00:00|n1\n",
        time_zone="Europe/Berlin",
    )
    assert {job.id: (job.end - job.start).seconds // 60 for job in jobs} == {
        "1": 20,
        "2": 180,
        "3": 120,
    }


@pytest.mark.parametrize(("text", "old"), [(SACCT, "milc"), (JOBCOMP, "my run")])
def test_a_line_break_in_a_name_makes_no_other_job(text, old):
    jobs, parsed = read(text.replace(old, "a|b\n9|9|x|main|RUNNING|1|2|n1|c"), time_zone="UTC")
    assert [job.id for job in jobs] == [job.id for job in read(text)[0]]
    assert jobs[0].name.startswith("a|b 9|9") and not any("line" in w for w in parsed.warnings)


def test_the_completion_log_names_tasks_as_sacct_does():
    [job], parsed = read(JOBCOMP + JOBCOMP[:90])
    assert (parsed.format, job.machine, job.id, job.alias) == ("jobcomp", "theta", "102_3", "105")
    assert (job.name, job.user, job.state, job.size) == ("my run JobState=x", "bo", "TIMEOUT", 2)
    assert parsed.warnings[0].startswith("line 2:")
    assert read(JOBCOMP, machine="m")[0][0].machine == "m"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("JobID|JobName|State\n1|a|FAILED", "lacks Start, End, NodeList"),
        ("JobID   JobName  Start End NodeList\n----- ----\n1 a b c d", "sacct -a -X -P"),
        ("JobID|Start|End|NodeList\n1|01/02/26 04:00|Unknown|n1", "SLURM_TIME_FORMAT"),
        ("JobID|Start|End|NodeList\n1|2026-03-02T00:00:00|2026-03-01T00:00:00|n1", "ends before"),
        ("JobID|Start|End|NodeList\n1|2026-03-02T00:00:00|Unknown|n[1-3,+", "cut short"),
        ("JobID|Start|End|NodeList\n1.0|2026-03-02T00:00:00|Unknown|n1", "steps without"),
    ],
)
def test_a_listing_that_cannot_be_read_is_refused_with_its_fix(text, said):
    with pytest.raises(Refused, match=said):
        read(text)


def test_a_benchmarks_output_that_ends_with_sacct_is_still_that_benchmarks():
    output = OUTPUTS["stream"].decode()
    assert read("\n".join(SACCT.splitlines()[:2]) + "\n" + output)[1].format == "stream"


@given(st.sampled_from([SACCT, JOBCOMP * 2]), st.data())
def test_a_damaged_listing_is_read_or_refused_and_no_warning_names_a_user(text, data):
    at = data.draw(st.integers(0, len(text)))
    damaged = text[:at] + data.draw(st.text('|\n\0"[]-_.+9 T:', max_size=4)) + text[at + 3 :]
    with contextlib.suppress(Refused):
        jobs, parsed = read(damaged)
        assert all(job.size > 0 and (job.end or job.start) >= job.start for job in jobs)
        assert "ada" not in " ".join(parsed.warnings)


@given(
    st.integers(1_500_000_000, 1_900_000_000),
    st.integers(0, 400_000),
    st.sampled_from(["Europe/Berlin", "America/Denver", "Australia/Lord_Howe"]),
)
def test_a_job_lasts_as_long_in_any_zone(start, seconds, zone):
    ends = [f"{datetime.fromtimestamp(t, ZoneInfo(zone)):%FT%T}" for t in (start, start + seconds)]
    elapsed = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    text = f"JobID|Start|End|Elapsed|NodeList\n1|{ends[0]}|{ends[1]}|{elapsed}|n1"
    [job], _ = read(text, time_zone=zone)
    assert (job.end - job.start).total_seconds() == seconds


@pytest.mark.parametrize(
    "text",
    [
        "77|milc|2026-03-01T03:00:00|2026-03-01T04:00:00|2026-03-01T05:00:00|n[1-2]",
        "JobID|NodeList 77|n[1-2]|2026-03-01T04:00:00|2026-03-01T05:00:00 77.0|n1|Unknown",
        "   77   n[1-2] 2026-03-01T04:00:00   01:00:00",
    ],
)
def test_a_pasted_line_may_have_any_columns(text):
    pasted = read_pasted(text)
    assert (pasted.id, pasted.span(UTC)) == ("77", (utc(3, 1, 4), utc(3, 1, 5)))
    assert "n[1-2]" in pasted.words
