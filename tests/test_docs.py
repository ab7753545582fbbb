"""The manual's commands run, its links lead somewhere, and its limits are the code's."""

import re
import shlex

import pytest
import typer.main

from nodegauge.cli.main import create_app
from nodegauge.cli.settings import Settings
from nodegauge_collect import cli as collector
from tests.manual import blocks, run
from tests.programs import ROOT, need
from tests.slurm_bed import eventually
from tests.tables import table, triad

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_tutorial_and_the_pages_on_the_api_and_on_operating_run_as_written(
    own_service, tmp_path
):
    service = own_service
    need("curl")
    connect, *steps = blocks(ROOT / "docs/tutorial.md")
    printed = []
    for step in steps:
        printed.append(run(connect + step, tmp_path))
        service.settle()
    assert list(service.client.measurements(machine="desk", metric="triad"))
    for answer in (printed[1], printed[3]):
        assert "n07" in answer
        assert "from 2.1 to 2.3" in " ".join(answer.split())
    assert "n07" in (tmp_path / "toy.html").read_text()
    assert "n07 watch" in " ".join(printed[4].split())
    assert "\nn07\n" in printed[4]
    assert "0 nodes would have been drained" in printed[4]

    (tmp_path / "job.out").write_bytes(table(triad(machine="theta")))
    for step in blocks(ROOT / "docs/api.md") + blocks(ROOT / "docs/operating.md"):
        run(connect + step, tmp_path)
    (tmp_path / "example.py").write_text(*blocks(ROOT / "docs/api.md", "python"))
    assert run(connect + "python example.py", tmp_path).startswith("done\nn1 ")


def test_the_other_pages_run_as_written(service, tmp_path):
    """But on this server, with one look of a local agent, and the long suites only planned."""
    changes = {
        "export NODEGAUGE_SERVER=https://nodegauge.example.org NODEGAUGE_TOKEN=...": "",
        "https://nodegauge.example.org": service.url,
        "--scheduler slurm": "--scheduler local --once --work-dir work",
        "srun --ntasks-per-node=1 --cpu-bind=none ": "",
        "collect.pyz run": "collect.pyz run --dry-run",
    }
    results = table(
        triad(machine="theta", node="nid00042"), triad(machine="simulated-manycore", node="n1")
    )
    service.client.upload(results)
    (tmp_path / "results.csv").write_bytes(results)
    (tmp_path / "weekly.yaml").write_text(*blocks(ROOT / "docs/campaigns.md", "yaml"))
    variables = {"NODEGAUGE_SERVER": service.url, "NODEGAUGE_TOKEN": service.token}
    variables["NODEGAUGE_DATABASE_URL"] = service.database_url
    printed = ""
    for page in ("collecting", "formats", "findings", "dashboard", "campaigns", "jobs"):
        for step in blocks(ROOT / f"docs/{page}.md"):
            script = re.sub("|".join(map(re.escape, changes)), lambda old: changes[old[0]], step)
            printed += run(script, tmp_path, **variables)
    assert "Would import 1 of 1 file." in printed
    assert "No finding touched this job." in printed
    assert "Evaluation of simulated-manycore" in (tmp_path / "report.html").read_text()
    assert list(service.client.measurements(benchmark="disk-copy", metric="wall_time"))
    eventually(lambda: list(service.client.measurements(machine="theta", benchmark="dgemm")))


def commands(page):
    for block in blocks(page):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(
                r"(?:^|[\s(/])(nodegauge(?:-collect)? [a-z].*)", line.split(" # ")[0]
            ):
                yield shlex.split(re.split(r" [|>&]|\)$", found[1])[0])


def flags_of(command, words):
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    return {flag for option in command.params for flag in option.opts + option.secondary_opts}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_link_in_the_manual_exists(page):
    for program, *words in commands(page):
        if program == "nodegauge":
            known = flags_of(typer.main.get_command(create_app()), words)
            assert {word.split("=")[0] for word in words if word.startswith("--")} <= known, words
        else:
            collector._parser().parse_args(words)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_setting_is_documented():
    page = (ROOT / "docs/operating.md").read_text()
    assert [name for name in Settings.model_fields if name.upper() not in page] == []
