from datetime import UTC, datetime, timedelta

import pytest

from nodegauge.model.times import time_text
from tests.analysis.fleets import TRIAD, fleet
from tests.formats.examples import output
from tests.stand_in_agent import StandInAgent


def upload(api, plant=None, ago=0, **options):
    made = fleet(**{"size": 12, "days": 12} | options)
    made.machine.end = datetime.now(UTC).replace(microsecond=0) - timedelta(days=ago)
    if plant:
        plant(made)
    made.measure([TRIAD])
    return api.upload(made.machine.csv())


def slow(made):
    made.slow(3, -0.2, since=4)


def verdicts(api, **filters):
    return {one["node"]: one["verdict"] for one in api.items("verdicts", **filters)}


def assessment(api):
    return api.items("assessments")[0]


def test_every_known_node_has_one_and_they_are_filtered_and_paged(api):
    upload(api, lambda made: (slow(made), made.suspect(5, -0.1)))
    StandInAgent(api, count=1).report()
    assert verdicts(api, machine="m", verdict="watch,drain") == {"n0004": "drain", "n0006": "watch"}
    assert verdicts(api, verdict="unknown") == {"n1": "unknown"}
    assert verdicts(api, node="n[0001,0004]") == {"n0001": "good", "n0004": "drain"}
    assert assessment(api)["verdicts"] == {"good": 10, "watch": 1, "drain": 1, "unknown": 1}
    paged, cursor = [], ""
    while cursor is not None:
        page = api.get("/api/v1/verdicts", params={"limit": 5, "cursor": cursor}).json()
        paged, cursor = paged + page["items"], page["next"]
    assert (paged, len(paged)) == (api.items("verdicts"), 13)
    assert '"bad" is no verdict' in api.get("/api/v1/verdicts?verdict=bad").json()["detail"]


def test_good_runs_out_by_the_clock_and_a_drain_does_not(api):
    upload(api, slow, ago=20)
    assert set(verdicts(api, verdict="good,drain,watch").items()) == {("n0004", "drain")}
    assert assessment(api)["verdicts"]["unknown"] == 11


def test_a_muted_finding_counts_as_muted_and_leaves_the_verdict(api):
    upload(api, slow)
    path = f"/api/v1/findings/{api.items('findings')[0]['id']}"
    api.patch(path, json={"muted_until": "2199-01-01"})
    said = assessment(api)
    assert (said["state"], said["open_findings"], said["muted_findings"]) == ("healthy", 0, 1)
    assert "1 finding muted" in said["summary"]
    assert verdicts(api)["n0004"] == "drain"


def test_a_large_change_keeps_the_machine_from_health_until_it_is_acknowledged(api):
    upload(api, lambda made: made.change(-0.3, 6))
    assert (assessment(api)["state"], set(verdicts(api).values())) == ("attention", {"watch"})
    api.patch(f"/api/v1/findings/{api.items('findings')[0]['id']}", json={"acknowledged": True})
    assert (assessment(api)["state"], set(verdicts(api).values())) == ("healthy", {"good"})


def test_a_failed_check_is_watched_until_its_benchmark_passes_there(api):
    def send(text, hours_ago):
        time = time_text(datetime.now(UTC) - timedelta(hours=hours_ago))
        api.upload(text, machine="m", node="n0004", time=time)
        return api.items("verdicts", node="n0004")[0]

    upload(api, ago=0.5)
    failed = send(output("hpl").replace("PASSED", "FAILED"), 9)
    assert (failed["verdict"], "of hpl on" in failed["reason"]) == ("watch", True)
    assert send(output("dd"), 6)["verdict"] == "watch"
    assert send(output("hpl"), 3)["verdict"] == "good"


def test_a_replaced_node_is_unknown_until_it_is_tested(api):
    upload(api, slow, ago=0.1)
    event = {"machine": "m", "kind": "replacement", "node": "n0004"}
    api.post("/api/v1/events", json=event | {"time": time_text(datetime.now(UTC))})
    (verdict,) = api.items("verdicts", node="n0004")
    assert (verdict["verdict"], "replaced" in verdict["reason"]) == ("unknown", True)
    assert "recovered" not in api.items("findings")[0]["advice"]
    # It has no time, so it is judged at the time of its upload.
    api.upload(
        b"node,benchmark,metric,value,unit,cpu\nn0004,stream,triad,2e11,B/s,x\n", machine="m"
    )
    assert verdicts(api)["n0004"] == "good"


def test_a_new_policy_has_the_machine_judged_again(api):
    upload(api, slow)

    def change(**settings):
        return api.patch("/api/v1/policy", params={"machine": "m"}, json=settings)

    assert change(smallest_loss=0.3).json() == {
        "smallest_loss": 0.3,
        "occasions": 4,
        "spacing": 3600,
    }
    assert verdicts(api)["n0004"] == "watch"
    assert "one test proves nothing" in change(occasions=1).json()["detail"]
    assert change(smallest_loss=None).json()["smallest_loss"] == 0.06
    assert verdicts(api)["n0004"] == "drain"


def test_the_server_replays_what_it_holds_and_says_when_that_is_outdated(api):
    def replay(**more):
        return api.get("/api/v1/replay", params={"machine": "m", **more}).json()

    upload(api, slow)
    assert replay()["made_at"] is None
    (drain,) = replay()["drains"]
    assert (drain["node"], drain["until"], replay()["current"]) == ("n0004", None, True)
    assert replay()["node_years"] == pytest.approx(12 * 11 / 365, rel=0.05)
    event = {"machine": "m", "kind": "replacement", "node": "n0004", "time": "2199-01-01T00:00:00Z"}
    api.post("/api/v1/events", json=event)
    assert not replay(renew=True)["current"]
    assert replay()["drains"][0]["until"] == event["time"]


@pytest.mark.parametrize("parts", [("device", 4), ("core", 32)])
def test_devices_and_cores_have_a_band_that_only_the_slow_one_is_beyond(api, parts):
    upload(api, lambda made: made.slow(3, -0.2, since=4, part=2), parts=parts)
    (band,) = api.items("bands", machine="m", node="n0004")
    latest = api.items("measurements", node="n0004")[-parts[1] :]
    beyond = [one["context"][parts[0]] for one in latest if one["value"] < band["limit"]]
    assert (beyond, verdicts(api, verdict="drain")) == (["2"], {"n0004": "drain"})
