"""Batch jobs on the server: recording, finding, privacy and retention."""

import random
import time
from datetime import UTC, datetime, timedelta

from nodegauge.model.hostlist import expand
from tests.formats.test_jobs import SACCT

HEADER = "JobID|Start|End|NodeList\n"


def ids(api, **query):
    return [job["id"] for job in api.items("jobs", **query)]


def settings(api, **new):
    return api.patch("/api/v1/job-settings", params={"machine": "m"}, json=new)


def report(api, *jobs):
    body = {"machine": "m", "jobs": list(jobs), "whole": True}
    assert api.post("/api/v1/agents/jobs", json=body).json() == {"recording": True}


def test_a_listing_is_uploaded_searched_and_deleted_like_any_file(api):
    upload = api.upload(SACCT, machine="m")
    assert (upload["status"], upload["format"], upload["jobs"]) == ("done", "sacct", 3)
    assert ids(api, machine="m") == ["106+1", "102_3", "101"]
    assert ids(api, node="n[05-09]", until="2026-03-01T04:05:00Z") == ["101"]
    assert ids(api, since="2026-03-03") == ["106+1"]
    assert ids(api, since="2026-06-01") == []

    later = api.upload(HEADER + "106+1|2026-03-01T04:20:00|2026-03-01T09:00:00|g[1-2]", machine="m")
    assert api.post("/api/v1/reprocessings", json={"uploads": [upload["id"]]}).is_success
    job = api.items("jobs", node="g1")[0]
    assert (job["name"], job["end"]) == ("coupled", "2026-03-01T09:00:00Z")
    api.delete(f"/api/v1/uploads/{upload['id']}")
    assert ids(api) == ["106+1"]
    api.delete(f"/api/v1/uploads/{later['id']}")
    assert ids(api) == []


def test_paged_searches_agree_with_a_look_at_every_job(api):
    dice, day, every = random.Random(1), 86400, []
    for machine in ("a", "b"):
        rows = []
        for number in range(150):
            start, low = 1_770_000_000 + dice.randrange(40) * day // 4, dice.randrange(12)
            end = start + dice.choice([0, 600, day, day + 1, 5 * day])
            rows.append((str(number), start, end, f"n[{low}-{low + dice.randrange(3)}]"))
        api.upload(HEADER + "\n".join("|".join(map(str, row)) for row in rows), machine=machine)
        every += [(machine, *row) for row in rows]
    for turn in range(6):
        since, node = 1_770_000_000 + dice.randrange(48) * day // 4, f"n{dice.randrange(12)}"
        listed = node + ",x[1-20]" * (turn % 2)  # many nodes are sought in another way
        query, found = {"since": since, "until": since + day, "node": listed, "limit": 3}, []
        while query.get("cursor", "") is not None:
            page = api.get("/api/v1/jobs", params=query).json()
            found += [(job["machine"], job["id"]) for job in page["items"]]
            query["cursor"] = page["next"]
        assert sorted(found) == sorted(
            (machine, number)
            for machine, number, start, end, nodes in every
            if start <= since + day and end >= since and node in expand(nodes)
        )


def test_a_reader_sees_ids_sizes_and_times_but_no_names(api):
    reader = api.token("read")
    done, broken = api.upload(SACCT, machine="m"), api.upload("JobID|User\n1|ada")
    for path in ("jobs", "uploads", "explanation?job=101", "explanation?job=105"):
        answer = api.get(f"/api/v1/{path}", headers=reader)
        assert answer.is_success
        assert not any(f'"{word}' in answer.text for word in ("ada", "milc", "coupled"))
    assert api.get("/api/v1/jobs", headers=reader).json()["items"][-1]["size"] == 5
    for upload in (done, broken):
        path = f"/api/v1/uploads/{upload['id']}/content"
        assert (api.get(path, headers=reader).status_code, api.get(path).status_code) == (403, 200)


def test_with_recording_off_neither_the_jobs_nor_their_file_are_kept(api):
    settings(api, recording=False)
    upload = api.upload(SACCT, machine="m")
    assert (upload["status"], ids(api)) == ("rejected", [])
    assert "switched off" in upload["error"]
    assert api.get(f"/api/v1/uploads/{upload['id']}/content").status_code == 410
    settings(api, recording=True)
    assert api.upload(SACCT, machine="m")["jobs"] == 3


def test_jobs_and_their_files_go_after_the_retention(api):
    now = int(time.time())
    rows = "".join(f"{days}|{now - days * 86400}|{now - days * 86400}|n1\n" for days in (1, 40))
    upload = api.upload(HEADER + rows, machine="m")
    assert settings(api, keep="30d").json()["keep"] == 30 * 86400
    assert ids(api) == ["1"]
    assert api.get(f"/api/v1/uploads/{upload['id']}/content").status_code == 410
    assert "older than its retention" in api.upload(HEADER + rows * 2, machine="m")["warnings"][0]
    assert ids(api) == ["1"]


def test_a_machines_time_zone_serves_files_that_name_none(api):
    assert "Europe/Berlin" in settings(api, time_zone="CEST").json()["detail"]
    settings(api, time_zone="Asia/Tokyo")
    assert "UTC" not in " ".join(api.upload(SACCT, machine="m")["warnings"])
    assert api.items("jobs")[-1]["start"] == "2026-02-28T19:00:00Z"


def test_a_job_that_leaves_the_queue_unseen_ends_when_it_was_last_seen(api):
    job = {"id": "7", "start": int(time.time()) - 3600, "nodes": "n[1-2]", "state": "RUNNING"}
    report(api, job)
    report(api, job | {"nodes": "n2", "state": "COMPLETING"})
    report(api)
    [found] = api.items("jobs")
    assert (found["nodes"], found["state"]) == ("n[1-2]", "UNKNOWN")
    assert datetime.now(UTC) - datetime.fromisoformat(found["end"]) < timedelta(minutes=30)
    report(api, job | {"end": job["start"] + 60, "state": "FAILED"})
    assert [one["state"] for one in api.items("jobs")] == ["FAILED"]


def test_a_task_that_is_also_listed_by_its_plain_number_is_one_job(api):
    plain = {"id": "3", "start": int(time.time()) - 60, "nodes": "n1", "state": "RUNNING"}
    for jobs in ([plain], [plain | {"id": "2_4", "alias": "3"}], [plain | {"state": "COMPLETING"}]):
        report(api, *jobs)
    assert [(job["id"], job["alias"], job["end"]) for job in api.items("jobs")] == [
        ("2_4", "3", None)
    ]
