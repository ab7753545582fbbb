import io
import zipfile

from sqlalchemy import select

from nodegauge.store.tables.measurements import runs
from tests.tables import table, triad


def scores(*values, day=1, better=""):
    rows = (f"m,n{n},2026-03-0{day},site,score,{v},1,{better}" for n, v in enumerate(values))
    return table(*rows, keys="value.better")


def traits(api):
    return {(one["better"], one["resource"], one["quantity"]) for one in api.items("series")}


def suspects(api):
    return [node for one in api.items("findings") for node in one["nodes"]]


def test_a_wrong_direction_goes_with_the_upload_that_declared_it(api):
    wrong = api.upload(scores(100, 101, 99, 100, 50, better="lower"))
    api.upload(scores(100, 101, 99, 100, 50, day=2))
    assert (traits(api), suspects(api)) == ({("lower", "application", "speed")}, [])
    api.delete(f"/api/v1/uploads/{wrong['id']}")
    assert (traits(api), suspects(api)) == ({("higher", "application", "speed")}, ["n4"])


def test_a_correction_outranks_files_reaches_later_series_and_can_be_taken_back(api):
    api.upload(scores(100, 101, 99, 100, 200, better="neither"))
    which = {"machine": "m", "benchmark": "Site"}
    answer = api.put("/api/v1/corrections", json=which | {"better": "lower", "resource": "memory"})
    assert api.items("corrections") == [answer.json()]
    assert suspects(api) == ["n4"]
    api.upload(scores(100), tag="size=2")
    api.post("/api/v1/reprocessings", json={})
    assert (traits(api), len(api.items("series"))) == ({("lower", "memory", "speed")}, 2)
    api.put("/api/v1/corrections", json=which)
    assert {better for better, *_ in traits(api)} == {"neither", "higher"}
    assert (api.items("corrections"), suspects(api)) == ([], [])
    refusal = api.put("/api/v1/corrections", json=which | {"metric": "scor", "better": "lower"})
    assert 'has no series "site scor"' in refusal.json()["detail"]


def test_a_table_declares_traits_and_a_wrong_word_is_named(api):
    row = "m,n1,2026-03-01,aligner,time,5,s"
    upload = api.upload(table(f"{row},Storage", f"{row},disk", keys="value.resource"))
    assert traits(api) == {("lower", "storage", "speed")}
    assert '"disk" is no resource; write processor, memory' in upload["warnings"][0]


def test_a_result_without_a_time_is_dated_by_its_arrival_unless_it_is_an_old_file(api):
    def is_dated(content, **parameters):
        upload = api.upload(content, **parameters)
        with api.engine.begin() as db:
            (dated,) = set(db.scalars(select(runs.c.dated).where(runs.c.upload_id == upload["id"])))
        return dated

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for value in (4, 5):
            files.writestr(f"{value}.csv", table(triad(value, time="")))
    assert not is_dated(table(triad(1, time="")))
    assert is_dated(table(triad()))
    assert is_dated(table(triad(2, time="")))
    assert not is_dated(table(triad(3, time="")), bulk="true")
    assert not is_dated(archive.getvalue())
    api.post("/api/v1/reprocessings", json={})
    assert not is_dated(table(triad(1, time="")))
