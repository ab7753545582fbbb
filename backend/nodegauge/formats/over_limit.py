"""The refusal of an upload that holds too much."""

from nodegauge.model import limits
from nodegauge.model.errors import Refused


class OverLimit(Refused):
    """Ends the whole upload, where another refusal would cost only a row or an archive's member."""


def check_count(count: int) -> None:
    if count > limits.MEASUREMENTS_PER_UPLOAD:
        raise OverLimit(
            f"the file is over the limit of {limits.MEASUREMENTS_PER_UPLOAD:,} measurements; "
            "split it"
        )


def check_series_count(count: int) -> None:
    if count > limits.NEW_SERIES_PER_UPLOAD:
        raise OverLimit(
            f"the file is over the limit of {limits.NEW_SERIES_PER_UPLOAD:,} series; if a column "
            "differs from run to run, name it context.NAME, so that it splits no series"
        )


def check_key_count(count: int) -> None:
    if count > limits.KEYS_PER_MEASUREMENT:
        raise OverLimit(
            f"a measurement has {count} tags and context keys; "
            f"the limit is {limits.KEYS_PER_MEASUREMENT}"
        )
