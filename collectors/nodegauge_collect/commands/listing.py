"""`nodegauge-collect list`: describe suites, kernels and options."""

import argparse
from typing import Any, Dict

from nodegauge_collect import suites
from nodegauge_collect.catalog import KERNELS, Kernel, Values
from nodegauge_collect.errors import Refused
from nodegauge_collect.options import OPTIONS, suggestion, value_text


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("list", help="describe the suites and kernels")
    parser.add_argument("name", nargs="?", help="a kernel or a suite to describe in full")
    parser.set_defaults(run=run)


def _written(options: Dict[str, Values], key: str) -> str:
    return f"{key}={','.join(value_text(key, value) for value in options[key]) or 'auto'}"


def _describe_kernel(kernel: Kernel) -> None:
    print(f"{kernel.name}: {kernel.summary}\n\nOptions, with their defaults:")
    for key in kernel.defaults:
        words = ", ".join(OPTIONS[key].words)
        meaning = OPTIONS[key].meaning + (f" ({words})" if words else "")
        print(f"  {_written(kernel.defaults, key):30} {meaning}")


def _describe_suite(suite: suites.Suite) -> None:
    print(f"{suite.name}: {suite.description}")
    where = f"on {suite.nodes} nodes together" if suite.nodes > 1 else "node by node"
    print(f"A campaign runs it {where}, in jobs of {suite.minutes} minutes.\n")
    for name, options in suite.entries:
        print(f"  {name:17} {' '.join(_written(options, key) for key in options)}".rstrip())
    for command in suite.commands:
        print(f"  {command.name:17} {' '.join(command.command)}")


def run(args: argparse.Namespace) -> int:
    if args.name in KERNELS:
        _describe_kernel(KERNELS[args.name])
    elif args.name and (args.name in suites.BUILT_IN or "." in args.name):
        _describe_suite(suites.load(args.name))
    elif args.name:
        hint = suggestion(args.name, [*KERNELS, *suites.BUILT_IN])
        raise Refused(f'there is no kernel or suite "{args.name}"; {hint}')
    else:
        print("Suites:")
        for name in suites.BUILT_IN:
            print(f"  {name:17} {suites.load(name).description}")
        print("\nKernels:")
        for kernel in KERNELS.values():
            print(f"  {kernel.name:17} {kernel.summary}")
        print("\n`nodegauge-collect list NAME` describes one of them in full.")
    return 0
