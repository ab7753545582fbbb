"""The commands for verdicts, policy, replay and traits. Each test has a machine of its own."""

import json
from datetime import UTC, datetime

import httpx
import pytest

from tests.analysis.fleets import TRIAD, fleet
from tests.processes import eventually, nodegauge
from tests.stand_in_agent import StandInAgent, start_campaign
from tests.tables import table

DEFAULT_POLICY = "a loss of 6% or more on 4 occasions, at least 1h apart"


@pytest.fixture(scope="module")
def service(lender):
    with lender.lend() as service:
        yield service


@pytest.fixture
def run(service):
    def run(*arguments, status=0):
        done = nodegauge(*arguments, NODEGAUGE_SERVER=service.url, NODEGAUGE_TOKEN=service.token)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status == 2 else done.stdout

    return run


def history(machine):
    """Twelve nodes up to today: n0004 has been 20% slow for days, and n0006 had one bad test."""
    made = fleet(size=12, days=12)
    made.machine.name, made.machine.end = machine, datetime.now(UTC).replace(microsecond=0)
    made.slow(3, -0.2, since=4)
    made.suspect(5, -0.1)
    made.measure([TRIAD])
    return made.machine.csv()


def nodes(run, machine, verdict):
    return run("node", "list", "--machine", machine, "--verdict", verdict, "--hostlist")


def test_the_nodes_of_some_verdicts_come_as_one_hostlist(service, run):
    service.client.upload(history("listed"))
    assert nodes(run, "listed", "watch,drain") == "n[0004,0006]\n"
    assert nodes(run, "listed", "good") == "n[0001-0003,0005,0007-0012]\n"
    assert nodes(run, "listed", "unknown") == "\n"
    listing = "node", "list", "--machine", "listed"
    (verdict,) = json.loads(run(*listing, "--node", "n0004", "--json"))["verdicts"]
    assert (verdict["verdict"], "behind its 11 peers" in verdict["reason"]) == ("drain", True)
    assert verdict["reason"] in " ".join(run(*listing, "--verdict", "drain").split())


def test_a_mistake_never_looks_like_an_empty_hostlist(service, run):
    for machine in ("first", "second"):
        service.client.upload(table(f"{machine},n1,2026-03-01,stream,triad,100,GB/s"))
    listing = "node", "list", "--hostlist"
    assert "give --machine" in run(*listing, status=2)
    assert "frist" in run(*listing, "--machine", "frist", status=2)
    assert '"bad" is no verdict' in run(*listing, "--verdict", "bad", status=2)


def test_a_policy_is_shown_changed_and_restored_and_verdicts_follow(service, run):
    service.client.upload(history("strict"))
    assert nodes(run, "strict", "drain") == "n0004\n"
    policy = "machine", "policy", "strict"
    assert run(*policy) == f"A node of strict is to be drained for {DEFAULT_POLICY}.\n"
    assert "30% or more on 4 occasions, at least 1h apart" in run(*policy, "--smallest-loss", "30%")
    assert nodes(run, "strict", "drain") == "\n"
    assert "30% or more on 4 occasions, at least 2h apart" in run(*policy, "--spacing", "2h")
    assert "6% or more on 3 occasions, at least 1h apart" in run(
        *policy, "--defaults", "--occasions", 3
    )
    assert nodes(run, "strict", "drain") == "n0004\n"
    assert "one test proves nothing" in run(*policy, "--occasions", 1, status=2)
    assert '"much" is no loss' in run(*policy, "--smallest-loss", "much", status=2)


def test_files_are_replayed_under_the_policy_that_the_flags_give(tmp_path):
    file, undated = tmp_path / "history.csv", tmp_path / "undated.csv"
    file.write_bytes(history("m"))
    undated.write_bytes(table("m,n0001,,stream,triad,200,GB/s"))

    def replayed(*arguments):
        return json.loads(nodegauge("replay", file, "--json", *arguments).stdout)

    answer = replayed(undated)
    (drain,) = answer["drains"]
    assert (drain["machine"], drain["node"], drain["until"]) == ("m", "n0004", None)
    assert answer["node_years"] == pytest.approx(12 * 11 / 365, rel=0.05)
    assert answer["warnings"] == ["1 measurement without a time cannot be replayed"]
    assert replayed("--occasions", 3)["drains"][0]["time"] < drain["time"]
    assert replayed("--smallest-loss", "30%")["drains"] == []
    said = nodegauge("replay", file).stdout
    assert f"1 node would have been drained for {DEFAULT_POLICY}." in said
    assert ("n0004" in said, "still" in said) == (True, True)


def test_the_server_replays_as_its_files_do_but_only_under_its_own_policy(service, run, tmp_path):
    (file := tmp_path / "history.csv").write_bytes(history("replayed"))
    service.client.upload(file.read_bytes())
    replay = "replay", "--machine", "replayed", "--json"
    stored, read = json.loads(run(*replay)), json.loads(run("replay", file, "--json"))
    assert [one["node"] for one in stored["drains"]] == ["n0004"]
    assert (stored["drains"], stored["node_years"]) == (read["drains"], read["node_years"])
    assert "the machine's own policy" in run(*replay, "--occasions", 3, status=2)
    run("machine", "policy", "replayed", "--smallest-loss", "30%")
    assert json.loads(run(*replay))["drains"] == []
    assert "give files to replay, or --machine" in run("replay", status=2)


def test_corrections_of_a_series_add_up_and_are_undone(service, run):
    values = enumerate([100, 101, 99, 100, 200])
    rows = (f"scored,n{n},2026-03-01,site,score,{value},1" for n, value in values)
    service.client.upload(table(*rows))
    assert nodes(run, "scored", "watch") == "\n"

    def listed(*arguments):
        return " ".join(run("series", *arguments, "--machine", "scored").split())

    assert "site score 1 higher application speed" in listed("list")
    assert "lower application speed" in listed("correct", "site", "--better", "lower")
    assert nodes(run, "scored", "watch") == "n4\n"
    assert "lower memory speed" in listed("correct", "site", "--resource", "memory")
    assert "higher application speed" in listed("correct", "site", "--undo")
    correct = "series", "correct", "site", "--machine", "scored"
    assert "or else --undo" in run(*correct, status=2)
    assert '"disk" is no resource' in run(*correct, "--resource", "disk", status=2)


class Api(httpx.Client):
    """What the stand-in agent needs of the in-process API, over HTTP."""

    def upload(self, content, headers, **parameters):
        answer = self.post("/api/v1/uploads", content=content, headers=headers, params=parameters)
        return answer.raise_for_status().json()


@pytest.mark.parametrize(("busy", "status"), [("true", 1), ("false", 0)])
def test_waiting_for_a_campaign_fails_if_every_result_was_busy(service, run, busy, status):
    machine, headers = f"busy-{busy}", {"Authorization": f"Bearer {service.token}"}
    with Api(base_url=service.url, headers=headers, timeout=60, trust_env=False) as api:
        path = start_campaign(api, machine=machine, once=True, max_jobs=4)
        agent = StandInAgent(api, machine=machine)
        agent.context = {"busy": busy}

        def look():
            agent.look()
            return api.get(path).json()["state"] == "finished"

        eventually(look, 240)
    said = run("campaign", "wait", "weekly", "--machine", machine, status=status)
    assert "4 of 4 nodes measured" in said
    assert ("Measured, but not judged: n[1-4]. Other work ran" in said) == bool(status)
