"""Draws docs/dashboard.png from the demo's simulated fleets, in a service of its own."""

import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from nodegauge.simulator import demo_tables
from tests.dash.browser import Tab, chromium, find_chromium
from tests.processes import Up

PICTURE = Path(__file__).parent.parent / "docs" / "dashboard.png"


def main():
    if not (program := find_chromium()):
        sys.exit("the screenshot needs Chromium; install it, or name it in NODEGAUGE_CHROMIUM")
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder) / "data") as service:
        for table in demo_tables(datetime.now(UTC)).values():
            service.client.upload(table)
        service.settle(900)
        with (
            chromium(program) as browser,
            Tab(browser, service.url, service.token, height=940) as tab,
        ):
            tab.open("/").screenshot(path=PICTURE)
    print(PICTURE)


if __name__ == "__main__":
    main()
