from unittest.mock import Mock

import pytest

from nodegauge.cli.commands import campaign
from nodegauge.cli.waiting import catch_up
from nodegauge.client import ApiError
from tests.tables import table, triad


class Asking:
    """A client on whose every question the next of these tasks has run."""

    def __init__(self, api, *tasks):
        self.api, self.tasks = api, list(tasks)

    def get(self, path, machine):
        if self.tasks:
            self.api.tasks[self.tasks.pop(0)].run(self.api.site)
        return self.api.get(path).json()


def test_a_command_waits_for_the_parts_that_it_reads(api, capsys):
    api.hold = True
    api.upload(table(triad()))
    client = Asking(api, "heartbeat", "normalize", "judge", "summarize", "expire")
    catch_up(client, None, "findings")
    assert client.tasks == ["summarize", "expire"]
    catch_up(client, None, "findings", "statistics")
    assert client.tasks == ["expire"]
    assert "warning" not in capsys.readouterr().err


def test_a_command_says_what_it_could_not_wait_for(api, capsys):
    api.hold = True
    api.upload(table(triad()))
    catch_up(Asking(api), None, "findings")
    assert "no worker answers" in capsys.readouterr().err
    catch_up(Asking(api, "heartbeat"), None, "findings", seconds=0)
    assert "the workers are busy" in capsys.readouterr().err


def test_waiting_for_a_campaign_outlasts_a_server_that_is_away_but_not_a_refusal(monkeypatch):
    monkeypatch.setattr(campaign, "_WAIT_SECONDS", 0)
    client = Mock()
    client.get.side_effect = [ApiError("gone"), ApiError("busy", 503), "state", ApiError("no", 404)]
    assert campaign._patiently(client, "/") == "state"
    with pytest.raises(ApiError, match="no"):
        campaign._patiently(client, "/")
