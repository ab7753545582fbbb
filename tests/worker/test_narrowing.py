"""A suspect's retest names its slow part: real database, planner and analysis; made-up nodes."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from nodegauge.campaigns.retests import NARROWING
from nodegauge_collect import suites
from tests.stand_in_agent import StandInAgent, start_campaign
from tests.worker.test_campaigning import DRAINS, pass_hours, probe, verdict

CORES = 16


class PartedAgent(StandInAgent):
    """Its nodes have two sockets. A kernel of the whole node goes at its slowest part's pace."""

    def __init__(self, api, numa=2, count=8):
        super().__init__(api, count, permits=["drain", "probe"])
        self.numa = numa
        self.slow_numa, self.slow_cores = {}, {}  # by node, the parts that are 30% slow

    def row(self, metric, unit, is_slow, tags=None, context=None):
        value = 1e11 * (0.7 if is_slow else 1) * self.noise.gauss(1, 0.003)
        return {"metric": metric, "value": value, "unit": unit, "tags": tags, "context": context}

    def run(self, job, node):
        numa, cores = self.slow_numa.get(node, ()), self.slow_cores.get(node, ())
        triads, flops = [self.row("triad", "B/s", numa)], [self.row("flops", "flop/s", cores)]
        for number in range(self.numa * ("memory-parts" in job["narrowing"])):
            part = {"socket": 2 * number // self.numa}
            part |= {"device": f"numa {number}"} if self.numa > 2 else {}
            tags = {"scope": "numa", "purpose": "narrowing"}
            triads.append(self.row("triad", "B/s", number in numa, tags, part))
        for core in range(CORES * ("core-parts" in job["narrowing"])):
            tags = {"scope": "core", "purpose": "narrowing"}
            flops.append(self.row("flops", "flop/s", core in cores, tags, {"core": core}))
        time = datetime.now(UTC) + timedelta(hours=self.hours, seconds=next(self.ticks))
        result = {"format": "nodegauge-result", "version": 1, "machine": "m", "node": node}
        result["time"] = f"{time:%Y-%m-%dT%H:%M:%SZ}"
        result["kernels"] = [
            {"name": "stream", "resource": "memory", "measurements": triads},
            {"name": "dgemm", "resource": "processor", "measurements": flops},
        ]
        return self.api.upload(json.dumps(result).encode())["id"]

    def _job_report(self, job):
        report = super()._job_report(job)
        for outcome in report.get("outcomes", ()):
            outcome["benchmarks"] = ["dgemm", "stream"]
        return report

    def narrowed(self):
        return {(*job["nodes"], *job["narrowing"]) for job in self.submitted if job["narrowing"]}


def open_findings(api):
    return sorted(api.items("findings", open=True), key=lambda one: one["nodes"])


def test_the_collector_has_every_narrowing_suite():
    assert set(NARROWING.values()) <= set(suites.BUILT_IN)


@pytest.mark.parametrize(
    ("numa", "slow", "parts"),
    [
        (2, [1], ["socket 1"]),
        (2, [0, 1], []),
        (8, [5], ["socket 1, device numa 5"]),
        (8, [4, 5, 6, 7], ["socket 1"]),
        (8, [4, 5], []),
    ],
)
def test_a_suspect_of_memory_is_retested_by_numa_node(api, numa, slow, parts):
    start_campaign(api, max_jobs=8)
    agent = PartedAgent(api, numa)
    agent.slow_numa["n3"] = slow
    agent.look(2)
    assert [one["parts"] for one in open_findings(api)] == [[]]
    pass_hours(api, agent, 1)
    [finding] = open_findings(api)
    assert (finding["nodes"], finding["parts"]) == (["n3"], parts)
    assert ("socket 1" in finding["summary"]) == bool(parts)
    assert agent.narrowed() == {("n3", "memory-parts")}
    assert verdict(api, "n1") == "good"


@pytest.mark.parametrize(("slow", "parts"), [([0], ["core 0"]), ([11], ["core 11"]), ([2, 9], [])])
def test_a_suspect_of_arithmetic_is_retested_by_core(api, slow, parts):
    start_campaign(api, max_jobs=8)
    agent = PartedAgent(api)
    agent.slow_cores["n3"] = slow
    agent.look(2)
    pass_hours(api, agent, 1)
    assert [one["parts"] for one in open_findings(api)] == [parts]
    assert agent.narrowed() == {("n3", "core-parts")}


def test_what_only_suspects_were_measured_in_keeps_no_repaired_node_out(api):
    start_campaign(api, max_jobs=16, remedies=DRAINS)
    agent = PartedAgent(api, count=16)
    agent.slow_numa = {"n3": [1], "n4": [0], "n5": [0]}
    agent.look(2)
    del agent.slow_numa["n4"], agent.slow_numa["n5"]
    pass_hours(api, agent, 3)
    [finding] = open_findings(api)
    assert (finding["kind"], finding["parts"]) == ("slow-node", ["socket 1"])
    assert "socket 1" in finding["advice"] and agent.nodes["n3"]["state"] == "drained"
    assert [one["tags"] for one in finding["evidence"]] == [{}]
    agent.slow_numa = {}
    probe(api, agent, 4)
    assert (open_findings(api), agent.nodes["n3"]["state"]) == ([], "idle")
    assert {one["verdict"] for one in api.items("verdicts")} == {"good"}
