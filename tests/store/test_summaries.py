from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import text

from nodegauge.store.results import samples, summaries
from tests.tables import table, triad


def sweep(day, values, keys=""):
    time = f"2026-03-{day:02}T04:00:00Z"
    rows = (triad(value, node=f"n{n}", time=time) + keys for n, value in enumerate(values))
    return table(*rows, keys="rack" if keys else "")


def rows(api, query):
    with api.engine.connect() as connection:
        return connection.execute(text(query)).all()


@pytest.fixture
def summarizing(api):
    del api.tasks["judge"]
    return api


def test_day_samples_keep_the_quantiles_and_every_extreme(summarizing, monkeypatch):
    monkeypatch.setattr(samples, "EXACT_RESULTS", 1000)
    random = np.random.default_rng(1)
    days = (
        100 * random.normal(1, 0.02, (3, 3000)) * np.where(random.random((3, 3000)) < 0.02, 0.7, 1)
    )
    days[1, 1234], days[2, 77] = 3, 900
    for day, values in enumerate(days, 1):
        summarizing.upload(sweep(day, values))
    with summarizing.engine.begin() as connection:
        summaries.catch_up(connection, rest=timedelta(0))

    [found] = summarizing.items("statistics/distributions")
    assert (found["results"], found["exact"], found["series"]["nodes"]) == (9000, False, 3000)
    exact = np.quantile(days * 1e9, [0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1])
    assert list(found["quantiles"].values()) == pytest.approx(exact, rel=0.004)
    assert [found["outliers"][end]["node"] for end in (0, -1)] == ["n1234", "n77"]
    [timeline] = summarizing.items("statistics/timelines", since="2026-03-02")
    assert timeline["results"] == 6000
    assert timeline["intervals"][0]["min_node"] == "n1234"


def test_new_results_rewrite_their_own_day_alone(summarizing):
    summarizing.upload(sweep(1, [100, 101]))
    summarizing.upload(sweep(2, [100, 101]))
    versions = "SELECT xmin::text, results FROM day_samples ORDER BY day"
    before = rows(summarizing, versions)
    summarizing.upload(table(triad(node="late", time="2026-03-02T23:59:59Z")))
    after = rows(summarizing, versions)
    assert after[0] == before[0]
    assert after[1].results == 3
    [series] = summarizing.items("series")
    assert (series["results"], series["nodes"], series["last"]) == (5, 3, "2026-03-02T23:59:59Z")


def test_a_deleted_upload_and_an_excluded_run_leave_the_summaries(summarizing):
    summarizing.upload(sweep(1, [100, 5]))
    wrong = summarizing.upload(sweep(2, [1, 2, 3]))
    summarizing.delete(f"/api/v1/uploads/{wrong['id']}")
    [series] = summarizing.items("series")
    assert (series["results"], series["nodes"], series["last"]) == (2, 2, "2026-03-01T04:00:00Z")
    assert {node["last_result"] for node in summarizing.items("nodes", machine="alpha")} == {
        series["last"]
    }

    run = {"machine": "alpha", "node": "n1", "time": series["last"], "reason": "a backup ran"}
    assert summarizing.post("/api/v1/exclusions", json=run).status_code == 201
    [found] = summarizing.items("statistics/distributions")
    assert (found["series"]["results"], found["quantiles"]["min"]) == (1, 100e9)


def test_a_node_keeps_its_rack_through_runs_that_name_none(summarizing):
    summarizing.upload(sweep(1, [100], ",r7"))
    summarizing.upload(sweep(2, [100]))
    assert summarizing.items("nodes", machine="alpha") == [
        {"name": "n0", "rack": "r7", "switch": None, "last_result": "2026-03-02T04:00:00Z"}
    ]


def test_results_show_before_they_are_summarized(summarizing):
    del summarizing.tasks["summarize"]
    summarizing.upload(sweep(1, [100, 102, 104], ",r7"))
    [found] = summarizing.items("statistics/distributions")
    assert rows(summarizing, "SELECT * FROM series_summaries") == []
    assert found["quantiles"]["p50"] == 102e9
    assert (found["series"]["nodes"], found["series"]["context"]) == (3, ["rack"])


def test_a_burst_into_a_large_series_is_summarized_in_one_go(summarizing, monkeypatch):
    monkeypatch.setattr(summaries, "EXACT_RESULTS", 2)
    summarizing.upload(sweep(1, [100, 101, 102]))
    del summarizing.tasks["summarize"]
    for node in range(3):
        summarizing.upload(table(triad(node=f"burst{node}")))
    with summarizing.engine.begin() as connection:
        assert summaries.catch_up(connection, rest=timedelta(hours=1)) == 0
        assert summaries.catch_up(connection, rest=timedelta(0)) == 1
        assert summaries.catch_up(connection, rest=timedelta(0)) == 0
    assert summarizing.items("series")[0]["results"] == 6
