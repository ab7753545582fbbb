"""A site's own formats, each described in a short TOML file.

Their patterns run on polars' regular expressions, which never backtrack: no recipe can hang a
worker.
"""

import bisect
import tomllib
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from nodegauge.formats.clock import printed_time
from nodegauge.formats.content import Content
from nodegauge.formats.run import PrintedNumber, PrintedRun, short_host
from nodegauge.formats.section import Passage, Program, number
from nodegauge.model import traits, units
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.traits import Quantity, Resource
from nodegauge.model.units import Better

# The formats that are not job output. A recipe may replace any other, but not these.
WHOLE_FILE_FORMATS = ("nodegauge", "csv", "xlsx", "jsonl", "parquet", "sacct", "jobcomp")


def _groups(pattern: str) -> list[str]:
    """The names of a pattern's groups; those without one have their number."""
    try:
        found = pl.Series([""]).str.extract_groups(pattern)
    except pl.exceptions.PolarsError as error:
        reason = (
            str(error).partition("error: ")[2].strip().rpartition("error: ")[2].partition("\n")[0]
        )
        raise ValueError(f"{quoted(pattern)} is no regular expression: {reason}") from None
    return list(found.struct.fields) if found.dtype == pl.Struct else []


def _valid(pattern: str) -> str:
    _groups(pattern)
    return pattern


def _capturing(pattern: str) -> str:
    if not _groups(pattern):
        raise ValueError(f"{quoted(pattern)} captures nothing; put ( ) around what to take")
    return pattern


_Pattern = Annotated[str, Field(min_length=1), AfterValidator(_valid)]
_Capture = Annotated[str, AfterValidator(_capturing)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class RecipeMetric(_Strict):
    name: str = Field(min_length=1)
    pattern: _Capture
    unit: str = Field(min_length=1)
    better: Better | None = None
    resource: Resource | None = None
    quantity: Quantity | None = None

    @model_validator(mode="after")
    def _has_a_value(self) -> "RecipeMetric":
        if len(groups := _groups(self.pattern)) > 1 and "value" not in groups:
            raise ValueError("its pattern has several groups; name the number's: (?P<value>...)")
        return self


class Recipe(_Strict):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$")
    recognize: str = Field(min_length=3)
    benchmark: str | None = None
    resource: Resource | None = None
    start: _Pattern | None = None
    end: _Pattern | None = None
    failure: _Pattern | None = None
    node: _Capture | None = None
    time: _Capture | None = None
    tags: dict[str, _Capture] = Field(default_factory=dict)
    metrics: list[RecipeMetric] = Field(min_length=1)

    def program(self) -> Program:
        mark = " ".join(self.recognize.split())
        return Program(self.name, (mark,), self._read, self.resource, read_unmarked=self._read)

    def _read(self, output: Passage) -> Iterator[PrintedRun]:
        lines = pl.Series(output.text.split("\n"))
        starts = lines.str.contains(self.start).arg_true().to_list() if self.start else []
        starts = starts or [0]
        runs = [PrintedRun(self.benchmark or self.name, output.line + start) for start in starts]

        def matches(pattern: str | None) -> Iterator[tuple[PrintedRun, int, dict[str, str | None]]]:
            if pattern:
                hits = lines.str.contains(pattern).arg_true()
                found = lines.gather(hits).str.extract_groups(pattern) if _groups(pattern) else None
                for at, groups in zip(hits, repeat({}) if found is None else found, strict=False):
                    yield runs[max(0, bisect.bisect_right(starts, at) - 1)], at, groups

        for run, at, _ in matches(self.failure):
            run.failure = run.failure or lines[at][:160]
        for run, _, groups in matches(self.node):
            run.node = run.node or short_host(_first(groups))
        for run, _, groups in matches(self.time):
            run.time = run.time or printed_time(_first(groups))
        for key, pattern in self.tags.items():
            for run, _, groups in matches(pattern):
                run.keys.setdefault(key, _first(groups))
        for metric in self.metrics:
            for run, _, groups in matches(metric.pattern):
                _add(run, metric, groups)
        ended = {run.line for run, _, _ in matches(self.end)}
        for run in runs:
            run.cut_off = not run.figures or bool(self.end and run.line not in ended)
        yield from runs


def _first(groups: dict[str, str | None]) -> str:
    return next(filter(None, groups.values()), "")


def _add(run: PrintedRun, metric: RecipeMetric, groups: dict[str, str | None]) -> None:
    text = groups.get("value") if "value" in groups else _first(groups)
    tags = {key: value for key, value in groups.items() if key != "value" and not key.isdigit()}
    if (value := number(text)) is None:
        run.remarks.append(f"{quoted(text or '')} is no number, so it is not a {metric.name}")
    else:
        figure = PrintedNumber(metric.name, value, metric.unit, dict(tags), metric.better)
        figure.resource, figure.quantity = metric.resource, metric.quantity
        run.figures.append(figure)
        base = units.conversion(metric.unit).base
        guess = traits.guessed(run.benchmark, metric.name, base, "{}")
        if not metric.better and guess.better == "neither" and guess.quantity != "sensor":
            run.remarks.append(
                f"{quoted(metric.name)} will not be judged, since nothing tells which way is "
                "better; give it `better` in the recipe"
            )


def load_recipes(folder: Path | None) -> tuple[Recipe, ...]:
    """Every NAME.toml in a folder. A faulty one is refused by its name."""
    if folder is None:
        return ()
    if not folder.is_dir():
        raise Refused(f"the recipes folder {folder} does not exist")
    recipes: dict[str, Recipe] = {}
    for path in sorted(folder.glob("[!.]*.toml")):
        recipe = _load(path)
        if recipe.name in recipes or recipe.name in WHOLE_FILE_FORMATS:
            raise Refused(f"the recipe {path}: the name {recipe.name} is taken; choose another")
        recipes[recipe.name] = recipe
    return tuple(recipes.values())


def _load(path: Path) -> Recipe:
    try:
        settings = tomllib.loads(Content.of(path.read_bytes()).text())
        return Recipe.model_validate({"name": path.stem.lower()} | settings)
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise Refused(f"the recipe {path} cannot be read: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        reason = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        where = ".".join(map(str, first["loc"]))
        raise Refused(
            f"the recipe {path}: {where}: {reason.removeprefix('Value error, ')}"
        ) from None
