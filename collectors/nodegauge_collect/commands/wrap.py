"""`nodegauge-collect wrap -- COMMAND`: time any command, and keep its output as a result."""

import argparse
import os
import shutil
from typing import Any

from nodegauge_collect import arguments
from nodegauge_collect.errors import Refused
from nodegauge_collect.terminal import say


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "wrap",
        help="time any command and send its output",
        usage="%(prog)s [options] -- COMMAND [ARGUMENT ...]",
        description="Run a command as it is, add this node's tags and context to its output, "
        "and keep or send that. The exit status is the command's.",
    )
    parser.add_argument("--benchmark", metavar="NAME", help="default: the program's name")
    parser.add_argument("--format", metavar="NAME", help="a format or recipe (default: detected)")
    parser.add_argument("--output", metavar="FILE", help="write the result here")
    arguments.add_node(parser)
    arguments.add_server(parser)
    parser.add_argument("argv", metavar="COMMAND", nargs=argparse.REMAINDER)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from nodegauge_collect.delivery import Destination
    from nodegauge_collect.measuring import Bench
    from nodegauge_collect.node.activity import Watch
    from nodegauge_collect.node.identity import without_given
    from nodegauge_collect.wrapping import (
        WrappedCommand,
        program_name,
        run_wrapped,
        with_layout,
        without_our_own,
    )

    argv = args.argv[1:] if args.argv[:1] == ["--"] else args.argv
    if not argv:
        raise Refused("name the command after --, as in: nodegauge-collect wrap -- srun ./solver")
    if not shutil.which(argv[0]):
        raise Refused(f"{argv[0]} is no program that can be run from here")
    settings = arguments.settings_from(args)
    bench = Bench(settings)
    destination = Destination(args)
    sampler, watch = bench.survey(), Watch(bench.hardware.root)
    identity = with_layout(bench.identity, argv, os.environ)
    is_here = bench.is_us(identity.node) and identity.tags.get("nodes", "1") == "1"
    identity = without_our_own(identity, is_here, settings.tags)
    if settings.node:
        identity = identity._replace(node=settings.node)
    command = WrappedCommand(argv, args.benchmark or program_name(argv), args.format)
    if "context.busy" not in settings.tags and watch.sees_other_work():
        identity.context["busy"] = "true"
        if watch.processes():
            command = command._replace(readings={"processes": watch.processes()})
    with run_wrapped(identity, command, sampler) as result:
        readings = without_given(result.command.readings, settings.tags) if is_here else {}
        result.command = result.command._replace(readings=readings)
        status = result.command.exit_status
        if status:
            say(f"The command ended with status {status}, so its output gives no measurement.")
        try:
            destination.deliver(result, send=status < 128)
        except (Refused, OSError) as error:
            say(f"nodegauge-collect: the result could not be kept: {error}")
    return status
