"""The campaign commands and the dashboard's page, against one real service."""

import os
import subprocess

import pytest

from tests.dash.browser import NAMES, Tab, chromium, find_chromium
from tests.processes import clean_environment, eventually, nodegauge
from tests.programs import ROOT, need

ODD = "<b>it's</b> $(id)"
BRIEF = 'kernels = [{ name = "stream", threads = 1, working_set = "8MiB", seconds = 0.01 }]'


def oldest_python():
    places = [
        os.environ.get("NODEGAUGE_TEST_PYTHON36", ""),
        ROOT / ".tools/for-tests/bin/python3.6",
    ]
    return need(*map(str, places), "python3.6")


@pytest.fixture(scope="module")
def service(lender):
    with lender.lend() as service:
        yield service


@pytest.fixture
def campaign(service):
    def campaign(*arguments, status=0):
        variables = {"NODEGAUGE_SERVER": service.url, "NODEGAUGE_TOKEN": service.token}
        done = nodegauge("campaign", *arguments, **variables)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return campaign


def test_a_file_is_applied_changed_paused_and_run(campaign, tmp_path):
    file = tmp_path / "campaigns.yaml"
    text = (ROOT / "examples/campaigns.yaml").read_text()
    # Nothing in a test may be told to an address outside.
    file.write_text("".join(line for line in text.splitlines(True) if "example.org" not in line))
    assert campaign("apply", file).count("Made campaign") == 3
    file.write_text(file.read_text().replace("max_jobs: 20", "max_jobs: 30"))
    assert campaign("apply", file).count("Applied campaign") == 3
    assert campaign("pause", "weekly") == "weekly is paused.\n"
    assert "weekly quick every 7d paused 0 of 0 0 of 30" in " ".join(campaign("list").split())
    campaign("run", "weekly")
    assert "changed max_jobs" in " ".join(campaign("log", "--machine", "theta").split())
    assert "there is no campaign" in campaign("resume", "absent", status=2)
    file.write_text(text.replace("suite: node", "suite: nodes"))
    assert "suite: there is no suite" in campaign("apply", file, status=2)


def test_a_one_off_campaign_under_cron_ends_with_the_report(service, campaign, tmp_path):
    """The agent is the server's zipapp, on the oldest Python that it supports."""
    (tmp_path / "collect.pyz").write_bytes(service.client.get("/api/v1/collector"))
    (tmp_path / "brief.toml").write_text(BRIEF)
    (tmp_path / "agent.toml").write_text('suites = "."')
    fields = {
        "name": "accept",
        "machine": "café",
        "suite": "site/brief",
        "once": True,
        "max_jobs": 1,
    }
    path = f"/api/v1/campaigns/{service.client.post('/api/v1/campaigns', fields)['id']}"
    argv = [oldest_python(), "collect.pyz", "agent", "--once", "--machine", "café"]
    argv += ["--scheduler", "local", "--work-dir", "work", "--config", "agent.toml"]
    variables = {"NODEGAUGE_SERVER": service.url, "NODEGAUGE_TOKEN": service.token, "LC_ALL": "C"}

    def look():
        subprocess.run(argv, cwd=tmp_path, env=clean_environment(**variables), check=True)
        return service.client.get(path)["state"] == "finished"

    eventually(look, 240)
    said = campaign("wait", "accept", "--report", tmp_path / "report.html", status=1)
    assert "Measured, but not judged" in said
    assert "accept on café is finished: 1 of 1 nodes measured" in said
    assert "triad" in (tmp_path / "report.html").read_text()


def test_an_administrator_starts_and_pauses_a_campaign_on_the_page(service):
    with chromium(find_chromium() or need(*NAMES)) as browser:
        with Tab(browser, service.url, service.token) as tab:
            page = tab.open("/campaigns?machine=paged")
            page.get_by_label("Name", exact=True).fill(ODD)
            page.get_by_role("button", name="Start").click()
            page.get_by_text("No agent has reported for paged yet.").wait_for()
            page.get_by_role("button", name="Pause").click()
            page.get_by_role("button", name="Resume", exact=True).wait_for()
        [made] = service.client.items("/api/v1/campaigns", machine="paged")
        assert (made["name"], made["state"]) == (ODD, "paused")
        with Tab(browser, service.url, service.new_token("read")) as tab:
            page = tab.open("/campaigns?machine=paged")
            assert page.get_by_role("heading", name=f"{ODD} paused").count() == 1
            assert page.get_by_role("button", name="Resume").count() == 0
