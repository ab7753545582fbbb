"""How long this node's adapters had to wait to send, and how often they were told to slow down."""

import glob
import os
import time
from typing import Dict, List

from nodegauge_collect.catalog import FABRIC_COUNTERS
from nodegauge_collect.node.sysfs import Root
from nodegauge_collect.result import Measurement

_PORTS = "sys/class/infiniband/*/ports/*"
# Counters of 16 and 32 bits stop here, and say nothing until somebody resets them.
_FULL = (2**16 - 1, 2**32 - 1)


class FabricCounters:
    """Begins to count when it is made."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._began = time.monotonic()
        self._before = {metric: self._read(path) for metric, path in FABRIC_COUNTERS.items()}

    def _read(self, counter: str) -> Dict[str, int]:
        folder = self._root.folder
        files = glob.glob(os.path.join(glob.escape(folder), _PORTS, counter))
        counts = {file: self._root.number(os.path.relpath(file, folder)) for file in files}
        return {file: count for file, count in counts.items() if count is not None}

    def rates(self, node: str) -> List[Measurement]:
        """Of all ports together. A counter that is full, or was reset meanwhile, gives none."""
        seconds, found = max(time.monotonic() - self._began, 1e-6), []
        for metric, before in self._before.items():
            after = self._read(FABRIC_COUNTERS[metric])
            grown = [after.get(file, -1) - count for file, count in before.items()]
            if grown and min(grown) >= 0 and not any(count in _FULL for count in after.values()):
                found.append(Measurement(metric, sum(grown) / seconds, "1/s", {}, {}, node=node))
        return found
