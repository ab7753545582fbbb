"""Choosing periods in Chromium, on a small service of its own."""

import pytest
from playwright.sync_api import expect

from nodegauge_dash import words
from tests.dash import situations
from tests.dash.errands import card, press, tab_of
from tests.dash.situations import ago
from tests.processes import nodegauge


@pytest.fixture(scope="module")
def centre(lender):
    with lender.lend() as service:
        for situation in (situations.steps, situations.two_machines):
            service.client.upload(situations.table(situation))
        service.settle(600)
        yield service


@pytest.fixture(scope="module")
def tab(browser, centre):
    with tab_of(browser, centre, centre.token) as opened:
        yield opened


def test_a_first_visit_asks_for_its_page_once_and_before_dash_has_started(browser, centre):
    with tab_of(browser, centre, centre.token) as tab:
        asked = []
        tab.page.on("request", lambda one: asked.append(one.url + (one.post_data or "")))
        tab.open("/compare?machine=steps&by=time")
        [page] = [place for place, one in enumerate(asked) if "page.children" in one]
        assert page < next(place for place, one in enumerate(asked) if "_dash-layout" in one)
        assert sum("plotly" in one.lower() for one in asked) == 1


def test_the_windows_of_before_and_after_are_shown_set_and_reported(tab):
    page = tab.open("/compare?machine=steps&by=time")
    expect(page.locator(".answer")).to_contain_text("a ratio of 0.90×: worse")
    expect(page.get_by_label("Before: from")).to_have_value(f"{ago(30):%F}")
    page.get_by_label("Before: from").fill("")
    page.get_by_label("Before: until").fill(f"{ago(40):%F}")
    press(page, "Apply")
    expect(page.locator(".answer")).to_contain_text("117 GB/s against 100 GB/s")
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    assert f"against those before {words.day(ago(40))}" in download.value.path().read_text()


@pytest.mark.parametrize(
    ("address", "title", "figure"),
    [
        ("/variability?baseline=slow&tag=memory_mode=flat", "Every machine", "1.92×"),
        ("/compare?machine=fast&against=slow", "Every shared series", "1.92×"),
        ("/cache-mode?machine=fast", "Mode beside mode", "384 GB/s"),
        ("/explore?machine=fast&metric=triad&x=memory_mode", "stream triad", "350"),
        ("/node?machine=fast&node=n1", "n1 against the fleet", "Results from"),
    ],
)
def test_a_range_of_dates_can_be_typed(tab, address, title, figure):
    page = tab.open(address)
    page.get_by_label("From (UTC)").fill("7d")
    page.get_by_label("Before", exact=True).fill(f"{ago(2):%F}")
    press(page, "Apply")
    expect(page.locator("#page")).to_contain_text(f"until {words.day(ago(2))}")
    expect(card(tab.settle(), title)).to_contain_text(figure)


def test_commands_take_a_time_so_long_ago(centre, tmp_path):
    access = {"NODEGAUGE_SERVER": centre.url, "NODEGAUGE_TOKEN": centre.token}
    exported = nodegauge("export", "--machine", "steps", "--since", "7d", **access)
    assert exported.stdout.count("triad") == 7 * 8
    flags = ["--against", "slow", "--since", "7d", "--output", tmp_path / "report.html"]
    assert nodegauge("report", "--machine", "fast", *flags, **access).returncode == 0
    assert "1.92×" in (tmp_path / "report.html").read_text()
