"""A closed set of names, each with its meaning, written once for both mypy and the program.

It is a union of `Annotated[Literal["name"], meaning]`, in which mypy sees the names alone.
"""

from typing import Any, get_args


def meanings(vocabulary: object) -> dict[Any, Any]:
    return {get_args(name)[0]: meaning for name, meaning in map(get_args, get_args(vocabulary))}
