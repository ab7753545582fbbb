"""The page of an acceptance and its report, on a small service of their own."""

import csv
import io

import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect

from tests.acceptance.results import as_csv, fleet
from tests.dash.browser import Tab
from tests.dash.callbacks import Viewer, figures, of_class, texts
from tests.dash.sites import ODD

TRIAD = {"benchmark": "stream", "metric": "triad"}


@pytest.fixture(scope="module")
def small_site(lender):
    """Of twelve nodes n3 is capped and slow, and n12 has never run."""
    rows = []
    for day in range(1, 6):
        rows += fleet([450 + (n * 7 + day * 3) % 5 for n in range(11)], day, power_cap=205)
        rows[-9] |= {"value": 360, "power_cap": 150}
    for one in rows:
        one["context.power_cap"] = one.pop("power_cap")
    clauses = [
        TRIAD | {"at_least": "90%", "of": "class", "nodes": "n[4-11]"},
        TRIAD | {"name": ODD, "at_least": "440 GB/s"},
    ]
    with lender.lend() as service:
        service.client.upload(as_csv(rows))
        terms = {"machine": "m", "name": "contract", "nodes": "n[1-12]", "clauses": clauses}
        service.client.post("/api/v1/terms", terms)
        unfit = [TRIAD | {"metric": "tried", "at_least": "1 GB/s"}]
        service.client.post("/api/v1/terms", terms | {"name": "unfit", "clauses": unfit})
        service.settle()
        yield service


def test_the_page_opens_with_the_outcome_and_the_first_clause_that_fails(small_site):
    viewer = Viewer(small_site.url, small_site.new_token("read"))
    page = viewer.page("/acceptance")
    said = "Fail: m does not meet 1 of 2 clauses: 1 node fails, and 1 node lacks a result."
    assert said in texts(of_class(page, "answer"))
    assert "n3 360 GB/s 440 GB/s −18% 5 of 5" in texts(page)
    assert "n3 2 Power cap" in texts(page) and "n12 2 No result" in texts(page)
    figure = figures(page)["clause"]
    go.Figure({"data": figure["data"], "layout": figure["layout"] | {"template": None}})
    limit, passing, failing = figure["data"]
    assert (limit["y"], len(passing["y"]), failing["y"]) == ([440, 440], 10, [360])
    numbers = viewer.http.get("/chart.csv?page=/acceptance&chart=clause").content
    assert len(list(csv.DictReader(io.StringIO(numbers.decode("utf-8-sig"))))) == 11

    assert "did you mean triad" in texts(viewer.page("/acceptance?terms=2"))
    assert "no such terms" in texts(viewer.page("/acceptance?terms=9"))
    elsewhere = Viewer(small_site.url, small_site.new_token("read", "other"))
    assert "nodegauge accept --draft" in texts(elsewhere.page("/acceptance"))
    assert elsewhere.http.get("/acceptance.html?terms=1").status_code == 404


def test_a_clause_can_be_chosen_and_the_report_needs_no_server(small_site, browser, tmp_path):
    with Tab(browser, small_site.url, small_site.token) as tab:
        page = tab.open("/acceptance")
        page.get_by_role("link", name="stream triad", exact=True).click()
        expect(tab.settle().get_by_text("8 of 8 nodes pass")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Report").click()
        download.value.save_as(tmp_path / "report.html")
    with Tab(browser, "file:") as tab:
        tab.page.goto((tmp_path / "report.html").as_uri())
        expect(tab.page.locator("figure .scatterlayer")).to_have_count(2)
        text = tab.page.inner_text("main")
    order = ["Fail: m does not meet", ODD, "Power cap", "n12", "Clause 2", "For the supplier"]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
