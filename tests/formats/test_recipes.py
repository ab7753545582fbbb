"""A site describes its own program in a recipe."""

import re
from datetime import UTC, datetime

import pytest

from nodegauge.formats import load_recipes
from nodegauge.model.errors import Refused
from tests.formats.examples import parsed, prefixed, rows
from tests.programs import ROOT

MANUAL = (ROOT / "docs" / "formats.md").read_text()
RECIPE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
OUTPUT = re.search(r"```text\n(Tidewater.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def recipes(tmp_path):
    def load(text=RECIPE, name="tidewater"):
        (tmp_path / f"{name}.toml").write_text(text)
        return load_recipes(tmp_path)

    return load


def test_the_manuals_recipe_reads_the_manuals_output(recipes):
    found = rows(OUTPUT, recipes())
    assert [(one.metric, one.value, one.tags) for one in found] == [
        ("time", 84.5, {"ranks": "256", "programming_mode": "native"}),
        ("phase_time", 61.25, {"ranks": "256", "programming_mode": "native", "phase": "flux"}),
        ("phase_time", 0.85, {"ranks": "256", "programming_mode": "native", "phase": "halo"}),
    ]
    assert (found[0].benchmark, found[0].time) == ("tidewater", datetime(2026, 3, 1, 4, tzinfo=UTC))


def test_runs_prefixes_failures_and_cuts_work_as_for_any_format(recipes):
    failed = OUTPUT.replace("Done", "SOLUTION DIVERGED")
    reading = parsed(prefixed(OUTPUT + failed + OUTPUT.replace("Done", ""), "n1: "), recipes())
    assert (reading.format, reading.count, set(reading.table["node"])) == ("tidewater", 6, {"n1"})
    assert ["DIVERGED" in reading.warnings[0], "cut off" in reading.warnings[1]] == [True, True]


def test_a_recipe_takes_the_place_of_a_format_of_its_name(recipes):
    assert parsed(OUTPUT, recipes(name="overflow"), format="overflow").count == 3


def test_a_pattern_that_would_backtrack_for_ever_ends(recipes):
    known = recipes(
        "recognize = 'aaa'\n[[metrics]]\nname = 't'\nunit = 's'\npattern = '^(?:a+)+ (\\d+)$'"
    )
    assert parsed("a" * 5000 + "!\naaa 5\n", known).table["value"].to_list() == [5]


@pytest.mark.parametrize(
    ("good", "bad", "reason"),
    [
        ("failure", "falure", "falure: no such setting"),
        ("(\\d+) ranks", "(\\d+ ranks", "tags.ranks: .* is no regular expression: unclosed group"),
        ("(\\d+) ranks", "\\d+ ranks", "captures nothing"),
        ("?P<value>", "", "name the number's"),
        ("[tags]", "[tags", "cannot be read.*line"),
        ("[tags]", "name = 'csv'\n[tags]", "the name csv is taken"),
    ],
)
def test_a_faulty_recipe_is_refused_by_file_and_setting(recipes, good, bad, reason):
    with pytest.raises(Refused, match=f"tidewater.toml.*{reason}"):
        recipes(RECIPE.replace(good, bad))


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(Refused, match="does not exist"):
        load_recipes(tmp_path / "none")


def test_a_recipe_declares_traits_that_its_names_would_not_suggest(recipes):
    text = """recognize = "Mapper"
        resource = "storage"
        [[metrics]]
        name = "slowest"
        pattern = 'slowest (\\S+)'
        unit = "s"
        quantity = "tail"
    """
    (found,) = rows("Mapper 2\nslowest 1.5\n", recipes(text, "ping"))
    assert (found.resource, found.quantity, found.better) == ("storage", "tail", "lower")
