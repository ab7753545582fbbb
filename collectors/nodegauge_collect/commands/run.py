"""`nodegauge-collect run`: measure this node."""

import argparse
from typing import TYPE_CHECKING, Any, Dict, List

from nodegauge_collect import arguments, suites
from nodegauge_collect.errors import Missing
from nodegauge_collect.terminal import quantity, say

if TYPE_CHECKING:
    from nodegauge_collect.plan import Step
    from nodegauge_collect.result import KernelRun, Measurement

SHOWN_METRICS = 4


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="measure this node",
        description="Run a suite of kernels (by default `quick`), then keep or send the result.",
    )
    parser.add_argument("--output", metavar="FILE", help="write the result here; - is stdout")
    parser.add_argument("--dry-run", action="store_true", help="show the plan and run nothing")
    arguments.add_measuring(parser)
    parser.add_argument(
        "--narrow",
        metavar="SUITE",
        action="append",
        default=[],
        help="then run this suite, such as memory-parts, only to name the part that is slow",
    )
    parser.add_argument(
        "--part",
        choices=["alone", "across"],
        help="only what a node does by itself, or only what takes several nodes",
    )
    arguments.add_node(parser)
    arguments.add_server(parser)
    parser.set_defaults(run=run)


def _show_plan(steps: List["Step"]) -> None:
    for step in steps:
        what = f"skipped: {step.missing}" if step.missing else step.label
        print(f"{step.kernel.name:17}{step.seconds:6.1f} s  {what}".rstrip())
    total = sum(step.seconds for step in steps)
    print(f"{len(steps)} runs in about {total:.0f} s at most, once the kernels are built.")


def _show_commands(suite: suites.Suite, hosts: List[str]) -> None:
    from nodegauge_collect.site_runs import teams

    for command in suite.commands:
        try:
            turns = len(teams(command, hosts))
            what = f"at most: {' '.join(command.command)}" + f" ({turns} times)" * (turns > 1)
        except Missing as error:
            turns, what = 0, f"skipped: {error}"
        print(f"{command.name:17}{turns * command.time_limit:6.0f} s  {what}")


def _summary(run: "KernelRun") -> str:
    """The range of each of the first few metrics."""
    if run.status != "ok":
        return f"{run.status}: {run.reason}"
    if not run.measurements:
        return f"ran for {run.seconds:.1f} s {run.options}".rstrip()
    rows: Dict[str, List["Measurement"]] = {}
    for row in run.measurements:
        rows.setdefault(row.metric, []).append(row)
    shown = [found for found in rows.values() if found[0].unit[-1] not in "WJ"][:SHOWN_METRICS]
    parts = []
    for found in shown:
        values = sorted(row.value for row in found)
        ends = dict.fromkeys(quantity(value, found[0].unit) for value in (values[0], values[-1]))
        parts.append(f"{found[0].metric} {' to '.join(ends)}")
    busy = any("busy" in row.context for row in run.measurements)
    return ", ".join(parts) + (" (the node was busy)" if busy else "")


def run(args: argparse.Namespace) -> int:
    from nodegauge_collect.delivery import Destination
    from nodegauge_collect.measuring import Bench

    suite = suites.with_narrowing(arguments.suite_from(args), args.narrow)
    suite = suites.only_part(suite, args.part)
    bench = Bench(arguments.settings_from(args))
    if args.dry_run:
        _show_plan(bench.plan(suite))
        _show_commands(suite, bench.hosts)
        return 0
    destination = Destination(args)
    result = bench.measure(suite)
    for kernel_run in result.runs:
        say(f"{kernel_run.name:17}{_summary(kernel_run)}")
    delivered = destination.deliver(result, send=not result.interrupted)
    if result.interrupted:
        return 128 + result.interrupted
    return 0 if delivered and not result.failed else 1
