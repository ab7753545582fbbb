"""What a page of verdicts says while they are not current."""

from nodegauge.model.progress import WorkerProgress
from nodegauge_dash import blocks, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

USUAL_SECONDS = 60
SECONDS_WHILE_JUDGING = 2


def _is_answer(block: Block) -> bool:
    return "answer" in (getattr(block, "className", None) or "").split()


def as_of(visit: Visit, progress: WorkerProgress, content: list[Block]) -> list[Block]:
    """`progress` is from before `content` was drawn, so that no old verdict passes for new."""
    machine = visit.subject or visit.one("machine")
    revising = [name for name in progress.revising if machine in (None, name)]
    seconds, said = SECONDS_WHILE_JUDGING if revising else USUAL_SECONDS, None
    if not progress.workers_answer:
        since = words.moment(progress.findings_until)
        waiting = f" What came in since {since} waits." * (progress.findings_until < progress.now)
        advice = f"`nodegauge doctor` on the server names the cause.{waiting}"
        said = blocks.answer("No worker answers, so nothing is judged or sent.", advice, "warn")
        seconds = USUAL_SECONDS // 6
    elif revising:
        verb = "is" if len(revising) == 1 else "are"
        said = blocks.answer(
            f"{words.listing(revising)} {verb} being judged again.",
            "A run was excluded, restored or deleted, or work was recorded. "
            "The result follows here by itself.",
        )
    place = next((at for at, block in enumerate(content) if _is_answer(block)), 0)
    rest = [block for block in content[place:] if not (revising and machine and _is_answer(block))]
    return [*content[:place], said, *rest, blocks.refresh_every(seconds)]
