"""Alerts: who has been told what, what did not arrive, and the digest."""

from collections.abc import Mapping

from dash import html

from nodegauge.model.campaign import GIVE_UP_AFTER, Alert
from nodegauge.model.campaign_answer import CampaignAnswer
from nodegauge.model.digest import Digest
from nodegauge.model.plurals import counted
from nodegauge_dash import blocks, controls, filters, words
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.pages.campaigns import route_of
from nodegauge_dash.visit import API, Visit

PAGE_SIZE = 50


def _is_failing(visit: Visit, alert: Alert) -> bool:
    return bool(alert.error) and visit.now - alert.created_at < GIVE_UP_AFTER


def _outcome(visit: Visit, alert: Alert) -> Block:
    if alert.sent_at:
        return [blocks.badge("sent", "good"), html.Small(words.moment(alert.sent_at))]
    if not alert.error:
        return blocks.badge("waiting", "info")
    state = "failed" if _is_failing(visit, alert) else "given up"
    tries = counted(alert.tries, "try", "tries")
    return [blocks.badge(state, "bad"), html.Small(f"{alert.error} ({tries})")]


def _answer(visit: Visit, alerts: list[Alert], campaigns: list[CampaignAnswer]) -> Block:
    if failing := [one for one in alerts if _is_failing(visit, one)]:
        where = words.listing(sorted({one.address for one in failing}))
        cause = f"The latest cause: {failing[0].error}. They are tried again for a week."
        return blocks.answer(f"Alerts do not reach {where}.", cause, "bad")
    if not any(one.destinations for one in campaigns):
        where = blocks.link("campaign's form", visit.to("/campaigns", machine=visit.one("machine")))
        advice = ["An admin gives a mail address or a webhook in a ", where, "."]
        return blocks.answer("Nobody is told when a node turns slow.", advice, "warn")
    if waiting := sum(not one.sent_at and not one.error for one in alerts):
        return blocks.answer(f"Waiting to be sent: {counted(waiting, 'alert')}.")
    if sent := max(filter(None, (one.sent_at for one in alerts)), default=None):
        return blocks.answer(f"The last alert was sent {words.ago(sent, visit.now)}.", None, "good")
    return blocks.answer("No alert has been sent yet.", "A test shows that they arrive.", "plain")


def _digest(visit: Visit, machine: str) -> Block:
    week = visit.fetch(Digest, "/digest", machine=machine)
    return blocks.card(
        f"The last seven days of {machine}",
        blocks.copyable(f"{week.subject}\n{week.text}", "the digest", whole=True),
        about="A campaign with the weekly digest sends this on Monday morning.",
    )


def draw(visit: Visit) -> list[Block]:
    machine, machines = visit.one("machine"), filters.machines(visit)
    measured = [one.name for one in machines if machine in (None, one.name)]
    bar = controls.bar(filters.machine_menu(visit, machines, machine, every=True, drops=["cursor"]))
    digest = _digest(visit, measured[0]) if measured else None
    if not visit.operates:
        return [bar, digest, blocks.note("Alerts and their addresses need an operator's token.")]
    newest = page = visit.client.get(f"{API}/alerts", machine=machine, limit=PAGE_SIZE)
    if cursor := visit.one("cursor"):
        page = visit.client.get(f"{API}/alerts", machine=machine, limit=PAGE_SIZE, cursor=cursor)
    campaigns = visit.items(CampaignAnswer, "/campaigns", machine=machine)
    trials = [
        [
            one.name,
            one.machine,
            counted(one.destinations, "address", "addresses"),
            controls.action("test", controls.submit("Send a test"), id=one.id),
        ]
        for one in campaigns
        if one.destinations
    ]
    alerts = visit.read(Alert, page["items"])
    rows = [
        [
            html.Span(words.moment(one.created_at), className="whole"),
            f"{one.machine}: {'Ended: ' * one.ends}{words.shortened(one.subject, 300)}",
            [one.address, html.Small(one.channel)],
            _outcome(visit, one),
        ]
        for one in alerts
    ]
    table = blocks.table(["When", "About", "To", "Outcome"], rows)
    more = controls.pages(visit, page["next"])
    return [
        bar,
        _answer(visit, visit.read(Alert, newest["items"]), campaigns),
        blocks.card("Who is told", blocks.table(["Campaign", "Machine", "To", "Try it"], trials))
        if trials
        else None,
        blocks.card("Sent and failed", table, about="The newest first", tools=more)
        if rows
        else None,
        digest,
        blocks.refresh_every(2 if any(not (one.sent_at or one.error) for one in alerts) else 30),
    ]


def send_test(visit: Visit, fields: Mapping[str, str]) -> str:
    visit.client.post(route_of(fields) + "/alerts")
    return "A test alert is on its way. This page shows what comes of it."


PAGE = DashboardPage(
    "/alerts",
    "Alerts",
    "Who is told, and does it arrive?",
    "Operations",
    120,
    "alerts",
    draw,
    actions={"test": send_test},
    live=True,
)
