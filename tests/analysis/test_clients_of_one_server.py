"""Pairs that all share one peer, as when each node runs iperf3 against the same server."""

import random
from datetime import UTC, datetime

import pytest

from nodegauge.analysis.analyze import analyze
from nodegauge.model.verdict import Policy
from tests.formats.examples import parsed


def accused(days, factor, heading="bandwidth (GB/s)"):
    noise = random.Random(1)
    lines = [
        f"cn{node:02},store01,{day and f'2026-03-{day:02}'},"
        f"{11 * factor(node, day) * noise.gauss(1, 0.005):.3f}\n"
        for day in days
        for node in range(12)
    ]
    table = parsed("".join([f"client,server,date,{heading}\n", *lines])).table
    [analysis] = analyze(table, Policy(), datetime(2026, 3, 10, tzinfo=UTC))
    kinds = ("slow-node", "suspect-node", "slow-nic")
    return [list(one.nodes) for one in analysis.findings if one.kind in kinds]


@pytest.mark.parametrize("days", [[""], range(1, 10)])
def test_a_slow_client_is_found(days):
    assert accused(days, lambda node, _: 0.6 if node == 5 else 1) == [["cn05"]]


def test_a_server_that_slows_down_accuses_no_client():
    assert accused(range(1, 10), lambda _, day: 0.6 if day > 5 else 1) == []


def test_a_further_hop_to_the_server_accuses_no_client():
    assert accused(range(1, 10), lambda node, _: 1.4 if node == 5 else 1, "latency (us)") == []
