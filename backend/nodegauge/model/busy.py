"""A result beside other work on its node says nothing of the node, so it is not judged."""

from collections.abc import Mapping

# The values of the context key `busy`, in any case, that say so.
BUSY_WORDS = ("true", "yes", "1")


def is_busy(context: Mapping[str, str]) -> bool:
    return context.get("busy", "").lower() in BUSY_WORDS
