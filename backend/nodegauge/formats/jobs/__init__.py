"""A batch system's lists of jobs, a module for each format."""

from collections.abc import Callable
from typing import NamedTuple

from nodegauge.formats.content import Content
from nodegauge.formats.jobs import jobcomp, sacct
from nodegauge.formats.reading import Gatherer


class JobFormat(NamedTuple):
    """A file that only `looks_like` it is first tried as a benchmark's output."""

    is_sure: Callable[[Content], bool]
    looks_like: Callable[[Content], bool]
    read: Callable[[Content, Gatherer], None]


JOB_FORMATS = {
    "sacct": JobFormat(sacct.is_sure, sacct.looks_like, sacct.read),
    "jobcomp": JobFormat(jobcomp.looks_like, jobcomp.looks_like, jobcomp.read),
}
