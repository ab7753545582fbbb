import re

import pytest

from nodegauge.cli.demo.background import this_machine
from nodegauge.client import Client
from tests.dash.browser import NAMES, Tab, chromium
from tests.processes import answers, eventually, nodegauge
from tests.programs import need

# Each wait ends when progress does, so the clock is only a last resort.
pytestmark = pytest.mark.timeout(3600)


def test_the_demo_draws_this_computer_beside_the_others_and_duplicates_nothing(
    postgres_programs, tmp_path, started
):
    program = need(*NAMES)
    try:
        first = nodegauge("demo", "--data-dir", tmp_path, "--port", 0)
        assert first.returncode == 0, first.stderr
        url = re.search(r"The dashboard is at (\S+)", first.stdout)[1]
        with Client(url) as client:

            def coverage():
                return client.get("/api/v1/campaigns/1")["coverage"]

            # Each kernel is a new process.
            eventually(lambda: coverage()["measured"] or coverage()["failing"], progress=started)
            assert coverage()["measured"]
            eventually(lambda: not client.get("/api/v1/uploads", status="pending")["items"])
            origins = {one["name"]: one["origins"] for one in client.items("/api/v1/machines")}
            assert (origins.pop(this_machine()), origins["theta"]) == ([], ["published"])
            assert all(origins.values())
            with chromium(program) as browser, Tab(browser, url) as tab:
                for path in ("/cache-mode", "/contention", "/variability"):
                    plots = tab.open(path).locator(".js-plotly-plot")
                    drawn = plots.evaluate_all("plots => plots.map(plot => plot.data)")
                    assert any(trace.get("x") for traces in drawn for trace in traces), path
                assert this_machine() in plots.first.text_content()
                assert "theta" in plots.first.text_content()
            uploads = client.get("/api/v1/uploads")
            assert url in nodegauge("demo", "--data-dir", tmp_path).stdout
            assert client.get("/api/v1/uploads") == uploads
    finally:
        nodegauge("demo", "--stop", "--data-dir", tmp_path)
    assert not answers(f"{url}/healthz")
    eventually(lambda: not started())
