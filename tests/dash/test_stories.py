"""People's errands, in Chromium with real clicks. A console error or an outside request fails."""

import re
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from nodegauge.model import hostlist
from nodegauge_dash.page import all_pages
from tests.dash.browser import Tab
from tests.dash.sites import ODD, ODD_NODE
from tests.processes import nodegauge

expect.set_options(timeout=120_000)

STREAM_OUTPUT = """-------------------------------------------------------------
STREAM version $Revision: 5.10 $
Array size = 80000000 (elements), Offset = 0 (elements)
Number of Threads counted = 64
-------------------------------------------------------------
Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:          210000.0     0.006201     0.006095     0.006305
Scale:         213000.0     0.006102     0.006009     0.006211
Add:           236000.0     0.008244     0.008136     0.008350
Triad:         237000.0     0.008200     0.008101     0.008312
-------------------------------------------------------------
Solution Validates: avg error less than 1.000000e-13 on all three arrays
"""
# Where on the screen a node's mark is.
_PLACE_OF = """(plot, node) => {
    const trace = plot.data.find(one => one.name === 'drain');
    const at = trace.customdata.indexOf(node), box = plot.getBoundingClientRect();
    const {xaxis, yaxis} = plot._fullLayout;
    return [box.x + xaxis._offset + xaxis.d2p(trace.x[at]),
            box.y + yaxis._offset + yaxis.d2p(trace.y[at])];
}"""


def follow(tab, name):
    before = tab.page.url
    tab.page.get_by_role("link", name=name).first.click()
    expect(tab.page).not_to_have_url(before)
    return tab.settle()


def choose(tab, menu, option):
    before = tab.page.url
    tab.page.get_by_role("combobox", name=menu).click()
    tab.page.get_by_role("option", name=option, exact=True).click()
    expect(tab.page).not_to_have_url(before)
    return tab.settle()


def test_from_the_overview_to_a_slow_nodes_cause_and_mute_it(site, browser):
    slow = site.client.findings(machine="simulated-cluster", kind="slow-node", open=True)
    finding = next(one for one in slow if any(cause["key"] == "bios" for cause in one["causes"]))
    [node] = finding["nodes"]
    with Tab(browser, site.url, height=1400) as tab:
        tab.page.goto(site.sign_in_link)
        page = tab.settle()
        expect(page.locator(".answer")).to_contain_text("need attention")
        page.locator(".tile", has_text="simulated-cluster").click()
        expect(page).to_have_url(re.compile("machine=simulated-cluster"))
        expect(tab.settle().locator("[data-chart=nodes]")).to_contain_text("rack01")
        page.mouse.click(*page.locator(".js-plotly-plot").evaluate(_PLACE_OF, node), delay=100)
        expect(page).to_have_url(re.compile(f"/node.*node={node}"))
        tab.settle()
        assert {node, "reboot", "context change"} <= {one["name"] for one in tab.traces("history")}

        follow(tab, "Open the finding")
        expect(page.locator("section", has_text="Cause and advice")).to_contain_text(
            "bios 2.1 → 2.3"
        )
        page.get_by_role("button", name="Mute", exact=True).click()
        expect(page.get_by_role("button", name="Unmute")).to_be_visible()
        assert site.client.get(f"/api/v1/findings/{finding['id']}")["muted"]
        assert node not in follow(tab, "Overview").locator(".findings").inner_text()
    site.client.patch(f"/api/v1/findings/{finding['id']}", {"muted_until": None})


def test_from_cache_mode_to_the_nodes_to_reboot(site, browser):
    [finding] = site.client.findings(machine="simulated-manycore", kind="page-conflicts", open=True)
    with Tab(
        browser, site.url, site.token, permissions=["clipboard-read", "clipboard-write"]
    ) as tab:
        tab.open("/variability")
        assert any(trace["x"] for trace in tab.traces("distributions"))
        page = follow(tab, "Cache mode")
        expect(page.locator(".answer")).to_contain_text(f"Reboot {len(finding['nodes'])} nodes")
        assert len(tab.traces("uptime")[0]["x"]) > 500
        page.get_by_role("button", name="Copy the nodes to reboot").click()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert sorted(hostlist.expand(copied)) == sorted(finding["nodes"])
        follow(tab, "Contention")
        assert len(tab.traces("probe")[0]["y"]) > 100


def test_from_a_dropped_file_to_its_comparison_with_theta(site, browser):
    drop = """([text, name]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    with Tab(browser, site.url, site.token) as tab:
        page = tab.open("/uploads")
        page.locator("#upload-machine").fill("newcomer")
        with page.expect_file_chooser() as chooser:
            page.get_by_text("Choose files").click()
        diary = {
            "name": "diary.txt",
            "mimeType": "text/plain",
            "buffer": b"Nothing was measured.\n",
        }
        chooser.value.set_files(diary)
        expect(page.locator("#previews")).to_contain_text("refused")
        expect(page.get_by_role("button", name="Store")).to_be_disabled()
        transfer = page.evaluate_handle(drop, [STREAM_OUTPUT, "stream.out"])
        page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})
        expect(page.locator("#previews")).to_contain_text(re.compile("newcomer.*237 GB/s"))
        assert not list(site.client.measurements(machine="newcomer"))

        page.get_by_role("button", name="Store").click()
        follow(tab, "Compare with theta")
        row = page.get_by_role("row", name="stream triad")
        for part in ("237 GB/s", "tags differ"):
            expect(row).to_contain_text(part)
        expect(page.locator(".answer")).to_contain_text("theta (published)")


def test_the_address_holds_a_selection_through_back_and_reload(site, browser):
    with Tab(browser, site.url, site.token) as tab:
        page = tab.open("/variability")
        everything = page.locator(".answer").inner_text()
        choose(tab, "Machine", "simulated-manycore")
        choose(tab, "memory_mode", "flat")
        expect(page.get_by_role("combobox", name="memory_mode")).to_be_focused()
        chosen = page.locator(".answer").inner_text()
        page.reload()
        assert tab.settle().locator(".answer").inner_text() == chosen != everything
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").first.click()
        assert "memory_mode=cache" not in download.value.path().read_text()
        page.go_back()
        page.go_back()
        assert tab.settle().locator(".answer").inner_text() == everything


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 1024)])
def test_every_page_fits_its_window_and_axe_finds_nothing_serious(site, browser, scheme, width):
    with Tab(browser, site.url, site.token, width, color_scheme=scheme) as tab:
        for path in all_pages():
            page = tab.open(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            # A chart is one labelled image to a screen reader; its thousands of marks are skipped.
            found = Axe().run(page, {"exclude": [".js-plotly-plot"]}).response["violations"]
            serious = [
                (one["id"], [node["html"][:200] for node in one["nodes"][:3]])
                for one in found
                if one["impact"] in ("serious", "critical")
            ]
            assert not serious, path


def test_odd_names_are_shown_as_they_are_written(site, browser):
    with Tab(browser, site.url, site.token) as tab:
        page = tab.open("/node?" + urlencode({"machine": ODD, "node": ODD_NODE}))
        expect(page.locator(".answer")).to_contain_text(ODD_NODE)
        expect(page.locator("[data-chart=history] .legend")).to_contain_text(ODD_NODE)
        page = tab.open("/variability?" + urlencode({"machine": ODD}))
        expect(page.locator("[data-chart=distributions]")).to_contain_text(
            "=1+1 <img src=//x.invalid"
        )


@pytest.mark.parametrize(
    ("machine", "parts"),
    [
        (
            "simulated-manycore",
            ["Against theta", "Outliers", "Cache mode", "Sweeps", "simulated, not measured"],
        ),
        (ODD, [f"Evaluation of {ODD}", ODD_NODE, "Method"]),
    ],
    ids=["simulated", "odd names"],
)
def test_a_report_stands_alone_and_prints(site, browser, tmp_path, machine, parts):
    file = tmp_path / "report.html"
    flags = ["--machine", machine, "--against", "theta", "--output", file]
    written = nodegauge("report", *flags, NODEGAUGE_SERVER=site.url, NODEGAUGE_TOKEN=site.token)
    assert written.returncode == 0, written.stderr
    with Tab(browser, file.as_uri(), offline=True) as tab:
        tab.page.goto(file.as_uri())
        figures = tab.page.locator("figure").count()
        expect(tab.page.locator("figure .cartesianlayer")).to_have_count(figures)
        assert figures >= 4
        for part in parts:
            expect(tab.page.locator("main")).to_contain_text(part)
        assert tab.page.pdf().count(b"/Type /Page\n") > 2


def test_a_report_of_an_unknown_machine_names_the_known_ones(site):
    refused = nodegauge(
        "report", "--machine", "gone", NODEGAUGE_SERVER=site.url, NODEGAUGE_TOKEN=site.token
    )
    assert (refused.returncode, "cori-knl" in refused.stderr) == (2, True)
