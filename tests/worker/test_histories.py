import pytest
from sqlalchemy import select

from nodegauge.store.judging import evidence
from nodegauge.store.tables.measurements import series
from nodegauge_worker.histories import Histories
from tests.tables import table, triad


@pytest.mark.parametrize("per_query", [1, 10])
def test_a_key_that_only_some_runs_have_stays_with_those(api, monkeypatch, per_query):
    monkeypatch.setattr(evidence, "_RUNS_PER_QUERY", per_query)
    contexts = [",", "true,", ",", ",r1"]
    rows = [f"{triad(time=f'2026-03-0{at + 1}T04:00Z')},{one}" for at, one in enumerate(contexts)]
    api.upload(table(*rows, keys="busy,rack"))
    with api.engine.connect() as connection:
        read = Histories(connection).reader(connection.scalar(select(series.c.id)))
        for count in (1, 2, 4):
            found = read(0, count)
            runs = found.runs
            assert runs.busy[found.at].tolist() == [False, True, False, False][:count]
            assert [runs.names.racks[r] for r in runs.rack[found.at]] == ["", "", "", "r1"][:count]
