import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.campaigns.file import read_campaigns
from nodegauge.campaigns.suites import check_suite
from nodegauge.model.campaign import OfferedSuite
from nodegauge.model.campaign_spec import Spec, Sweep
from nodegauge.model.errors import Refused
from nodegauge_collect import suites
from nodegauge_collect.agent.offers import offers
from nodegauge_collect.options import OPTIONS
from tests.programs import ROOT

PLAIN = "name: café\nmachine: theta\nsuite: quick\nevery: 7d\nmax_jobs: 20\n"
FIELDS = {"name": "café", "machine": "theta", "suite": "quick", "every": "7d", "max_jobs": 20}


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (PLAIN.replace("\n", "\r\n").encode("utf-8-sig"), "a.yaml"),
        (PLAIN.encode("utf-16"), "a.yaml"),
        (PLAIN.encode("cp1252"), "a.yml"),
        (("---\n" + PLAIN.replace(": ", ":\xa0") + "notify:\n---\n").encode(), "a"),
        (json.dumps([FIELDS], indent="\t").encode(), "a.json"),
        ("\n".join(f"{k} = {json.dumps(v)}" for k, v in FIELDS.items()).encode(), "a.toml"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(data, name):
    assert read_campaigns(data, name) == [Spec(**FIELDS)]


@pytest.mark.parametrize("share", ["0.07", "7%", "7 %", "'7.0%'"])
def test_the_share_that_may_be_out_can_be_a_percentage(share):
    (spec,) = read_campaigns(f"{PLAIN}remedies:\n  max_share: {share}\n".encode(), "a.yaml")
    assert spec.remedies.most_nodes(100) == 7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_jobs", "maxjobs", 'no field "maxjobs"; did you mean max_jobs?'),
        ("max_jobs: 20\n", "", "max_jobs: missing; add a line like `max_jobs: 20`"),
        ("20", "0", "max_jobs: Input should be greater than or equal to 1"),
        ("quick", "site/../../etc/passwd", "suite: .* is not one word"),
        ("quick", "quick; reboot", "suite: .* is not one word"),
        ("7d", "7", "every: .* like 15m, 12h or 7d"),
        ("every: 7d\n", "", "exactly one of every"),
        ("every: 7d", "cron: 0 2 30 2 *", "cron: .* is no schedule"),
        ("every: 7d", "cron: */5 * * * *", "line 4: .* quote a value that begins with \\*"),
        ("7d", "7d\nevery: 1d", "line 5: every is given twice"),
        ("7d", "7d\ntime_zone: Mars", "time_zone: .* like Europe/Berlin"),
        ("7d", "7d\nquiet: weekends", "quiet: .* like .Mon-Fri 08:00-18:00"),
        ("7d", "7d\nnodes: nid[1-", "nodes: .* unmatched bracket"),
        ("7d", "7d\nsweep: {page_size: $(id)}", "sweep.page_size: .* like 4KiB"),
        ("7d", "7d\npartition: --wrap=id", "partition: .* not one word"),
        ("7d", "7d\nnotify: {email: 'a@b.org, c@d.org'}", "notify.email: .* not one address"),
        ("7d", "7d\nnotify: {webhook: 'file:///etc'}", "notify.webhook: .* like https://"),
        ("7d", "7d\nremedies: {drian: true}", "remedies: .* did you mean drain"),
        ("7d", "7d\nremedies: {max_share: 5}", "remedies.max_share: .* less than or equal to 1"),
        ("7d", "7d\nremedies: {max_share: 120%}", "remedies.max_share: .* less than or equal to 1"),
        ("7d", "7d\nremedies: {max_share: few%}", "remedies.max_share: .* like .* 95%"),
        (PLAIN, "", "holds no campaign"),
        (PLAIN, PLAIN + "---\n" + PLAIN, "the same name"),
    ],
)
def test_a_bad_file_is_refused_with_the_field_and_the_fix(old, new, message):
    with pytest.raises(Refused, match=f"(?s)^weekly.yaml.*{message}"):
        read_campaigns(PLAIN.replace(old, new).encode(), "weekly.yaml")


@given(st.sampled_from(sorted(Spec.model_fields)), st.text("a0 :-[]{},*&!'\"./\n\0", max_size=12))
def test_any_value_of_any_field_is_read_or_refused(field, value):
    lines = [line for line in PLAIN.splitlines() if not line.startswith(field + ":")]
    try:
        [read] = read_campaigns("\n".join([*lines, f"{field}: {value}"]).encode(), "a")
    except Refused:
        return
    assert Spec(name=read.name, machine=read.machine, **read.settings) == read


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"suite": "quik"}, 'suite: there is no suite "quik"; did you mean quick?'),
        ({"kernels": ["steam"]}, "kernels: .* did you mean stream"),
        ({"max_node_hours": 0.01}, "max_node_hours: one job alone may take 0.0833"),
        ({"suite": "network", "nodes_per_job": 1}, "nodes_per_job: .* at least 2 nodes"),
    ],
)
def test_a_campaign_is_checked_against_the_collectors_suites(fields, message):
    with pytest.raises(Refused, match=message):
        check_suite(Spec(**FIELDS | fields), [OfferedSuite(**s) for s in offers(None, True)])


def test_the_server_and_the_collector_know_the_same_options():
    assert set(Sweep.model_fields) - {"memory_mode"} <= set(OPTIONS)


def test_the_collector_can_run_the_example_campaigns():
    examples = read_campaigns((ROOT / "examples/campaigns.yaml").read_bytes(), "campaigns.yaml")
    assert [example.name for example in examples] == ["weekly", "network", "acceptance"]
    for example in examples:
        assert suites.choose(example.suite, example.kernels, example.sweep.options).entries
