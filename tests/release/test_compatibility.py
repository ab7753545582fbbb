"""Each folder here was recorded by a release. Never edit one."""

import copy
import json
import shutil
import subprocess

import pytest

from nodegauge.cli import backup
from tests.in_process import in_process_api
from tests.processes import clean_environment, nodegauge
from tests.programs import BIN
from tests.release import surface
from tests.release.record import RELEASES

each_release = pytest.mark.parametrize(
    "release", sorted(RELEASES.glob("[0-9]*")), ids=lambda path: path.name
)


def load(path):
    return json.loads(path.read_text())


@each_release
def test_no_route_field_flag_or_argument_is_lost(release):
    assert surface.api_breaks(load(release / "openapi.json"), surface.openapi()) == []
    assert surface.command_breaks(load(release / "commands.json"), surface.commands()) == []


def test_the_comparison_notices_breaks_and_allows_additions():
    old = surface.openapi()
    new = copy.deepcopy(old)
    del new["paths"]["/api/v1/caller"]
    assert "GET /api/v1/caller takes: lost requests" in surface.api_breaks(old, new)
    assert surface.api_breaks(new, old) == []

    new = copy.deepcopy(old)
    new["paths"]["/api/v1/uploads"]["post"]["parameters"][0]["required"] = True
    new["components"]["schemas"]["UploadReceipt"]["properties"]["id"]["type"] = "string"
    assert "POST /api/v1/uploads takes: now needs ?machine" in surface.api_breaks(old, new)
    assert "POST /api/v1/uploads answers 202.id: lost integer" in surface.api_breaks(old, new)

    breaks = surface.command_breaks({"up": {"--a": False}}, {"up": {"--b": True, "--c": False}})
    assert breaks == ["up: lost --a", "up: now needs --b"]


@each_release
def test_its_result_file_reads_whole(release):
    [kernel] = load(release / "result.json")["kernels"][:1]
    read = json.loads(nodegauge("parse", release / "result.json", "--json").stdout)
    assert read["warnings"] == []
    values = [measurement["value"] for measurement in read["measurements"]]
    assert values[: len(kernel["measurements"])] == [row["value"] for row in kernel["measurements"]]


@each_release
def test_its_spool_is_sent(release, service, tmp_path):
    spool = shutil.copytree(release / "spool", tmp_path / "spool")
    command = [BIN / "nodegauge-collect", "upload", "--server", service.url, "--spool", spool]
    subprocess.run(command, env=clean_environment(NODEGAUGE_TOKEN=service.token), check=True)
    service.settle()
    assert list(spool.iterdir()) == []
    assert list(service.client.measurements(machine="example", metric="triad"))


@each_release
def test_its_backup_opens_whole_and_can_be_derived_again(release, cluster):
    url = cluster.new_database(migrated=False)
    backup.restore(url, release / "database.dump")
    with in_process_api(url) as api:
        for name, items in load(release / "stored.json").items():
            for was, now in zip(items, api.items(name), strict=True):
                assert {key: now[key] for key in was} == was
        assert [campaign["name"] for campaign in api.items("campaigns")] == ["weekly"]
        [old] = api.items("findings", kind="slow-node")
        thread = api.items("audit", finding=old["id"])
        assert [one["detail"] for one in thread if one["detail"]] == ["fan ordered"]
        api.work("judge")
        assert [one["node"] for one in api.items("verdicts", verdict="drain")] == ["n0"]
        assert api.items("findings", kind="slow-node")[0]["id"] == old["id"]
        assert {one["resource"] for one in api.items("series", benchmark="stream")} <= {"memory"}
        api.post("/api/v1/reprocessings", json={})
        [finding] = api.items("findings", kind="slow-node")
        assert (finding["nodes"], finding["note"], finding["acknowledged"]) == (
            ["n0"],
            "fan ordered",
            True,
        )
