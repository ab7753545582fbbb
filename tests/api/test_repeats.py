"""The same file is never counted twice, and its labels can be replaced."""

import pytest

from tests.tables import table, triad

UPLOADS = "/api/v1/uploads"
BARE = table(",,,stream,triad,2,GB/s")
MARCH, APRIL = "2026-03-01T04:00:00Z", "2026-04-01T04:00:00Z"


@pytest.mark.parametrize("in_one_batch", [False, True])
@pytest.mark.parametrize(
    ("body", "first", "second", "count"),
    [
        (table(triad()), {}, {"tag": "stores=regular"}, 1),
        (table(triad()), {"node": "a", "time": MARCH}, {"node": "b", "time": APRIL}, 1),
        (BARE, {}, {"machine": "m", "node": "n1", "time": MARCH}, 1),
        (BARE, {"node": "n1"}, {"node": "n1.example.org", "format": "csv"}, 1),
        (BARE, {"node": "n1"}, {"node": "n2"}, 2),
        (BARE, {"time": MARCH}, {"time": APRIL}, 2),
        (BARE, {"machine": "a"}, {"machine": "b"}, 2),
        (BARE, {"tag": "job=1"}, {"tag": "job=2"}, 2),
    ],
    ids=range(8),
)
def test_equal_bytes_count_once_unless_they_are_other_runs(
    api, body, first, second, count, in_one_batch
):
    api.hold = in_one_batch
    one, other = (api.post(UPLOADS, content=body, params=labels) for labels in (first, second))
    api.work()
    assert (one.status_code, other.status_code) == (202, 202)
    assert len(api.items("measurements")) == count
    upload = api.get(f"{UPLOADS}/{other.json()['id']}").json()
    assert (upload["status"], upload["measurements"]) == ("done", count - 1)
    if count == 1:
        assert upload["repeats"] == one.json()["id"]
        assert upload["warnings"][0].startswith(f"already stored as upload {upload['repeats']}")


def test_a_file_that_was_refused_is_stored_once_its_columns_are_named(api):
    body = b"host,triad\nn1,201.5\n"
    assert "--column triad=GB/s" in api.upload(body)["error"]
    refusal = api.post("/api/v1/previews", content=body).json()
    assert [(one["name"], one["in_doubt"]) for one in refusal["columns"]] == [
        ("host", False),
        ("triad", True),
    ]
    assert api.upload(body, column="triad=GB/s", benchmark="mine")["measurements"] == 1
    [found] = api.items("measurements")
    assert (found["node"], found["benchmark"], found["value"]) == ("n1", "mine", 201.5e9)


def test_a_repeat_goes_with_its_original_and_stays_one_when_it_is_read_again(api):
    first = api.upload(BARE)
    api.upload(BARE, node="n1")
    api.post("/api/v1/reprocessings", json={})
    assert [one["node"] for one in api.items("measurements")] == [None]
    api.delete(f"{UPLOADS}/{first['id']}")
    assert api.items("uploads") == []
    assert api.upload(BARE, node="n1")["measurements"] == 1


def test_a_limited_token_is_not_told_of_other_machines_uploads(api):
    api.upload(BARE)
    assert api.upload(BARE, api.token("upload", "alpha"), node="n1")["repeats"] is None


def test_relabelling_moves_the_results_and_leaves_no_empty_series(api):
    first = api.upload(BARE, machine="typo", node="n1", tag="stores=nt")
    assert first["labels"] == {"machine": "typo", "node": "n1", "keys": {"stores": "streaming"}}
    path, labels = f"{UPLOADS}/{first['id']}/labels", {"machine": "theta", "node": "n2"}
    assert api.put(path, params=labels, headers=api.token("upload")).status_code == 403
    assert api.put(path, params={"format": "cvs"}).status_code == 422
    assert api.put(path, params=labels).status_code == 202
    assert [(m["machine"], m["node"], m["tags"]) for m in api.items("measurements")] == [
        ("theta", "n2", {})
    ]
    assert [(one["name"], one["series"]) for one in api.items("machines")] == [("theta", 1)]
    assert api.post(UPLOADS, content=BARE, params=labels).status_code == 200


def test_relabelling_cannot_make_two_uploads_the_same_runs(api):
    first, second = (api.upload(BARE, node=node) for node in ("n1", "n2"))
    refusal = api.put(f"{UPLOADS}/{second['id']}/labels", params={"node": "n1", "tag": "a=1"})
    assert f"upload {first['id']} has this file" in refusal.json()["detail"]


def test_a_download_keeps_its_name(api):
    upload = api.upload(BARE, name='runs/März "1".csv')
    header = api.get(f"{UPLOADS}/{upload['id']}/content").headers["content-disposition"]
    assert header.endswith("filename*=UTF-8''M%C3%A4rz%20%221%22.csv")
