from datetime import UTC, datetime

import pytest

from nodegauge.model.progress import WorkerProgress
from nodegauge_dash import blocks, judging
from nodegauge_dash.visit import Visit

NOW = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("search", "workers_answer", "revising", "first", "keeps_verdict"),
    [
        ("machine=a", True, [], "All is well", True),
        ("machine=a", True, ["b"], "All is well", True),
        ("machine=a", True, ["a", "b"], "a is being judged again", False),
        ("", True, ["a", "b"], "a and b are being judged again", True),
        ("machine=a", False, [], "No worker answers", True),
        ("machine=a", False, ["a"], "No worker answers", False),
    ],
)
def test_a_verdict_that_is_not_current_says_so(
    search, workers_answer, revising, first, keeps_verdict
):
    progress = WorkerProgress(NOW, NOW, NOW, workers_answer, revising)
    verdict = blocks.answer("All is well.", None, "good")
    shown = judging.as_of(Visit(None, search=search), progress, [verdict])
    shown = [block for block in shown if block is not None]
    assert first in str(shown[0])
    assert (verdict in shown) == keeps_verdict
