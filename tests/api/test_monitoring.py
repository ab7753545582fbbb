import re

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from tests.api.two_machines import fill
from tests.programs import ROOT
from tests.tables import table, triad


def gauges(api, path="/metrics", **options):
    families = text_string_to_metric_families(api.get(path, **options).text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_health_needs_a_worker_that_answered_lately(api):
    assert api.get("/healthz").status_code == 503
    assert api.get("/healthz?workers=false").status_code == 200
    api.work("heartbeat")
    assert api.get("/healthz").status_code == 200
    with api.engine.begin() as connection:
        connection.execute(text("UPDATE heartbeats SET seen_at = now() - interval '2 minutes'"))
    assert "nodegauge worker" in api.get("/healthz").json()["detail"]


def test_metrics_count_backlog_rejections_and_open_findings(api):
    api.upload(b"nonsense")
    fill(api)
    api.upload(table(triad()))
    found = gauges(api)
    assert found["nodegauge_uploads_pending",] == found["nodegauge_uploads_rejected",] == 1
    assert found["nodegauge_uploads_pending_age_seconds",] > 0
    assert found["nodegauge_findings_open", "slow-node", "ours"] == 1
    [finding] = api.items("findings", machine="ours", kind="slow-node")
    api.patch(f"/api/v1/findings/{finding['id']}", json={"muted_until": "2100-01-01T00:00:00Z"})
    assert ("nodegauge_findings_open", "slow-node", "ours") not in gauges(api)
    rules = (ROOT / "deploy/prometheus-rules.yml").read_text()
    assert set(re.findall(r"nodegauge_\w+", rules)) <= {
        key[0] for key in found | gauges(api, "/metrics/nodes")
    }


def test_nodes_have_gauges_on_a_route_of_their_own(api):
    fill(api)
    assert not any("node_" in key[0] for key in gauges(api))
    found = gauges(api, "/metrics/nodes", headers=api.token("read", "ours"))
    assert found["nodegauge_node_verdict", "", "ours", "open0", "drain"] == 1
    assert found["nodegauge_nodes", "ours", "drain"] == 1
    assert sum(value for key, value in found.items() if key[0] == "nodegauge_nodes") == 8
    assert -0.51 < found["nodegauge_node_deviation_ratio", "ours", "open0"] < -0.49
    assert not any("other" in key for key in found)


def behind(api, **parameters):
    progress = api.get("/api/v1/progress", params=parameters).json()
    return {
        part for part in ("findings", "statistics") if progress[f"{part}_until"] != progress["now"]
    }


def test_progress_follows_an_upload_through_the_workers(api):
    fill(api)
    api.hold = True
    assert behind(api) == set()
    upload = api.upload(table(triad(machine="ours")), machine="ours")
    assert behind(api, machine="ours") == {"findings", "statistics"}
    assert behind(api, machine="theirs") == set()
    api.tasks["normalize"].run(api.site)
    progress = api.get("/api/v1/progress").json()
    assert progress["findings_until"] == progress["statistics_until"] == upload["received_at"]
    assert behind(api, machine="theirs") == set()
    api.tasks["judge"].run(api.site)
    assert behind(api, machine="ours") == {"statistics"}
    api.work()
    assert behind(api) == set()


def test_an_unread_file_may_belong_to_any_machine(api):
    api.hold = True
    api.upload(table(triad()))
    assert behind(api, machine="any") == {"findings", "statistics"}
