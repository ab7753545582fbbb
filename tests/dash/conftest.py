from datetime import UTC, datetime

import pytest

from nodegauge.cli.demo.contents import load_published
from nodegauge.simulator import demo_tables
from tests.dash import sites
from tests.dash.browser import chromium, find_chromium
from tests.dash.callbacks import Viewer
from tests.processes import Up
from tests.programs import missing


@pytest.fixture(scope="session")
def site(postgres_programs, tmp_path_factory):
    """One service with the demo's data and that of `sites`, for all tests of the dashboard."""
    with Up(tmp_path_factory.mktemp("dashboard") / "data") as service:
        for table in [*demo_tables(datetime.now(UTC)).values(), *sites.tables()]:
            service.client.upload(table)
        load_published(service.client)
        service.settle(900)
        yield service


@pytest.fixture(autouse=True)
def _settled(request):
    """What an earlier test changed is judged first, since pages say when they wait for that."""
    if "site" in request.fixturenames:
        request.getfixturevalue("site").settle()


@pytest.fixture(scope="session")
def admin(site):
    return Viewer(site.url, site.token)


# Not for the session: Playwright's event loop would stay in the way of other tests.
@pytest.fixture(scope="module")
def browser():
    with chromium(find_chromium() or missing("Chromium is not installed")) as started:
        yield started
