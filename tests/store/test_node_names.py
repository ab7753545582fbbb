"""`cn01` and `cn01.example.org` are one node."""

import pytest
from alembic import command
from sqlalchemy import text

from nodegauge.model import hostlist
from nodegauge.store import schema
from tests.formats.examples import HEADER, parsed
from tests.stand_in_agent import StandInAgent, start_campaign
from tests.tables import table, triad


@pytest.mark.parametrize(
    ("written", "node"),
    [
        ("cn01.hpc.example.org", "cn01"),
        ("cn01.cluster.", "cn01"),
        ("cn[01-02].example.org,cn01", "cn[01-02]"),
        ("10.0.0.7", "10.0.0.7"),
        ("n1.rack2", "n1.rack2"),
        ("node.01", "node.01"),
    ],
)
def test_a_node_is_named_without_its_domain(written, node):
    assert parsed(f'{HEADER},node\na,b,1,s,"{written}"\n').table["node"][0] == node
    assert parsed(f"{HEADER}\na,b,1,s\n", node=written).table["node"][0] == node


def test_one_name_in_two_domains_is_said():
    [warning] = parsed(f"{HEADER},node\na,b,1,s,n1.a.org\na,b,1,s,n1.b.org\n").warnings
    assert warning.startswith('"n1.a.org" and "n1.b.org" are taken as one node')


def test_what_was_stored_under_both_names_becomes_one_node(api, monkeypatch):
    def day(number, domain):
        speeds = {f"n{n}{domain}": 70 if n == 1 and domain else 100 + n / 10 for n in range(1, 7)}
        time = f"2026-03-0{number}T04:00:00Z"
        return table(*(triad(speed, node=node, time=time) for node, speed in speeds.items()))

    with monkeypatch.context() as earlier:
        earlier.setattr(hostlist, "short_name", str)
        api.upload(day(1, ""))
        for number in range(2, 8):
            api.upload(day(number, ".example.org"))
        run = {"machine": "alpha", "time": "2026-03-02T04:00:00Z"}
        api.post("/api/v1/events", json=run | {"kind": "maintenance", "node": "n2.example.org"})
    [old] = [one for one in api.items("findings") if one["nodes"] == ["n1.example.org"]]
    assert len(api.items("verdicts")) == 12
    with api.engine.begin() as connection:
        connection.execute(
            text(
                "INSERT INTO exclusions (node_id, time, reason) "
                "SELECT id, :time, 'busy' FROM nodes WHERE name IN ('n3', 'n3.example.org')"
            ),
            run,
        )
        config = schema.alembic_config(connection)
        [step] = [
            script
            for script in schema.ScriptDirectory.from_config(config).walk_revisions()
            if script.path.endswith("short_node_names.py")
        ]
        command.stamp(config, step.down_revision)
        command.upgrade(config, step.revision)
    api.work("judge", "summarize")
    nodes = [f"n{n}" for n in range(1, 7)]
    assert sorted(one["node"] for one in api.items("verdicts")) == nodes
    assert len(api.items("measurements", node="n1.example.org")) == 7
    assert [(one["id"], one["nodes"]) for one in api.items("findings")] == [(old["id"], ["n1"])]
    assert [one["node"] for one in api.items("exclusions")] == ["n3"]
    assert [one["node"] for one in api.items("events")] == ["n2"]
    assert api.items("machines")[0]["nodes"] == 6


def test_a_scheduler_that_names_nodes_with_their_domain_is_answered_in_its_names(api):
    start_campaign(api, max_jobs=8, remedies={"drain": True, "max_share": 0.25})
    api.patch("/api/v1/policy", params={"machine": "m"}, json={"occasions": 2, "spacing": 1800})
    agent = StandInAgent(api, count=8, permits=["drain"])
    agent.nodes = {f"{name}.example.org": state for name, state in agent.nodes.items()}
    agent.speed["n3.example.org"] = 0.5
    agent.look(3)
    for _ in range(3):
        agent.hours += 1
        agent.measure("n3.example.org")
    agent.look(3)
    assert sorted(one["node"] for one in api.items("verdicts")) == [f"n{n}" for n in range(1, 9)]
    assert agent.nodes["n3.example.org"]["state"] == "drained"
