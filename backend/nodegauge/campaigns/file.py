"""Campaign files and terms: YAML (and so JSON) or TOML."""

import tomllib
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from nodegauge.model.campaign_spec import Spec
from nodegauge.model.errors import Refused
from nodegauge.model.terms import Terms

_Read = TypeVar("_Read", Spec, Terms)

_EXAMPLES = {"name": "weekly", "machine": "theta", "suite": "quick", "max_jobs": "20"}
_EXAMPLES |= {"benchmark": "stream", "metric": "triad"}
_EXAMPLES["clauses"] = "[{benchmark: stream, metric: triad, at_least: 440 GB/s}]"


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise Refused(f"line {key.start_mark.line + 1}: {key.value} is given twice")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _text(data: bytes) -> str:
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _documents(text: str, name: str) -> Iterator[object]:
    try:
        if name.lower().endswith(".toml"):
            yield tomllib.loads(text)
            return
        # JSON may be indented with tabs, which YAML forbids.
        text = text.replace("\t", " ") if text.lstrip()[:1] in ("{", "[") else text
        for document in yaml.load_all(text, _Loader):
            yield from document if isinstance(document, list) else [document]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Refused(
            f"{line}{error.problem}; indent with spaces, and quote a value that begins with *, "
            "or that holds [ or a comma inside { }"
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refused(str(error).splitlines()[0]) from None


def _faults(error: ValidationError) -> str:
    lines = []
    for fault in error.errors():
        # A union's alternatives stand in the path too, in capitals.
        path = [part for part in fault["loc"] if str(part) == str(part).lower()]
        field = ".".join(part for part in path if isinstance(part, str))
        if "clauses" in path[:-1]:
            number, *rest = path[path.index("clauses") + 1 :]
            field = ": ".join([f"clause {int(number) + 1}", *map(str, rest)])
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            message = f"missing; add a line like `{path[-1]}: {_EXAMPLES[str(path[-1])]}`"
        elif fault["type"] == "model_type":
            message = "expected fields, each written as `field: value`"
        lines.append(f"{field}: {message}" if field else message)
    return "\n".join(lines)


def _read(kind: type[_Read], data: bytes, name: str, /, **defaults: str) -> list[_Read]:
    """Every document in a file, or a refusal that names each faulty field."""
    try:
        documents = [item for item in _documents(_text(data), name) if item is not None]
        filled = (defaults | one if isinstance(one, dict) else one for one in documents)
        return [kind.model_validate(document) for document in filled]
    except ValidationError as error:
        raise Refused(f"{name}: {_faults(error)}") from None
    except Refused as error:
        raise Refused(f"{name}: {error}") from None


def checked_terms(fields: dict[str, Any]) -> Terms:
    try:
        return Terms.model_validate(fields)
    except ValidationError as error:
        raise Refused(_faults(error)) from None


def read_terms(data: bytes, name: str) -> Terms:
    """Terms without a name of their own take the file's."""
    found = _read(Terms, data, name, name=PurePath(name).stem)
    if len(found) != 1:
        raise Refused(f"{name} holds {len(found)} sets of terms; it needs one, with its clauses")
    return found[0]


def read_campaigns(data: bytes, name: str) -> list[Spec]:
    specs = _read(Spec, data, name)
    if not specs:
        raise Refused(f"{name} holds no campaign; it needs name, machine, suite, every, max_jobs")
    if len({(spec.machine, spec.name) for spec in specs}) < len(specs):
        raise Refused(f"{name}: two campaigns of one machine have the same name; rename one")
    return specs
