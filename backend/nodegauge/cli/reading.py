"""The flags of the commands that read files, and reading one."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodegauge.model import limits

if TYPE_CHECKING:
    from nodegauge.formats import Recipe
    from nodegauge.model.measurement import Hints

Format = Annotated[
    str | None, typer.Option("--format", help="The file's format; by default its content tells.")
]
Machine = Annotated[str | None, typer.Option(help="The machine, where the file names none.")]
Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="KEY=VALUE", help="A tag or context key that the file lacks."),
]
Benchmark = Annotated[str | None, typer.Option(help="The benchmark, where a table names none.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=USE",
        help="What a table's column holds: a result's unit, as in triad=GB/s, or node, time, tag, "
        "context, skip and so on. May be repeated.",
    ),
]
Recipes = Annotated[
    Path | None,
    typer.Option(
        envvar="NODEGAUGE_RECIPES",
        metavar="DIR",
        help="A folder of recipes for the site's own formats; by default NODEGAUGE_RECIPES.",
    ),
]
PathTags = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help="Take machine, node, time and tags from each path, as in {time}/stream-{node}.out. "
        "May be repeated: the first that matches counts.",
    ),
]
FileTimes = Annotated[
    bool,
    typer.Option("--file-times", help="Date a result without a time by its file's last change."),
]


def given(
    format_: str | None,
    machine: str | None,
    tags: list[str] | None,
    recipes: Path | None,
    benchmark: str | None = None,
    columns: list[str] | None = None,
) -> tuple["Hints", Sequence["Recipe"]]:
    """The flags as hints and recipes. Faulty ones are refused before any file is read."""
    from nodegauge import formats
    from nodegauge.model.columns import read_choices
    from nodegauge.model.measurement import Hints
    from nodegauge.model.tags import read_pairs

    hints = Hints(
        machine=machine,
        format=format_,
        keys=read_pairs(tags or []),
        benchmark=benchmark,
        columns=read_choices(columns or []),
    )
    known = formats.load_recipes(recipes)
    formats.check_hints(hints, known)
    return hints, known


def file_bytes(path: Path) -> bytes:
    """A file's content, or standard input's for `-`."""
    from nodegauge.formats import check_size

    is_input = str(path) == "-"
    with open(sys.stdin.fileno() if is_input else path, "rb", closefd=not is_input) as file:
        check_size(size := os.fstat(file.fileno()).st_size)
        # A pipe or a device has no size, and may have no end.
        return file.read(size or limits.UNPACKED_BYTES + 1)
