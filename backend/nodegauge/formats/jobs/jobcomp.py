"""Slurm's completion log (JobCompType=jobcomp/filetxt): a line of KEY=VALUE for each job."""

import re

from nodegauge.formats.content import Content
from nodegauge.formats.jobs.entries import JobLine, Listing, joined_lines
from nodegauge.formats.reading import Gatherer

_START = re.compile(r"JobId=(\d+) UserId=([^\s(]*)\S* GroupId=")
# Names are not quoted and may imitate fields, so the last place where these follow counts.
_REST = re.compile(
    r" Name=(?P<name>.*) JobState=(?P<state>\S*) Partition=(?P<partition>\S*) TimeLimit=\S* "
    r"StartTime=(?P<start>\S*) EndTime=(?P<end>\S*) NodeList=(?P<nodes>\S*) NodeCnt="
)
_ARRAY = re.compile(r" ArrayJobId=(\d+) ArrayTaskId=(\d+)")
_PART = re.compile(r" HetJobId=(\d+) HetJobOffset=(\d+)")
_CLUSTER = re.compile(r" Cluster=(\S*) SubmitTime=")
# What an array's record holds while it stands for no single task.
_NO_TASK = "4294967294"


def looks_like(content: Content) -> bool:
    return any(_START.match(line.strip()) for line in content.opening.splitlines()[:20])


def _goes_on(line: str, following: str) -> bool:
    return bool(_START.match(line)) and " NodeCnt=" not in line and not _START.match(following)


def read(content: Content, reading: Gatherer) -> None:
    listing = Listing("jobcomp", reading)
    for number, line in joined_lines(content, _goes_on):
        start = _START.match(line)
        at = line.find(" Name=")
        if not start or at < 0 or not (rest := _REST.match(line, at)):
            reading.warn(f"line {number}: it is no whole line of a completion log")
            continue
        tail, job = line[rest.end() :], start[1]
        if (task := _ARRAY.search(tail)) and task[2] != _NO_TASK:
            job = f"{task[1]}_{task[2]}"
        elif part := _PART.search(tail):
            job = f"{part[1]}+{part[2]}"
        machine = cluster[1] if (cluster := _CLUSTER.search(tail)) else ""
        entry = JobLine(job, **rest.groupdict(), user=start[2], alias=start[1], machine=machine)
        listing.take(number, entry)
    listing.finish()
