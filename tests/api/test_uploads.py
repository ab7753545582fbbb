import gzip
import json
import random
from datetime import timedelta

import pytest
from sqlalchemy import text

from nodegauge.model import limits
from nodegauge.store.incoming import intake
from nodegauge_worker.task import WorkerConfig
from tests.in_process import in_process_api
from tests.tables import table, triad

UPLOADS = "/api/v1/uploads"


def test_an_upload_is_pending_then_done_and_its_measurement_is_normalized(api):
    row = "theta,nid00042,2026-03-01T05:00:00+01:00,stream,triad,344,GB/s,Cache,2M,81273"
    api.hold = True
    sent = api.post(UPLOADS, content=table(row, keys="memory_mode,page_size,job"))
    assert (sent.status_code, sent.json()["status"]) == (202, "pending")
    api.work()
    upload = api.get(f"{UPLOADS}/{sent.json()['id']}").json()
    assert (upload["status"], upload["measurements"], upload["error"]) == ("done", 1, None)
    assert api.items("measurements") == [
        {
            "machine": "theta",
            "node": "nid00042",
            "time": "2026-03-01T04:00:00Z",
            "benchmark": "stream",
            "metric": "triad",
            "value": 3.44e11,
            "unit": "B/s",
            "better": "higher",
            "tags": {"memory_mode": "cache", "page_size": "2MiB"},
            "context": {"job": "81273"},
            "spread": None,
            "repetitions": None,
            "resource": "memory",
            "quantity": "speed",
        }
    ]


def test_the_same_bytes_and_parameters_are_stored_once_however_they_are_sent(api):
    body = table(triad())
    first = api.post(f"{UPLOADS}?tag=a=1&tag=b=2", content=body)
    again = api.post(
        f"{UPLOADS}?tag=b=2&tag=a=1&name=copy.csv",
        content=gzip.compress(body[:20]) + gzip.compress(body[20:]),
        headers={"Content-Encoding": "gzip"} | api.token("upload", "alpha"),
    )
    other = api.post(f"{UPLOADS}?tag=a=2", content=body)
    assert (first.status_code, again.status_code, other.status_code) == (202, 200, 202)
    assert first.json()["id"] == again.json()["id"] != other.json()["id"]
    assert len(api.items("measurements")) == 1


def test_a_job_that_repeats_what_its_agent_just_forwarded_is_stored_once(api):
    api.hold = True
    forwarded = api.post(UPLOADS, content=table(triad()))
    repeated = api.post(UPLOADS, content=table(triad()), headers=api.token("upload", "alpha"))
    assert (repeated.status_code, repeated.json()) == (200, forwarded.json())


def test_parameters_fill_what_the_file_lacks_and_override_nothing(api):
    body = table(triad(1), ",,,stream,triad,2,GB/s")
    api.upload(body, machine="beta", node="b7", time="2026-01-02 03:04", tag="context.note=x")
    found = [(m["machine"], m["node"], m["time"], m["context"]) for m in api.items("measurements")]
    assert sorted(found) == [
        ("alpha", "n1", "2026-03-01T04:00:00Z", {"note": "x"}),
        ("beta", "b7", "2026-01-02T03:04:00Z", {"note": "x"}),
    ]


def test_a_result_without_machine_or_time_is_kept_at_the_time_of_upload(api):
    upload = api.upload(table(",,,stream,triad,2,GB/s"))
    [measurement] = api.items("measurements", machine="unnamed")
    assert (measurement["time"], measurement["node"]) == (upload["received_at"], None)
    assert "?machine=" in upload["warnings"][0]


def test_an_unreadable_file_is_rejected_with_the_reason_and_its_bytes_are_kept(api):
    body = random.Random(1).randbytes(intake.PART_BYTES + 1000)
    upload = api.upload(body)
    assert (upload["status"], upload["measurements"]) == ("rejected", 0)
    assert upload["error"]
    content = api.get(f"{UPLOADS}/{upload['id']}/content")
    assert content.content == body
    assert content.headers["content-disposition"].startswith("attachment")
    assert [one["id"] for one in api.items("uploads", status="rejected")] == [upload["id"]]


@pytest.mark.parametrize(
    ("query", "body", "headers", "status", "says"),
    [
        ("", b"", {}, 422, "--data-binary"),
        ("time=yesterday", b"x", {}, 422, "2026-03-01T04:00:00Z"),
        ("time=9999-01-01", b"x", {}, 422, "outside"),
        ("tag=flat", b"x", {}, 422, "KEY=VALUE"),
        ("node=n[1-999999999]", b"x", {}, 422, "200,000 nodes"),
        ("machine=a%00b", b"x", {}, 422, "NUL"),
        ("machine=" + "m" * 300, b"x", {}, 422, "200 characters"),
        ("", b"plain", {"Content-Encoding": "gzip"}, 422, "cannot be unpacked"),
        (
            "",
            gzip.compress(b"x" * 99, mtime=0)[:-9],
            {"Content-Encoding": "gzip"},
            422,
            "cut short",
        ),
        ("", b"x", {"Content-Encoding": "br"}, 415, "gzip"),
        ("", b"x", {"Content-Length": str(limits.BODY_BYTES + 1)}, 413, "MiB"),
    ],
)
def test_a_bad_request_is_refused_with_the_fix(api, query, body, headers, status, says):
    response = api.post(f"{UPLOADS}?{query}", content=body, headers=headers)
    assert response.status_code == status
    assert response.headers["content-type"] == "application/problem+json"
    assert says in response.json()["detail"]
    assert api.items("uploads") == []


def test_a_body_without_a_length_and_a_gzip_bomb_stop_at_their_limits(api, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * limits.MIB)
    endless = api.post(UPLOADS, content=iter([bytes(limits.MIB)] * 2))
    bomb = api.post(
        UPLOADS, content=gzip.compress(bytes(50 * limits.MIB)), headers={"Content-Encoding": "gzip"}
    )
    assert (endless.status_code, bomb.status_code) == (413, 413)
    assert "1 MiB" in endless.json()["detail"]
    assert "2 MiB" in bomb.json()["detail"]


def test_a_machines_token_cannot_store_another_machines_results(api):
    limited, body = api.token("upload", "alpha"), table(triad(), triad(machine="beta"))
    assert api.post(f"{UPLOADS}?machine=beta", content=body, headers=limited).status_code == 403
    refused = api.upload(body, limited)
    assert refused["status"] == "rejected"
    assert "limited to" in refused["error"]
    assert api.items("measurements") == []
    assert api.upload(body)["measurements"] == 2


def test_equal_files_from_two_machines_tokens_are_two_uploads(api):
    for machine in ("alpha", "beta", "beta"):
        api.upload(table(",n1,,stream,triad,2,GB/s"), api.token("upload", machine))
    assert sorted(m["machine"] for m in api.items("measurements")) == ["alpha", "beta"]


def test_deleting_an_upload_removes_all_that_only_it_had(api):
    api.upload(table(triad(1)))
    body = table(triad(2), "alpha,n2,,dgemm,flops,5,Gflop/s", triad(machine="typo"))
    wrong = api.upload(body)
    assert api.delete(f"{UPLOADS}/{wrong['id']}").status_code == 204
    assert api.get(f"{UPLOADS}/{wrong['id']}").status_code == 404
    assert [m["value"] for m in api.items("measurements")] == [1e9]
    assert len(api.items("runs")) == 1
    assert [(m["name"], m["nodes"], m["series"]) for m in api.items("machines")] == [
        ("alpha", 1, 1)
    ]
    assert api.upload(body)["measurements"] == 3


def test_reprocessing_replaces_measurements_and_doubles_none(api):
    api.upload(table(triad(1), triad(2, node="n2")))
    with api.engine.begin() as connection:
        connection.execute(text("UPDATE measurements SET value = 0"))  # as a faulty parser would
    assert api.post("/api/v1/reprocessings", json={"machine": "beta"}).json() == {"uploads": 0}
    assert api.post("/api/v1/reprocessings", json={}).json() == {"uploads": 1}
    assert [m["value"] for m in api.items("measurements")] == [1e9, 2e9]
    assert len(api.items("runs")) == 2


def test_more_uploads_can_be_named_than_a_statement_has_parameters(api):
    api.upload(table(triad()))
    answer = api.post("/api/v1/reprocessings", json={"uploads": list(range(70_000))})
    assert answer.json() == {"uploads": 1}


def test_measurements_stay_when_a_later_parser_refuses_their_file(api):
    upload = api.upload(table(triad()))
    with api.engine.begin() as connection:
        connection.execute(text("UPDATE upload_parts SET content = 'nonsense'"))
    api.post("/api/v1/reprocessings", json={"uploads": [upload["id"]]})
    after = api.get(f"{UPLOADS}/{upload['id']}").json()
    assert (after["status"], after["format"], after["measurements"]) == ("done", "csv", 1)
    assert "earlier measurements stay" in after["warnings"][0]
    assert len(api.items("measurements")) == 1


def test_retention_drops_old_files_but_no_measurement_and_no_rejected_file(database_url):
    with in_process_api(database_url, WorkerConfig(keep_uploads=timedelta(days=30))) as api:
        old, rejected = api.upload(table(triad(1))), api.upload(b"nonsense")
        with api.engine.begin() as connection:
            connection.execute(text("UPDATE uploads SET received_at = now() - interval '31 days'"))
        new = api.upload(table(triad(2)))
        api.work("expire")
        kept = [api.get(f"{UPLOADS}/{one['id']}/content") for one in (old, rejected, new)]
        assert [response.status_code for response in kept] == [410, 200, 200]
        assert api.post("/api/v1/reprocessings", json={}).json() == {"uploads": 2}
        assert len(api.items("measurements")) == 2


@pytest.mark.parametrize(
    "clock", ["1970-01-01T00:02:00Z", "2019-05-05T00:00:00Z", "2150-01-01T00:00:00Z"]
)
def test_a_collectors_impossible_clock_gives_way_to_the_time_of_upload(api, clock):
    measurement = {"metric": "triad", "value": 1e9, "unit": "B/s", "spread": 0.01, "repetitions": 7}
    result = {
        "format": "nodegauge-result",
        "version": 1,
        "machine": "alpha",
        "node": "n1",
        "time": clock,
        "kernels": [{"name": "stream", "status": "ok", "measurements": [measurement]}],
    }
    upload = api.upload(json.dumps(result).encode())
    [stored] = api.items("measurements")
    assert (stored["time"], stored["spread"], stored["repetitions"]) == (
        upload["received_at"],
        0.01,
        7,
    )
    assert clock in upload["warnings"][0]


def test_a_table_keeps_its_future_dates_with_a_warning(api):
    upload = api.upload(table(triad(time="2150-01-01T00:00:00Z")))
    assert api.items("measurements")[0]["time"] == "2150-01-01T00:00:00Z"
    assert "future" in upload["warnings"][0]
