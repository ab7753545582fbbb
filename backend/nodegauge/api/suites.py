"""The suites of the collector that this server hands out, for agents that report none."""

import io
import zipfile
from functools import cache

from pydantic import TypeAdapter

from nodegauge.model.campaign import ANY_SITE_SUITE, OfferedSuite

MEMBER = "suites.json"


@cache
def shipped_suites(collector: bytes) -> list[OfferedSuite]:
    """Such an agent does not say what the site's own are either, and runs them node by node."""
    with zipfile.ZipFile(io.BytesIO(collector)) as archive:
        listed = TypeAdapter(list[OfferedSuite]).validate_json(archive.read(MEMBER))
    return [*listed, OfferedSuite(ANY_SITE_SUITE, kernels=listed[0].kernels)]
