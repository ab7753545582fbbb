"""Small outputs in each program's layout, with invented numbers, and ways to look at a reading."""

from pathlib import Path

from nodegauge.formats import parse
from nodegauge.model.measurement import Hints
from nodegauge.model.measurements_table import from_table

OUTPUTS = {
    path.stem: path.read_bytes() for path in sorted(Path(__file__).with_name("outputs").iterdir())
}
HEADER = "benchmark,metric,value,unit"


def parsed(content, recipes=(), **hints):
    return parse(content.encode() if isinstance(content, str) else content, Hints(**hints), recipes)


def rows(content, recipes=(), **hints):
    return list(from_table(parsed(content, recipes, **hints).table))


def values(content, **hints):
    return parsed(content, **hints).table["value"].to_list()


def output(name):
    return OUTPUTS[name].decode()


def prefixed(text, prefix):
    return "".join(prefix + line + "\n" for line in text.removesuffix("\n").split("\n"))
