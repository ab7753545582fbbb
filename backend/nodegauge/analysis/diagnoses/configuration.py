"""A setting, a firmware or a software version differs."""

from nodegauge.analysis.case import Case, told
from nodegauge.analysis.observations.clues import DifferingKey
from nodegauge.analysis.observations.results import CLASS_KEYS, PLACES
from nodegauge.model.state import LEGENDS, STATE_KEYS

REPAIR = "set it up as its peers are, and test it again"

_AMOUNTS = [key for key, its in STATE_KEYS.items() if its.amount is not None]
_NO_SETTING = {*_AMOUNTS, *PLACES, *LEGENDS, *CLASS_KEYS, "event", "link_state", "origin"}


def proof(case: Case) -> list[str]:
    return [told(fact) for fact in settings(case)]


def settings(case: Case) -> list[DifferingKey]:
    """Any other key may differ by chance, so it counts only if the detector named it a cause."""
    named = {
        cause.key: DifferingKey(cause.key, cause.after, cause.before, None) for cause in case.causes
    }
    watched = [key for key, its in STATE_KEYS.items() if its.group == "fact" or key in named]
    seen = {fact.key: fact for fact in case.clues.facts}
    found = {fact.key: fact for fact in case.facts(*watched, *named)}
    # The cause of a change was tried on all its nodes, which says more than a sample does.
    tried = case.kind in ("change", "split")
    found |= {key: fact for key, fact in named.items() if key not in found and key not in seen}
    found |= {key: seen[key] for key in named if tried and key in seen}
    return [fact for key, fact in sorted(found.items()) if key not in _NO_SETTING]
