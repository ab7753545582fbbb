"""An operator's day in Chromium, from an empty service. Each test has a machine of its own."""

import json
import re
import subprocess
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from nodegauge.cli.database import transaction
from nodegauge.model import hostlist
from nodegauge.store.inventory import names
from nodegauge.store.judging import examinations
from tests import racks
from tests.dash import sites
from tests.dash.callbacks import Viewer, texts, walk
from tests.dash.errands import CLIPBOARD, card, press, renew, tab_of, told
from tests.processes import clean_environment, eventually, nodegauge
from tests.receivers import webhook_receiver
from tests.tables import table, triad


@pytest.fixture(scope="module")
def centre(lender):
    with lender.lend() as service:
        service.operator = service.new_token("operator")
        yield service


@pytest.fixture
def operator(browser, centre):
    with tab_of(browser, centre, centre.operator, permissions=CLIPBOARD) as tab:
        yield tab


@pytest.fixture
def admin(browser, centre):
    with tab_of(browser, centre, centre.token, permissions=CLIPBOARD) as tab:
        yield tab


def load(centre, content):
    centre.client.upload(content)
    centre.settle()


def finding_of(centre, machine, node):
    return next(centre.client.findings(machine=machine, node=node))


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_a_note_goes_with_any_button_and_stays_with_its_finding(centre, operator):
    load(centre, racks.history("notes", {3: 0.7, 6: 0.85}))
    page = operator.open("/findings?machine=notes")
    note, thread = page.get_by_label("Note", exact=True), card(page, "Thread")
    note.fill("fan is loud")
    press(page, "Acknowledge", card(page, "Repair"))
    told(page, "n003: acknowledged, note saved.")
    expect(thread).to_contain_text("fan is loud")
    expect(note).to_have_value("")
    note.fill("<b>until</b> the part comes")
    press(page, "Mute", card(page, "Repair"))
    told(page, "n003: muted until")
    expect(card(page, "Repair").get_by_role("button", name="Unmute")).to_be_visible()
    expect(page.locator(".answer")).to_contain_text("n003")
    expect(thread.locator(".said")).to_have_text(["<b>until</b> the part comes", "fan is loud"])
    expect(thread).to_contain_text(re.compile(r"operator \d+ \w+ \d{4}, \d\d:\d\d UTC"))

    note.fill("half a thought")
    muted = page.url
    page.locator(".work a", has_text="n006").click()
    expect(page.locator(".answer")).to_contain_text("n006")
    expect(note).to_have_value("")
    page.go_back()
    expect(page).to_have_url(muted)
    expect(note).to_have_value("half a thought")
    assert finding_of(centre, "notes", "n006")["note"] is None


def test_a_repair_from_its_ticket_to_its_passed_test(centre, operator):
    load(centre, racks.history("repair", {3: 0.8}))
    page = operator.open("/findings?machine=repair")
    step, repair = page.locator(".steps .now"), card(page, "Repair")
    page.get_by_label("Owner", exact=True).fill("field service")
    page.get_by_label("Ticket", exact=True).fill("https://tickets.example.org/812")
    press(page, "Start repair", repair)
    expect(step).to_have_text("in repair")
    expect(repair.get_by_role("link")).to_have_attribute("href", "https://tickets.example.org/812")
    press(page, "Repair done", repair)
    expect(step).to_have_text("waiting for its test")
    finding = page.url.removeprefix(centre.url)

    operator.open("/logbook?machine=repair")
    page.get_by_label("Kind").select_option("replacement")
    page.get_by_label("Nodes").fill("n03")
    page.get_by_label("What was done").fill("new board")
    press(page, "Record")
    told(page, "has no node n03")
    page.get_by_label("Nodes").fill("n003")
    press(page, "Record")
    expect(card(page, "Maintenance and replacements")).to_contain_text("new board")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    centre.settle()
    operator.open("/findings?machine=repair")
    expect(page.locator(".work")).to_contain_text("endedwaiting for its test")

    load(centre, racks.retest("repair", 3))
    eventually(lambda: finding_of(centre, "repair", "n003")["repair"] == "closed")
    operator.open(finding)
    expect(step).to_have_text("closed by a passed test")
    expect(page.locator(".answer")).to_contain_text("n003 is now good")
    operator.open("/logbook?machine=repair")
    for action in ("in repair", "ticket", "waiting for its test", "replacement", "closed by a"):
        expect(card(page, "Audit log")).to_contain_text(action)


@pytest.mark.parametrize("slow_for", [1, 2], ids=["suspect", "confirmed"])
def test_after_exclude_and_restore_comes_being_judged_and_then_the_result(
    centre, operator, slow_for
):
    machine = f"excluding{slow_for}"
    load(centre, racks.history(machine, {3: 0.6}, slow_for=slow_for))
    page = operator.open(f"/findings?machine={machine}")
    answer = page.locator(".answer")
    for left in reversed(range(slow_for)):
        with transaction(centre.database_url) as db:  # holds the judge off
            assert eventually(lambda: examinations.claim(db, names.known_machines(db)[machine][0]))
            press(page, "Exclude")
            expect(answer).to_have_text(re.compile(f"{machine} is being judged again"))
        expect(answer).not_to_contain_text("being judged")
        if left:
            operator.settle()
    expect(answer).to_contain_text(re.compile("no longer bear it out.*n003 is now good"))

    answer.get_by_role("link", name="n003").click()
    expect(answer).to_contain_text("n003 is good")
    operator.settle().get_by_role("button", name="Restore").first.click()
    expect(answer).to_contain_text("Watch n003")


def test_two_hundred_findings_are_searched_grouped_and_marked_at_once(centre, operator):
    slow = {number: 0.6 + number / 4000 for number in range(0, 1000, 5)}
    load(centre, racks.history("many", slow, size=1000, slow_for=4))
    assert len(list(centre.client.findings(machine="many", open=True))) == 200
    page = operator.open("/findings?machine=many&view=list&sort=loss")
    rows = page.locator(".work strong")
    expect(rows).to_have_count(200)
    expect(rows.first).to_have_text("n000")
    operator.open("/findings?machine=many&view=list&group=switch")
    expect(page.locator(".work-head h3")).to_have_count(3)

    page.get_by_role("combobox", name="Group by").click()
    page.get_by_role("option", name="Rack").click()
    expect(page.locator(".work-head h3")).to_have_count(4)
    in_rack = [racks.name(number) for number in slow if number % 4 == 1]
    press(page, "Copy the nodes of many: r1")
    assert hostlist.expand(clipboard(page)) == in_rack
    page.get_by_label("Select many: r1").check()
    page.get_by_label("Select n005").uncheck()
    renew(page)
    press(page, "Hostlist")
    expect(page.get_by_role("dialog").locator("pre")).to_have_text(hostlist.compress(in_rack[1:]))
    press(page, "Close", page.get_by_role("dialog"))
    page.get_by_label("Their owner").fill("night shift")
    page.get_by_label("Note for these").fill("the rack's cooling")
    press(page, "Start repair")
    told(page, "49 findings: in repair, note saved, owner saved.")
    expect(page.locator(".work input:checked")).to_have_count(0)

    page.get_by_label("Select n025").check()
    press(page, "Acknowledge")
    told(page, "n025: acknowledged")
    assert finding_of(centre, "many", "n025")["repair"] == "in-repair"

    for words, count in (("night shift", 49), ("r1 n[000-099]", 5), ("n005", 1), ("sw1 r2", 17)):
        page.get_by_label("Search").fill(words)
        press(page, "Find")
        expect(rows).to_have_count(count)
    variables = {"NODEGAUGE_SERVER": centre.url, "NODEGAUGE_TOKEN": centre.operator}
    ids = nodegauge("finding", "list", "--machine=many", "--repair=in-repair", "--ids", **variables)
    assert (
        nodegauge("finding", "repair", *ids.stdout.split(), "--done", **variables).returncode == 0
    )
    waiting = centre.client.findings(machine="many", repair="awaiting-test")
    assert sorted(one["nodes"][0] for one in waiting) == in_rack[1:]


def test_without_the_server_a_page_says_that_it_is_old_and_a_save_that_it_failed(centre, operator):
    load(centre, racks.history("offline", {}))
    load(centre, racks.history("unsaved", {3: 0.8}))
    page = operator.open("/?machine=offline")
    expect(page.locator("#drawn-at")).to_have_text(re.compile(r"Drawn at \d\d:\d\d:\d\d UTC"))
    expect(page.locator(".answer.tone-good")).to_have_css("filter", "none")
    operator.context.set_offline(True)
    page.evaluate("document.querySelector('[data-refresh]').dataset.refresh = 1")
    expect(page.locator("#stale")).to_contain_text("cannot be renewed: the server does not answer")
    expect(page.locator(".answer")).to_have_css("filter", "grayscale(1)")
    operator.context.set_offline(False)
    expect(page.locator("#stale")).to_be_hidden()

    operator.open("/findings?machine=unsaved")
    page.get_by_label("Note", exact=True).fill("typed in a tunnel")
    page.route("**/_dash-update-component*", lambda route: route.fulfill(status=502))
    press(page, "Save", card(page, "Repair"))
    told(page, "answers with the error 502, so this may not have been saved")
    page.unroute("**/_dash-update-component*")
    expect(page.locator("#stale")).to_be_hidden()
    press(page, "Save", card(page, "Repair"))
    expect(card(page, "Thread").locator(".said")).to_have_text(["typed in a tunnel"])
    operator.problems[:] = [one for one in operator.problems if "Failed to load" not in one]


def test_store_stops_spinning_without_the_server_and_keeps_its_file(centre, operator):
    page = operator.open("/uploads")
    file = {"name": "late.csv", "mimeType": "text/csv", "buffer": table(triad(machine="late"))}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("button", name="Store")).to_be_enabled()
    operator.context.set_offline(True)
    press(page, "Store")
    told(page, "The server does not answer, so this may not have been saved")
    operator.context.set_offline(False)
    press(page, "Store")
    expect(page.locator("#upload-list")).to_contain_text("late.csv")
    operator.problems[:] = [one for one in operator.problems if "Failed to load" not in one]


def test_a_campaign_is_made_run_changed_and_deleted_without_a_terminal(centre, admin, tmp_path):
    page = admin.open("/campaigns?edit=new")
    with webhook_receiver() as hook:
        hook.status = 500
        typed = {"Name": "weekly", "Machine": "desk", "Webhook": hook.url, "Every": "7 moons"}
        typed |= {"Only the kernels": "stream", "Sweep": "threads=1 working_set=1MiB"}
        for label, value in typed.items():
            page.get_by_label(label, exact=True).fill(value)
        page.get_by_label("Drain slow nodes").check()
        page.get_by_label("Only log what it would do").check()
        page.get_by_label("Most nodes out (%)").fill("100")
        page.get_by_label("Every", exact=True).focus()
        renew(page)
        expect(page.get_by_label("Every", exact=True)).to_be_focused()
        press(page, "Start")
        told(page, 'Every: "7 moons" is not a duration')
        page.get_by_label("Every", exact=True).fill("7d")
        press(page, "Start")
        told(page, "Made weekly. Nothing runs until an agent reports for desk.")
        [made] = centre.client.items("/api/v1/campaigns", machine="desk")
        route = f"/api/v1/campaigns/{made['id']}"
        assert (made["sweep"]["working_set"], made["remedies"]["drain"]) == (["1MiB"], True)

        admin.open("/alerts?machine=desk")
        press(page, "Send a test")
        expect(page.locator(".answer")).to_contain_text("the webhook answered 500")
        admin.open("/campaigns?machine=desk")
        expect(page.locator(".answer")).to_contain_text("do not reach its webhook")
        hook.status = 200
        press(admin.open("/alerts?machine=desk"), "Send a test")
        expect(page.locator(".answer")).to_contain_text("The last alert was sent")
        assert "A test alert" in json.loads(hook.requests[-1].body)["text"]

    admin.open("/campaigns?machine=desk")
    page.get_by_label("Scheduler").select_option("local")
    press(page, "Set up the agent")
    press(page, "Copy the agent's commands")
    script = clipboard(page) + " --once --work-dir work"
    press(page, "Close", page.get_by_role("dialog"))
    press(page, "Pause")
    told(page, "Paused weekly.")
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=clean_environment(), check=True)
    assert centre.client.get(route)["coverage"]["total"] == 1
    press(page, "Resume and run now")
    told(page, "weekly is resumed, and has a new round. Still to measure in this round: 1 node.")

    before = centre.client.get(f"{route}/definition")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Most jobs").fill("5")
    page.get_by_label("Drain slow nodes").uncheck()
    page.get_by_label("Webhook", exact=True).fill("")
    press(page, "Save")
    told(page, "Saved weekly.")
    before["remedies"]["drain"], before["notify"]["webhook"] = False, None
    assert centre.client.get(f"{route}/definition") == before | {"max_jobs": 5}
    press(page, "Delete")
    press(page, "Yes, delete")
    expect(page.locator(".empty")).to_contain_text("No campaign yet")


def test_a_link_signs_in_at_the_page_asked_for_and_its_session_is_revoked(browser, centre, admin):
    page = admin.open("/tokens")
    page.get_by_label("Name").fill("visitor")
    press(page, "Make a sign-in link")
    link = page.get_by_role("dialog").locator("pre").inner_text()
    press(page, "Close", page.get_by_role("dialog"))
    with tab_of(browser, centre, None, width=360) as visitor:
        asked = "/findings?state=all&search=" + quote("a b")
        visitor.open(asked).locator("main").get_by_role("link", name="Sign in").click()
        expect(visitor.page.get_by_label("Token")).to_be_in_viewport(ratio=1)
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 360
        visitor.page.goto(link)
        expect(visitor.page).to_have_url(centre.url + asked)
        visitor.settle()

        renew(page)
        press(page, "Revoke", page.get_by_role("row", name="visitor browser session"))
        press(page, "Yes, revoke")
        told(page, "Revoked.")
        renew(visitor.page)
        expect(visitor.page.locator(".empty")).to_contain_text("Sign in to see this page")


def test_a_long_menu_stays_shut_a_slip_keeps_the_page_and_copy_works_on_plain_http(
    centre, operator
):
    rows = [f"menus,n1,2026-03-0{day},bench,m{n},{day},s" for n in range(12) for day in (1, 2, 3)]
    load(centre, table(*rows))
    page = operator.open("/variability?machine=menus")
    menu = page.get_by_role("combobox", name="Metric")
    menu.click()
    page.get_by_role("option", name="bench m7").click()
    expect(page).to_have_url(re.compile("metric=m7"))
    expect(operator.settle().get_by_role("combobox", name="Metric")).to_be_focused()
    page.wait_for_timeout(500)
    expect(page.get_by_role("option")).to_have_count(0)
    expect(menu).to_have_value("bench m7")

    operator.open("/compare?machine=menus&by=time&at=2026-03-02")
    address = page.url
    date = page.locator(".bar .field input").first
    date.fill("2026-13-45")
    date.press("Enter")
    told(page, "is not a time")
    expect(page).to_have_url(address)
    expect(date).to_have_value("2026-13-45")
    assert "could not be drawn" not in operator.settle().inner_text("main")

    operator.open("/alerts?machine=menus")
    page.evaluate("""() => {
        window.real = navigator.clipboard;
        Object.defineProperty(navigator, 'clipboard', {value: undefined});
    }""")
    press(page, "Copy the digest")
    assert page.evaluate("real.readText()").startswith("Digest: 0 broke")


def test_each_role_is_offered_what_it_may_do_and_odd_text_stays_text(centre):
    load(centre, sites.tables()[1])
    finding = finding_of(centre, sites.ODD, sites.ODD_NODE)
    marks = {"owner": sites.ODD, "ticket": "javascript:void(0)", "note": sites.ODD}
    centre.client.patch(f"/api/v1/findings/{finding['id']}", marks)
    campaign = {"name": sites.ODD, "machine": sites.ODD, "suite": "quick", "once": True}
    centre.client.post("/api/v1/campaigns", campaign | {"max_jobs": 1})
    paths = ["/findings?group=rack&", "/campaigns?", "/logbook?", "/alerts?", "/tokens?"]
    offered = {}
    for role in ("read", "operator", "admin"):
        viewer = Viewer(centre.url, centre.new_token(role, sites.ODD))
        pages = [viewer.page(path + "machine=" + quote(sites.ODD)) for path in paths]
        assert "could not be drawn" not in texts(pages)
        assert f"Owner: {sites.ODD}" in texts(pages[0])
        assert not any(str(one.get("href")).startswith("javascript") for one in walk(pages))
        offered[role] = {texts(one) for one in walk(pages) if one.get("type") == "Button"}
    assert offered["read"] == {"Copy", "Copy nodes", "Find"}
    assert {"Start repair", "Exclude", "Pause", "Record"} <= offered["operator"]
    assert offered["admin"] - offered["operator"] >= {"Delete", "Revoke", "Set up the agent"}


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 375)])
def test_the_pages_of_the_day_fit_and_break_no_figure(browser, centre, scheme, width):
    machine = f"fit-{scheme}"
    load(centre, racks.history(machine, {3: 0.8, 6: 0.9}))
    marks = {"repair": "in-repair", "owner": "field service", "note": "fans ordered"}
    centre.client.patch(f"/api/v1/findings/{finding_of(centre, machine, 'n003')['id']}", marks)
    campaign = {
        "name": "weekly",
        "machine": machine,
        "suite": "quick",
        "every": "7d",
        "max_jobs": 2,
    }
    centre.client.post("/api/v1/campaigns", campaign)
    broken = """() => [...document.querySelectorAll('.stat strong, td, .effect')].flatMap(cell => {
        const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), found = [];
        while (walker.nextNode()) for (const word of walker.currentNode.data
            .matchAll(/[\\w.,]{2,12}/g)) {
            const range = document.createRange();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) found.push(word[0]);
        }
        return found;
    })"""
    paths = [
        "/",
        "/findings",
        "/node",
        "/variability",
        "/campaigns",
        "/alerts",
        "/logbook",
        "/tokens",
    ]
    with tab_of(browser, centre, centre.token, width=width, color_scheme=scheme) as tab:
        for path in [*(f"{path}?machine={machine}" for path in paths), "/campaigns?edit=new"]:
            page = tab.open(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert page.evaluate(broken) == [], path
            found = Axe().run(page, {"exclude": [".js-plotly-plot"]}).response["violations"]
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == [], path
