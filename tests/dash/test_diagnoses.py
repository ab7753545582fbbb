"""The cause, its proof and the repair, on the pages and on the vendor's page."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from nodegauge.model.diagnosis import DIAGNOSES
from nodegauge.simulator.causes import SIMULATED
from tests.dash.browser import Tab
from tests.dash.callbacks import figures, of_class, texts
from tests.dash.sites import ODD, ODD_NODE


def diagnosed(site, diagnosis):
    found = site.client.findings(machine="simulated-cluster", open=True)
    return next(one for one in found if one["diagnosis"] == diagnosis)


def test_the_overview_groups_the_demos_findings_under_every_diagnosis(admin):
    (listed,) = of_class(admin.page("/?machine=simulated-cluster"), "findings")
    headings = [texts(one) for one in listed["props"]["children"] if one["type"] == "H3"]
    assert sorted(headings[:-1]) == sorted(DIAGNOSES[name].capitalize() for name in SIMULATED)
    assert headings[-1] == "No diagnosis"


def test_a_finding_shows_its_proof_and_its_sensors_on_the_results_time_axis(site, admin):
    finding = diagnosed(site, "cooling")
    page = admin.page(f"/findings?id={finding['id']}")
    assert all(phrase in texts(of_class(page, "proof")) for phrase in finding["proof"])
    figure = figures(page)["evidence"]
    assert [one["text"] for one in figure["layout"]["annotations"]][:2] == [
        "temperature (°C)",
        "frequency (GHz)",
    ]
    fleet, own = (one for one in figure["data"] if one.get("yaxis") == "y3")
    assert own["y"][-1] - fleet["y"][-1] > 15 > abs(own["y"][0] - fleet["y"][0])
    assert not any("xaxis" in trace for trace in figure["data"])


def test_the_vendors_page_holds_the_evidence_and_needs_no_server(site, browser, tmp_path):
    finding = diagnosed(site, "power-cap")
    site.client.patch(f"/api/v1/findings/{finding['id']}", {"note": "for us alone"})
    with Tab(browser, site.url, site.token) as tab:
        page = tab.open(f"/node?machine=simulated-cluster&node={finding['nodes'][0]}")
        expect(page.get_by_role("row", name="power_cap 150 205 205")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Page for the vendor").click()
        download.value.save_as(tmp_path / "ticket.html")
    site.client.patch(f"/api/v1/findings/{finding['id']}", {"note": None})
    with Tab(browser, "file:") as tab:
        tab.page.goto((tmp_path / "ticket.html").as_uri())
        expect(tab.page.locator("figure .scatterlayer .trace").first).to_be_attached()
        text = tab.page.inner_text("main")
    assert all(part in text for part in [*finding["proof"], "its class: 205", "are simulated"])
    assert "for us alone" not in text


def test_names_stay_text_on_the_vendors_page_and_an_unknown_node_is_refused(admin):
    answer = admin.http.get("/ticket.html?" + urlencode({"machine": ODD, "node": ODD_NODE}))
    body = answer.raise_for_status().text.split("<main>")[1].split("</main>")[0]
    assert "&lt;b&gt;bold" in body and "<img" not in body
    refused = admin.http.get("/ticket.html?machine=site&node=absent")
    assert (refused.status_code, refused.text) == (
        422,
        'The machine "site" has no node "absent".\n',
    )
