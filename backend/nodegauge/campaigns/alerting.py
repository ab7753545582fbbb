"""Which alerts begin and end, given the notices that hold now."""

from collections.abc import Iterable, Mapping, Sequence

from nodegauge.model.campaign import Destination, NewAlert, Notice, OpenAlert

Notices = Mapping[Destination, Sequence[Notice]]


def alert_of(notice: Notice, destination: Destination) -> NewAlert:
    return NewAlert(destination, notice.key, notice.subject, notice.text, open=notice.lasts)


def told_only_once(notices: Notices) -> list[str]:
    """The keys of those that leave no open alert, so that any earlier one counts."""
    return [notice.key for some in notices.values() for notice in some if not notice.lasts]


def reconcile(
    notices: Notices, still_open: Iterable[OpenAlert], earlier: Iterable[tuple[Destination, str]]
) -> tuple[list[int], list[NewAlert]]:
    """The open alerts that are over, and an alert for each notice that is new or over."""
    holding = {(where, notice.key) for where, some in notices.items() for notice in some}
    told, over, new = set(earlier), [], []
    for alert in still_open:
        if (alert.destination, alert.key) in holding:
            told.add((alert.destination, alert.key))
            continue
        over.append(alert.id)
        if alert.destination in notices:  # else nobody is to be told there any more
            new.append(NewAlert(alert.destination, alert.key, alert.subject, ends=True))
    for where, some in notices.items():
        for notice in some:
            if notice.news and (where, notice.key) not in told:
                told.add((where, notice.key))
                new.append(alert_of(notice, where))
    return over, new
