import pytest
from sqlalchemy import text

from nodegauge import formats
from nodegauge.store.incoming import backlog, ingest
from nodegauge_worker.tasks import normalize
from tests.tables import table, triad


def send(api, *bodies):
    api.hold = True
    return [api.upload(body)["id"] for body in bodies]


def states(api):
    return [upload["status"] for upload in reversed(api.items("uploads"))]


def test_one_bad_file_in_a_batch_costs_the_others_nothing(api, monkeypatch):
    parse = formats.parse

    def faulty(data, *rest):
        return 1 / 0 if b"boom" in data else parse(data, *rest)

    monkeypatch.setattr(formats, "parse", faulty)
    send(api, table(triad(1)), b"nonsense", b"boom", table(triad(2), triad(3, node="n2")))
    api.work()
    assert states(api) == ["done", "rejected", "rejected", "done"]
    assert "nodegauge reprocess" in api.items("uploads")[1]["error"]
    assert [m["value"] for m in api.items("measurements", upload=4)] == [2e9, 3e9]


def test_an_upload_is_stored_wholly_or_not_at_all(api, monkeypatch):
    send(api, table(triad(1), triad(2, node="n2")))
    with monkeypatch.context() as patch:
        patch.setattr(backlog, "settle", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            api.work()
    assert (states(api), api.items("measurements"), api.items("runs")) == (["pending"], [], [])
    api.work("normalize")
    assert (states(api), len(api.items("measurements"))) == (["done"], 2)


def test_a_file_that_fails_again_and_again_is_set_aside(api, monkeypatch):
    send(api, table(triad(1)))
    monkeypatch.setattr(ingest, "copy_measurements", lambda *_: 1 / 0)
    for _ in range(normalize.MOST_TRIES):
        with pytest.raises(ZeroDivisionError):
            api.tasks["normalize"].run(api.site)
    api.tasks["normalize"].run(api.site)
    assert "set aside" in api.items("uploads", status="rejected")[0]["error"]


def test_an_upload_that_another_worker_holds_is_passed_over(api):
    send(api, table(triad(1)))
    with api.engine.begin() as other_worker:
        assert len(backlog.claim(other_worker, large=False)) == 1
        send(api, table(triad(2)))
        api.work()
        assert states(api) == ["pending", "done"]


def test_a_run_that_spans_the_pieces_of_a_large_table_is_one_run(api):
    nodes = 30_000
    rows = [
        f"alpha,n{node % 50},{1_770_000_000 + node},ior,{metric},{node + 1},W,j{node}"
        for metric in ("a", "b", "c", "d", "e")
        for node in range(nodes)
    ]
    send(api, table(*rows, keys="job"))
    api.tasks["normalize-large"].run(api.site)
    with api.engine.connect() as connection:
        query = """SELECT count(*), count(DISTINCT run_id), count(DISTINCT position),
            bool_and(job = 'j' || (value - 1)) FROM measurements JOIN runs ON runs.id = run_id"""
        assert tuple(connection.execute(text(query)).one()) == (5 * nodes, nodes, 5 * nodes, True)
        assert connection.scalar(text("SELECT count(*) FROM runs")) == nodes
