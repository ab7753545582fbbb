"""Small steps that the tests of a day's work share."""

import os

from playwright.sync_api import expect

from tests.dash.browser import Tab

PATIENCE = int(os.environ.get("NODEGAUGE_BROWSER_SECONDS", "120")) * 1000
CLIPBOARD = ["clipboard-read", "clipboard-write"]


def tab_of(browser, service, token, **options):
    expect.set_options(timeout=PATIENCE)
    tab = Tab(browser, service.url, token, **options)
    tab.page.set_default_timeout(PATIENCE)
    return tab


def press(page, button, within=None):
    (within or page).get_by_role("button", name=button, exact=True).click()


def told(page, text):
    """Wait for a notice, and close it."""
    notice = page.locator(".mantine-Notification-root", has_text=text)
    expect(notice).to_be_visible()
    notice.get_by_role("button", name="Close").dispatch_event("click")
    expect(notice).to_have_count(0)


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, level=2))


def renew(page):
    """Have the page drawn again, as its timer does, and wait for that."""
    with page.expect_response(lambda answer: "page.children" in (answer.request.post_data or "")):
        page.evaluate("nodegauge_freshness.renew()")
    expect(page.locator("#page[data-dash-is-loading=true]")).to_have_count(0)
