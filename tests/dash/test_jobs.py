"""My job and Contention, in a browser."""

import random
import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.dash.browser import Tab
from tests.dash.callbacks import Viewer, figures, of_class, texts
from tests.dash.sites import _result, as_table
from tests.dash.test_pages import answer, drawn
from tests.processes import eventually

CLUSTER = "machine=simulated-cluster"


def test_from_a_spell_to_its_culprit_and_to_a_job_that_it_slowed(site, browser):
    with Tab(browser, site.url, site.token) as tab:
        page = tab.open(f"/contention?{CLUSTER}")
        expect(page.locator(".answer")).to_contain_text("Runs of fft3d account for 3 of them")
        best = page.locator(".spell").first.locator("tbody tr").first
        expect(best).to_contain_text("accounts for it")
        assert len(tab.traces("switches")[0]["z"]) == 24
        page.get_by_role("link", name="Groups").click()
        tab.settle()
        assert len(tab.traces("switches")[0]["z"]) == 6

        page.locator(".spell").first.locator("tbody tr").nth(1).get_by_role("link").click()
        answers = tab.settle().locator(".answers")
        expect(answers).to_contain_text("The network was congested")
        expect(answers).to_contain_text("(fft3d, ")
        expect(page.locator(".answer")).not_to_contain_text("itself")

        page.go_back()
        tab.settle()
        best.get_by_role("link").click()
        expect(tab.settle().locator(".answer")).to_contain_text("for the congestion itself.")

        line = "9|mine|2026-03-01T04:00:00|2026-03-01T05:00:00|k[1-2]"
        tab.open("/job")
        page.get_by_label("Job id, or its line of sacct").fill(line)
        page.get_by_role("button", name="Explain job").click()
        expect(tab.settle().locator(".answer")).to_contain_text("site: k[1-2]")
        assert not page.locator("main .tone-good").count()


def test_a_zoom_lives_in_the_address_and_fetches_finer_data(site, browser):
    with Tab(browser, site.url, site.token) as tab:
        page = tab.open(f"/contention?{CLUSTER}")
        expect(page.locator("main")).to_contain_text("a point for each 3h")
        box = page.locator("[data-chart=probe] .nsewdrag").bounding_box()
        middle = box["y"] + box["height"] / 2
        page.mouse.move(box["x"] + 0.8 * box["width"], middle)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.9 * box["width"], middle, steps=5)
        page.mouse.up()
        page.wait_for_url("**since=*")
        assert {"since", "until"} <= parse_qs(urlsplit(page.url).query).keys()
        expect(tab.settle().locator("main")).to_contain_text("a point for each 1h")
        expect(page.locator(".answer")).to_contain_text("congested 1 time")

        def is_reset():
            # Plotly times the two clicks by the clock, and a busy host can draw them apart.
            page.mouse.dblclick(box["x"] + box["width"] / 2, box["y"] + 5)
            page.wait_for_timeout(1000)
            return "since" not in page.url

        eventually(is_reset)
        expect(tab.settle().locator("main")).to_contain_text("a point for each 3h")


def test_the_example_job_is_told_its_slow_node_and_a_reader_sees_no_name(site, admin):
    page = drawn(admin, f"/job?{CLUSTER}")
    assert "slower than usual, and had trouble with its nodes" in answer(page)
    assert re.search(r"--exclude=\S*0058", texts(of_class(page, "copyable")))
    reader = Viewer(site.url, site.new_token("read", "simulated-cluster"))
    spells = texts(drawn(reader, "/contention"))
    assert "accounts for it" in spells and "fft3d" not in spells


def test_a_short_spell_of_many_probing_nodes_shows_and_another_probes_is_labelled(site, admin):
    noise, name = random.Random(3), ("canary", "latency_p99")
    rows = [
        _result(
            "hourly", f"h{node}", hour, name, noise.gauss(9 if 300 <= hour < 308 else 3, 0.03), "us"
        )
        for hour in range(700)
        for node in range(48)
    ]
    rows += [
        _result(
            "hourly",
            "",
            hour,
            ("ring", "p99"),
            noise.gauss(9 if 500 <= hour < 510 else 3, 0.03),
            "us",
        )
        for hour in range(700)
    ]
    upload = site.client.upload(as_table(rows))
    site.settle()
    page = drawn(admin, "/contention?machine=hourly&benchmark=canary")
    site.client.delete(f"/api/v1/uploads/{upload['id']}")
    figure = figures(page)["probe"]
    (median,) = (trace["y"] for trace in figure["data"] if trace["name"] == "median")
    assert sum(value > 8 for value in median) == 8
    names = {shape["x0"][:10]: shape["name"] for shape in figure["layout"]["shapes"]}
    assert names == {"2026-03-14": "contention", "2026-03-22": "contention in another probe"}
