"""How hot the processor packages are."""

import re
from typing import Iterator, Optional

from nodegauge_collect.node.power import HWMON
from nodegauge_collect.node.sysfs import Root

THERMAL = "sys/class/thermal"
# Beyond this a sensor is broken or absent: processors shut down near 110 degC.
MOST_DEGREES = 150


def _package_files(root: Root) -> Iterator[str]:
    for chip in root.folders(HWMON):
        # Intel's first sensor is the package's, and AMD's is the one that throttling goes by.
        if root.text(f"{chip}/name") in ("coretemp", "k10temp"):
            yield f"{chip}/temp1_input"
    # coretemp repeats a value for a second, which is as long as a kernel of `quick` runs.
    for number in root.numbered(THERMAL, "thermal_zone"):
        zone = f"{THERMAL}/thermal_zone{number}"
        is_grace = re.search(r"Skt[0-9]+ TJMax", root.text(f"{zone}/device/description"))
        if is_grace or root.text(f"{zone}/type") == "x86_pkg_temp":
            yield f"{zone}/temp"


class Thermometer:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._files = list(_package_files(root))

    def degrees(self) -> Optional[float]:
        """Of the hottest package."""
        values = ((self._root.number(path) or 0) / 1000 for path in self._files)
        return max((value for value in values if 0 < value < MOST_DEGREES), default=None)
