"""The card that shows what a machine's policy would have drained."""

from datetime import timedelta

from nodegauge.model.catalogue import Machine
from nodegauge.model.plurals import counted
from nodegauge.model.verdict import StoredReplay, most_at_once
from nodegauge_dash import blocks, filters, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

YEAR = timedelta(days=365)
MOST_ROWS = 15


def replay_card(visit: Visit, machine: Machine) -> Block:
    replay = visit.fetch(StoredReplay, "/replay", machine=machine.name)
    title = f"What draining would have done on {filters.marked(machine.name, machine.origin)}"
    about = f"The policy: {replay.policy.text}. nodegauge machine policy changes it."
    if not replay.made_at:
        waiting = blocks.note("Its results are being replayed. This page follows by itself.")
        return blocks.card(title, waiting, about=about)
    since = visit.now - YEAR
    drains = [one for one in replay.drains[::-1] if not one.until or one.until >= since]
    nodes = len({one.node for one in drains})
    which = f"{'this' if nodes == 1 else 'these'} {counted(nodes, 'node')}, at these times"
    said = f"On your last 12 months this policy would have drained {which if nodes else 'no node'}."
    if not replay.node_years:
        said = "There is nothing to replay yet: that takes dated results of nodes on several days."
    elif not machine.last_result or machine.last_result < since:
        said = f"There are no results of the last 12 months{'; these drains stand' * bool(nodes)}."
    rows = [
        [
            blocks.node_link(visit, machine.name, one.node),
            words.moment(one.time),
            words.moment(one.until) if one.until else "still",
            one.reason,
        ]
        for one in drains[:MOST_ROWS]
    ]
    years = f"{replay.node_years:{',.0f' if replay.node_years >= 10 else '.2g'}}"
    source = f"From {years} node-years in all, replayed {words.ago(replay.made_at, visit.now)}"
    source += "." if replay.current else "; newer results are not in it yet."
    if machine.nodes and 0 < (days := round(365 * replay.node_years / machine.nodes)) < 330:
        source += f" That is only about {counted(days, 'day')} of each node."
    if drains:
        most = counted(most_at_once(drains), "node")
        source += f" At most {most} at one time, without a campaign's limit or any mute."
    if len(replay.drains) > len(rows):
        source += f" nodegauge replay lists all {counted(len(replay.drains), 'drain')}."
    table = blocks.table(["Node", "From", "Until", "Reason"], rows) if rows else None
    return blocks.card(title, blocks.row(said), table, blocks.note(source), about=about)
