"""Inputs near the limits, made small by lowering them."""

import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.formats import content, long_logs, names, normalizer, parse
from nodegauge.model import hostlist, limits
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Hints

STREAM = """Hostname: {node}
STREAM version $Revision: 5.10 $
Function    Best Rate MB/s  Avg time     Min time     Max time
Triad:         237000.0     0.008200     0.008101     0.008312
Solution Validates: avg error less than 1.000000e-13 on all three arrays
"""
CHATTER = "step 7 of the solver has converged\n" * 300


def test_a_long_log_keeps_every_result_and_says_what_it_skipped(monkeypatch):
    log = CHATTER.join(["", STREAM.format(node="cn01"), STREAM.format(node="cn02"), ""]).encode()
    whole = parse(log, Hints())
    monkeypatch.setattr(content, "BLOCK_BYTES", 500)
    monkeypatch.setattr(long_logs, "WHOLE_CHARACTERS", 2000)
    skimmed = parse(log, Hints())
    assert skimmed.table["node"].to_list() == ["cn01", "cn02"]
    assert skimmed.table.equals(whole.table)
    (said,) = set(skimmed.warnings) - set(whole.warnings)
    assert "lines far from any benchmark's output were not read" in said
    assert parse(log, Hints(format="stream")).warnings == whole.warnings


def test_too_many_members_are_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 2)
    monkeypatch.setattr(normalizer.job_output, "find_runs", lambda *_: pytest.fail("it was read"))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in "abc":
            member = tarfile.TarInfo(name)
            member.size = len(STREAM)
            archive.addfile(member, io.BytesIO(STREAM.encode()))
    with pytest.raises(Refused, match="limit of 2 members"):
        parse(packed.getvalue(), Hints())


@given(st.integers(0, 120), st.integers(0, 30), st.integers(1, 4), st.integers(1, 4))
def test_a_plain_range_is_spelled_as_expanding_it_would(low, more, width, other):
    text = f"cn[{low:0{width}}-{low + more:0{other}}]"
    assert names.spell_node(text) == hostlist.compress(hostlist.expand(text))
    assert hostlist.written_count(text) == more + 1
