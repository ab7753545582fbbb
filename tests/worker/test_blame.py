"""Blame on the server: it agrees with `analyze`, keeps names private, and has campaigns split."""

import itertools
import random
from datetime import UTC, datetime, timedelta

import pydantic_core
import pytest

from benchmarks.findings.jobs import findings_of
from nodegauge.model.hostlist import compress
from nodegauge.simulator.machine import Noise
from nodegauge.simulator.network import Probe
from nodegauge.simulator.workload import HOUR, SimulatedWorkload
from nodegauge.store.tables.campaigns import campaign_progress
from tests.analysis.fleets import machine
from tests.stand_in_agent import StandInAgent, start_campaign
from tests.worker.test_campaigning import rewind
from tests.worker.test_judge import as_analyzed, in_pieces


def troubled():
    """An aggressor, a node that slows its jobs, and a slow switch that single results place."""
    load = SimulatedWorkload(machine(128, 20))
    for day in (2.3, 7.9, 11.2, 16.6):
        load.add("fft", range(32, 64), day, day + 4 * HOUR)
    load.fill(700, 12, hours=1.5)
    probe = Probe(load.machine, HOUR, 8, Noise(run=0.02, disturbed=0))
    load.congest(probe, "fft", -0.4)
    probe.measure("canary", [("bandwidth", "B/s", 1e10, 1)], {})
    losses = {100: -0.3} | dict.fromkeys(range(8, 16), -0.2)
    load.report(load.runs[4:], "solver", Noise(run=0.01, disturbed=0), losses)
    load.tell_switches()
    return load


@pytest.mark.parametrize("jobs_first", [True, False])
def test_the_server_blames_as_analyze_does_whatever_arrives_last(api, jobs_first):
    load = troubled()
    files = [load.sacct(), *in_pieces(load.machine.csv(), 4)]
    uploads = [api.upload(file) for file in (files if jobs_first else files[::-1])]
    expected = as_analyzed(pydantic_core.to_jsonable_python(findings_of(load)))
    assert {one["kind"] for one in expected} == {"contention", "slow-in-jobs", "slow-switch"}
    assert as_analyzed(api.items("findings")) == expected

    spell = api.items("findings", kind="contention")[0]
    assert spell["causes"] == [{"key": "job_name", "before": None, "after": "fft"}]
    reader, job = api.token("read"), spell["suspects"][0]["job"]["id"]
    for path in ("findings", f"findings/{spell['id']}", f"explanation?job={job}"):
        answer = api.get(f"/api/v1/{path}", headers=reader).text
        assert job in answer
        assert not any(word in answer for word in ("fft", "app0", '"user0', '"user1', '"user2'))
    api.delete(f"/api/v1/uploads/{uploads[0 if jobs_first else -1]['id']}")
    after = api.get(f"/api/v1/findings/{spell['id']}").json()
    assert (after["causes"], after["suspects"]) == ([], [])


class CanaryAgent(StandInAgent):
    """A job is one canary on all of its nodes, as slow as the slowest of them."""

    def __init__(self, api):
        super().__init__(api, count=64)
        self.ids = itertools.count()

    def line(self, nodes, hours):
        time = datetime.now(UTC) + timedelta(hours=hours, seconds=next(self.ticks))
        value = 1e10 * min(self.speed.get(node, 1) for node in nodes) * self.noise.gauss(1, 0.01)
        return f'"{compress(nodes)}",{time:%FT%TZ},canary,bandwidth,{value},B/s,{next(self.ids)}\n'

    def send(self, lines, **more):
        table = "node,time,benchmark,metric,value,unit,job\n" + "".join(lines)
        return self.api.upload(table.encode(), machine="m", **more)["id"]

    def history(self, teams):
        self.send(self.line(team, hour - len(teams)) for hour, team in enumerate(teams))

    def _job_report(self, job):
        tags = ["context.split=true"] * job["split"]
        upload = self.send([self.line(job["nodes"], self.hours)], tag=tags)
        outcomes = [{"node": n, "upload": upload, "benchmarks": ["canary"]} for n in job["nodes"]]
        return {"name": job["name"], "state": "ended", "nodes": job["nodes"], "outcomes": outcomes}


def blocks(count):
    dice = random.Random(1)
    return [[f"n{8 * at + k}" for k in range(1, 9)] for at in dice.choices(range(8), k=count)]


def test_a_campaign_splits_eight_suspects_until_one_is_left_and_confirms_it(api):
    agent = CanaryAgent(api)
    agent.speed["n11"] = 0.6
    agent.history(blocks(160))
    (finding,) = api.items("findings")
    assert finding["nodes"] == [f"n{number}" for number in range(9, 17)]
    start_campaign(api, suite="canary", max_jobs=1, nodes="n[9-64]")
    for _ in range(8):
        agent.look()
    (narrowed,) = api.items("findings")
    assert (narrowed["id"], narrowed["nodes"]) == (finding["id"], ["n11"])
    splits = [job for job in agent.submitted if job["split"]]
    assert len(splits) <= 6 and {len(job["nodes"]) for job in splits} == {8}
    assert [one["node"] for one in api.items("verdicts", verdict="watch,drain")] == ["n11"]
    assert api.items("verdicts", verdict="drain") == []
    for _ in range(4):
        agent.hours += 1
        rewind(api, campaign_progress.c.measured_at, hours=1)
        agent.look(3)
    assert [one["node"] for one in api.items("verdicts", verdict="drain")] == ["n11"]
    assert [one["kind"] for one in api.items("findings")] == ["slow-nic"]


def test_the_schedulers_topology_turns_slow_nodes_into_their_group(api):
    agent, dice = CanaryAgent(api), random.Random(1)
    agent.speed = {f"n{number}": 0.6 for number in range(17, 33)}
    agent.history([dice.sample(sorted(agent.nodes), 2) for _ in range(300)])
    assert "slow-switch" not in {one["kind"] for one in api.items("findings")}
    for at, traits in enumerate(agent.nodes.values()):
        traits |= {"switch": f"s{at // 8}", "switch_path": ["top", f"g{at // 16}", f"s{at // 8}"]}
    agent.report()
    assert [(one["kind"], one["switch"]) for one in api.items("findings")] == [
        ("slow-switch", "g1")
    ]
