"""The papers' data files."""

import csv
import re
import subprocess

import pytest

from nodegauge.formats import parse
from nodegauge.model.measurement import SERIES_COLUMNS, Hints
from nodegauge.model.units import conversion
from nodegauge.papers.outline import amount, load, names
from nodegauge.papers.values import published_table
from nodegauge_collect import cli as collector
from nodegauge_collect import suites
from nodegauge_collect.catalog import KERNELS
from tests.programs import corpus

ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII"]
# The count of figures, the tables, and the text's file.
PAPERS = {
    "theta": (16, ROMAN, "theta-evaluation"),
    "cori-mpi": (14, ROMAN[:1], "cori-edison-mpi"),
    "cori-io": (20, ROMAN[:4], "cori-io-gap"),
    "maia": (27, ["1"], "maia-evaluation"),
}


def values_of(name):
    return [value for figure in load(name).figures for value in figure.values]


@pytest.mark.parametrize("name", names())
def test_every_figure_and_table_of_the_paper_is_accounted_for_once(name):
    figures, tables, _ = PAPERS[name]
    every = [f"Figure {n + 1}" for n in range(figures)] + [f"Table {n}" for n in tables]
    listed = [number for figure in load(name).figures for number in figure.numbers]
    assert sorted(listed + load(name).unmeasured) == sorted(every)


@pytest.mark.parametrize("name", names())
def test_the_suite_of_its_name_runs_every_kernel_that_a_paper_draws(name):
    drawn = {one.benchmark for figure in load(name).figures for one in figure.selectors}
    ours = {entry.kernel for entry in suites.load(name).entries}
    # Between host and device, Maia's bandwidth is OSU's.
    assert (drawn & KERNELS.keys()) - ours == ({"unidirectional"} if name == "maia" else set())


@pytest.mark.parametrize("name", names())
def test_a_value_names_the_papers_machines_in_one_unit(name):
    for value in values_of(name):
        assert value.was.keys() <= load(name).machines.keys(), value.what
        assert {amount(text)[1] for text in value.was.values()} == {value.unit}, value.what
        assert not value.of or conversion(value.unit).known, value.what
        assert bool(value.x) == (value.take in ("half-size", "saturation", "r2", "intercept"))


@pytest.mark.parametrize("name", names())
def test_the_commands_are_shell_with_flags_that_the_collector_has(name):
    commands = [figure.command or load(name).command for figure in load(name).figures]
    subprocess.run(["bash", "-n"], input="\n".join(commands), text=True, check=True)
    calls = re.findall(r"nodegauge-collect ([^;'\n]+)", "\n".join(commands))
    assert all(collector._parser().parse_args(call.split()) for call in calls) and calls


def test_the_published_values_import_as_a_series_each():
    parsed = parse(published_table(), Hints())
    assert not parsed.warnings and parsed.table.height > 120
    assert not parsed.table.select("machine", *SERIES_COLUMNS).is_duplicated().any()


@pytest.mark.corpus
@pytest.mark.parametrize("name", names())
def test_every_published_number_stands_in_the_papers_text(name):
    text = (corpus() / "papers" / f"{PAPERS[name][2]}.txt").read_text()
    printed = {float(n.replace(",", "")) for n in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}
    for value in values_of(name):
        for number in re.findall(r"[\d.]+", " ".join(value.was.values())):
            assert float(number) in printed, value.what


@pytest.mark.corpus
def test_no_value_of_the_earlier_transcription_is_lost():
    ours = {
        (machine, float(f"{amount(text)[0]:.6g}"))
        for name in names()
        for value in values_of(name)
        for machine, text in value.was.items()
    }
    with (corpus() / "papers" / "published.csv").open() as file:
        for row in csv.DictReader(file):
            value = conversion(row["unit"]).apply(float(row["value"]))
            assert (row["machine"], float(f"{value:.6g}")) in ours, row
