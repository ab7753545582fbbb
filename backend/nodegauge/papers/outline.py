"""A paper as data: its figures, the results that draw them, and its published values."""

import re
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.paper import Paper
from nodegauge.model.tags import read_pairs, sort_keys
from nodegauge.model.units import conversion
from nodegauge.papers.selector import Selector, read_selector

_DATA = files("nodegauge.papers") / "data"
_AMOUNT = re.compile(r"(?:about |over )?(?:[\d.]+ to )?([\d.]+) ?(.*)")


def _settings(text: str) -> dict[str, str]:
    tags, context = sort_keys(read_pairs(text.split()))
    return tags | context


Selecting = Annotated[Selector, BeforeValidator(read_selector)]
Settings = Annotated[dict[str, str], BeforeValidator(_settings)]
Take = Literal[
    "median", "mean", "deviation", "lowest", "peak", "half-size", "saturation", "r2", "intercept"
]


class _OutlineRecord(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Extremes(_OutlineRecord):
    """The values of a key at which the paper found the best and the worst speed."""

    key: str
    best: str | None = None
    worst: str | None = None


class Drawing(_OutlineRecord):
    """One plot. Each selector in `draw` gives a curve for each value of the keys in `by`."""

    draw: list[Selecting]
    x: list[str]  # the first along which there are enough results
    by: list[str] = []
    along: list[str] = []  # tags that may differ within it, beside those that follow from x and by
    same: list[str] = []  # products of tags that must not differ within it
    several: list[str] = []  # keys that must vary for the figure to be whole
    reading: Literal["course", "peak", "order", "split", "weak", "strong", "sqrt", "line"] = (
        "course"
    )
    compare: str | None = None  # a key whose second value is held against its first
    # Draw those ratios, or each speed as a share of the best.
    relative: Literal["compare", "best"] | None = None
    claim: Extremes | None = None


class Value(_OutlineRecord):
    """A published value: `take` of the results that `of` selects, along `x` if it is a curve's."""

    what: str
    of: Selecting | None = None  # none where no result could stand beside it
    take: Take = "median"
    x: str | None = None
    was: dict[str, str]  # by machine, with the paper's digits
    at: Settings = {}  # the paper's settings, in which ours may differ
    alone: bool = False  # it holds for the paper's input only
    source: str | None = None  # if not that of its figure

    @property
    def unit(self) -> str:
        return amount(next(iter(self.was.values())))[1]


class Figure(_OutlineRecord):
    numbers: list[str]
    title: str
    found: str = ""  # what the paper saw, in our words
    source: str | None = None  # of its values, if not the figure itself
    plots: list[Drawing] = []
    stand_in: list[Drawing] = []
    values: list[Value] = []
    remark: str | None = None  # how our method departs from the paper's
    needs: str
    command: str | None = None  # if not that of the paper

    @property
    def selectors(self) -> list[Selector]:
        drawn = [selector for drawing in self.plots + self.stand_in for selector in drawing.draw]
        return drawn + [value.of for value in self.values if value.of]


class Outline(_OutlineRecord):
    subject: str
    citation: str
    machines: dict[str, str]  # the name of each in results, and in sentences
    command: str
    unmeasured: list[str]
    figures: list[Figure] = Field(min_length=1)


def _parts(text: str) -> tuple[float, str]:
    if not (match := _AMOUNT.fullmatch(text)):
        raise ValueError(f'"{text}" is no number with a unit')
    return float(match[1]), match[2]


def written_unit(text: str) -> str:
    return _parts(text)[1]


def amount(text: str) -> tuple[float, str]:
    """A published value in base units. Of a range, it is the upper end."""
    number, written = _parts(text)
    unit = conversion(written or "1")
    return unit.apply(number), unit.base


def names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _DATA.iterdir())


def unknown(name: str) -> str:
    return f"there is no paper {quoted(name)}; choose from {', '.join(names())}"


@cache
def load(name: str) -> Outline:
    if name not in names():
        raise Refused(unknown(name))
    return Outline.model_validate(yaml.safe_load((_DATA / f"{name}.yaml").read_text("utf-8")))


def paper(name: str) -> Paper:
    return Paper(name, load(name).subject, load(name).citation)
