"""`nodegauge import` and `nodegauge export`."""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from nodegauge.cli.path_patterns import PathPatterns
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Hints
from tests.formats.examples import OUTPUTS, rows
from tests.processes import nodegauge

PATH_TAGS = ("--path-tags", "{machine}/{memory_mode}/{node}.*")


@pytest.fixture
def folder(tmp_path):
    files = {
        "theta/cache/n1.out": OUTPUTS["stream"],
        "theta/flat/n2.out": OUTPUTS["stream"],
        "theta/flat/n3.txt": b"hello\n",
        "theta/.git/n4.out": OUTPUTS["stream"],
        "stray.out": OUTPUTS["hpl"],
    }
    for name, content in files.items():
        path = tmp_path / "results" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (1_500_000_000, 1_500_000_000))
    os.mkfifo(tmp_path / "results/theta/flat/n5.pipe")
    (tmp_path / "results/loop").symlink_to(tmp_path / "results")
    return tmp_path / "results"


def test_a_dry_run_needs_no_server_and_lists_what_cannot_be_read(folder):
    done = nodegauge("import", folder, *PATH_TAGS, "--dry-run")
    assert done.returncode == 0
    assert "Would import 2 of 6 files.\nNo time in 2 files" in done.stdout
    assert [
        line.removeprefix("Could not read 1 file: ")[:24] for line in done.stdout.splitlines()[:8]
    ] == [
        "it is a link to a folder",
        "  loop",
        "it holds results, but it",
        "  stray.out",
        "the format is not known:",
        "  theta/flat/n3.txt",
        "it is no plain file",
        "  theta/flat/n5.pipe",
    ]


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_analyze_reads_a_folder_or_its_archive_with_tags_from_the_paths(tmp_path, packing):
    top = tmp_path / "results"
    for name in ("theta/cache/n1.out", "theta/cache/n2.out", "cori/flat/n1.out"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(OUTPUTS["stream"])
    (top / "README").write_text("what these are")
    named = shutil.make_archive(top, packing, top) if packing else top
    answer = json.loads(nodegauge("analyze", named, *PATH_TAGS, "--json").stdout)
    assert {one["machine"]: one["nodes_seen"] for one in answer["assessments"]} == {
        "theta": 2,
        "cori": 1,
    }
    assert [warning[:31] for warning in answer["warnings"]] == ["README: the format is not known"]


def test_a_cut_off_archive_gives_its_whole_members_and_says_so(tmp_path):
    (tmp_path / "results").mkdir()
    for name in ("a.out", "b.out"):
        (tmp_path / "results" / name).write_bytes(OUTPUTS["stream"])
    archive = Path(shutil.make_archive(tmp_path / "results", "tar", tmp_path / "results"))
    archive.write_bytes(archive.read_bytes().rstrip(b"\0")[:-100])
    printed = nodegauge("import", archive, "--dry-run").stdout
    assert "damaged, cut off" in printed
    assert "Would import 1 of" in printed


def test_other_flags_or_a_grown_file_count_nothing_twice_and_replace_on_request(service, tmp_path):
    def run(*flags):
        variables = {"NODEGAUGE_TOKEN": service.token}
        command = ("import", log, "--machine", "growing", "--server", service.url, *flags)
        printed = nodegauge(*command, **variables).stdout
        stored = service.client.measurements(machine="growing", metric="triad")
        return "--replace" in printed, [one["tags"].get("stores") for one in stored]

    log = tmp_path / "job.out"
    log.write_bytes(OUTPUTS["stream"])
    assert run() == (False, [None])
    assert run("--tag", "stores=regular") == (True, [None])
    assert run("--tag", "stores=regular", "--replace") == (False, ["regular"])
    log.write_bytes(OUTPUTS["stream"] * 2)
    assert run("--tag", "stores=regular") == (True, ["regular"])
    assert run("--tag", "stores=regular", "--replace") == (False, ["regular"] * 2)
    upload = service.client.get("/api/v1/uploads", machine="growing")["items"][0]["id"]
    command = ("upload", "relabel", str(upload), "--node", "n7", "--server", service.url)
    assert nodegauge(*command, NODEGAUGE_TOKEN=service.token).returncode == 0
    found = service.client.measurements(machine="growing", metric="triad")
    assert [(one["node"], one["tags"]["stores"]) for one in found] == [("n7", "regular")] * 2


def test_an_import_resumes_stores_nothing_twice_and_can_be_exported(service, folder, tmp_path):
    def run(*arguments):
        variables = {"NODEGAUGE_TOKEN": service.token}
        done = nodegauge(*arguments, "--server", service.url, **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    command = ("import", folder, *PATH_TAGS, "--file-times")
    assert "Imported 2 of 6 files.\n" in run(*command)
    (folder / "theta/flat/n6.out").write_bytes(OUTPUTS["hpl"])
    service.client.delete(
        f"/api/v1/uploads/{service.client.get('/api/v1/uploads')['items'][0]['id']}"
    )
    assert "Imported 3 of 7 files; the server had 1 of them already." in run(*command)
    copy = shutil.copytree(folder / "theta", tmp_path / "copy/theta", ignore=lambda *_: ["n5.pipe"])
    os.utime(copy / "cache/n1.out")
    assert "the server had 3 of them already" in run("import", copy.parent, *command[2:])

    run("export", "--metric", "triad", "--output", tmp_path / "triad.parquet")
    found = [
        one for one in rows((tmp_path / "triad.parquet").read_bytes()) if one.machine == "theta"
    ]
    assert sorted((one.machine, one.node, one.tags["memory_mode"]) for one in found) == [
        ("theta", "n1", "cache"),
        ("theta", "n2", "flat"),
    ]
    assert {one.time for one in found} == {datetime.fromtimestamp(1_500_000_000, UTC)}


@pytest.mark.parametrize(
    ("path", "node", "time"),
    [
        ("a/b/2019-05-01_n7.out", "n7", (2019, 5, 1)),
        ("20190501T0430_n7.out", "n7", (2019, 5, 1, 4, 30)),
        ("gpu-07-2024-01-05.log", "gpu-07", (2024, 1, 5)),
        ("gpu-07-1500000000.log", "gpu-07", (2017, 7, 14, 2, 40)),
        ("2019/05/n7/stream", "n7", (2019, 5, 1)),
    ],
)
def test_the_first_matching_path_pattern_gives_node_and_time(path, node, time):
    patterns = PathPatterns(["**/{time}_{node}.out", "{node}-{time}.log", "{time}/{node}"])
    assert patterns.hints(path, Hints(machine="m")) == Hints("m", node, datetime(*time, tzinfo=UTC))


@pytest.mark.parametrize("pattern", ["{machine", "*/*"])
def test_a_faulty_path_pattern_is_refused(pattern):
    with pytest.raises(Refused, match="the path pattern"):
        PathPatterns([pattern])
