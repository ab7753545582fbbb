"""What outside programs rely on, and what would break them."""

import argparse
import inspect

import typer.main

from nodegauge.api.app import create_app as create_api
from nodegauge.api.service import ApiConfig, Service
from nodegauge.cli.main import create_app as create_cli
from nodegauge.cli.settings import Settings
from nodegauge.client import Client
from nodegauge_collect import cli as collector


def openapi():
    return create_api(Service(ApiConfig("postgresql:///unused"), print, bytes)).openapi()


def _typer_commands(command, name):
    if hasattr(command, "commands"):
        for word, child in command.commands.items():
            yield from _typer_commands(child, f"{name} {word}")
        return
    flags, position = {}, 0
    for option in command.params:
        if not option.opts[0].startswith("-"):
            flags[f"argument {(position := position + 1)}"] = option.required
        elif not option.hidden:
            flags |= dict.fromkeys(option.opts + option.secondary_opts, option.required)
    yield name, flags


def _collector_commands():
    [group] = [a for a in collector._parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for word, parser in group.choices.items():
        actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
        flags = {flag: action.required for action in actions for flag in action.option_strings}
        yield f"nodegauge-collect {word}", flags


def _client_methods():
    for name, method in inspect.getmembers(Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            parameters = inspect.signature(method).parameters.values()
            named = [one for one in parameters if one.kind != one.VAR_KEYWORD]
            yield f"Client.{name}", {one.name: one.default is one.empty for one in named}


def commands():
    """Each command's flags, each client method's arguments, and the settings; True if required."""
    return {
        **dict(_typer_commands(typer.main.get_command(create_cli()), "nodegauge")),
        **dict(_collector_commands()),
        **dict(_client_methods()),
        "settings": {f"NODEGAUGE_{name.upper()}": False for name in Settings.model_fields},
    }


def _facts(schema, schemas, place):
    """("has", place, what) for each type and value allowed; ("needs", place, field) if required."""
    if "$ref" in schema:
        yield from _facts(schemas[schema["$ref"].rpartition("/")[2]], schemas, place)
    for choice in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from _facts(choice, schemas, place)
    if "type" in schema:
        yield "has", place, schema["type"]
    for value in schema.get("enum", []):
        yield "has", place, f"the value {value}"
    for field in schema.get("required", []):
        yield "needs", place, field
    for field, inner in schema.get("properties", {}).items():
        yield from _facts(inner, schemas, f"{place}.{field}")
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from _facts(schema[key], schemas, f"{place}[]")


def _route_facts(description):
    schemas = description["components"]["schemas"]
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield "has", f"{route} takes", "requests"
            for parameter in operation.get("parameters", []):
                yield from _facts(
                    parameter["schema"], schemas, f"{route} takes ?{parameter['name']}"
                )
                if parameter.get("required"):
                    yield "needs", f"{route} takes", f"?{parameter['name']}"
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _facts(content["schema"], schemas, f"{route} takes body")
            for status, response in operation["responses"].items():
                yield "has", f"{route} answers", status
                for content in response.get("content", {}).values():
                    yield from _facts(
                        content.get("schema", {}), schemas, f"{route} answers {status}"
                    )


def api_breaks(old, new):
    before, after = set(_route_facts(old)), set(_route_facts(new))
    places = {place for _, place, _ in before}
    breaks = [
        f"{place}: lost {what}"
        for verb, place, what in before - after
        if verb == "has" or " answers" in place
    ]
    for verb, place, what in after - before:
        if place in places and " takes" in place and verb == "needs":
            breaks.append(f"{place}: now needs {what}")
        if place in places and " answers " in place and (verb, what) == ("has", "null"):
            breaks.append(f"{place}: may now be null")
    return sorted(breaks)


def command_breaks(old, new):
    breaks = [f"{name} is gone" for name in old if name not in new]
    for name in old.keys() & new.keys():
        breaks += [f"{name}: lost {flag}" for flag in old[name] if flag not in new[name]]
        needed = [flag for flag, required in new[name].items() if required]
        breaks += [f"{name}: now needs {flag}" for flag in needed if not old[name].get(flag)]
    return sorted(breaks)
