"""`nodegauge-collect agent`: carry out a machine's campaigns."""

import argparse
import os
import re
import time
from typing import TYPE_CHECKING, Any, Optional

from nodegauge_collect import arguments
from nodegauge_collect.errors import Refused
from nodegauge_collect.folders import user_folder

if TYPE_CHECKING:
    from nodegauge_collect.agent.cycle import AgentCycle

PATIENCE_SECONDS = 15.0
TIDY_SECONDS = 3600


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "agent",
        help="carry out a machine's campaigns, from a login node",
        description="Submit the jobs that the server plans, and report on nodes and jobs.",
    )
    parser.add_argument("--machine", metavar="NAME", required=True)
    parser.add_argument("--scheduler", required=True, help="slurm, pbs, or local for this host")
    parser.add_argument(
        "--work-dir",
        metavar="DIR",
        help="a folder that the nodes share (default: ~/.local/state/nodegauge/agents/MACHINE)",
    )
    parser.add_argument("--config", metavar="FILE", help="account, partition, permissions (TOML)")
    parser.add_argument(
        "--interval",
        metavar="SECONDS",
        type=float,
        default=30.0,
        help="between looks (default: 30)",
    )
    parser.add_argument("--once", action="store_true", help="look once, as from cron or scrontab")
    arguments.add_server(parser, required=True)
    parser.set_defaults(run=run)


def _look(agent: "AgentCycle", first: bool) -> Optional[str]:
    """What went wrong, if anything did."""
    from nodegauge_collect.schedulers.interface import SchedulerError
    from nodegauge_collect.server import Away, Denied

    try:
        with agent.work.turn() as ours:
            if ours:
                agent.look()
            if ours and agent.steps_taken:
                agent.look()  # the audit log should not wait for the next interval
    except Denied as error:
        if first:
            raise Refused(str(error)) from None
        return str(error)
    except (Away, SchedulerError, OSError) as error:
        return str(error)
    return None


def _serve(agent: "AgentCycle", interval: float, once: bool) -> int:
    from nodegauge_collect.agent.cycle import log

    first, problem, next_tidy = True, None, 0.0
    while not agent.stop.signal:
        next_look = time.monotonic() + interval
        before, problem, first = problem, _look(agent, first), False
        if problem != before:
            log(problem or "working again")
        if time.monotonic() >= next_tidy:
            agent.work.tidy()
            next_tidy = time.monotonic() + TIDY_SECONDS
        if once:
            return 1 if problem else 0
        # A look that overran its interval still leaves the scheduler and other agents a breath.
        next_look = max(next_look, time.monotonic() + min(interval, 1) / 2)
        while time.monotonic() < next_look and not agent.stop.signal:
            time.sleep(min(interval, 0.1))
    return 0


def run(args: argparse.Namespace) -> int:
    from nodegauge_collect.agent.config import read_config
    from nodegauge_collect.agent.cycle import AgentCycle, log
    from nodegauge_collect.agent.workdir import WorkDir
    from nodegauge_collect.options import suggestion
    from nodegauge_collect.process import catching_stop
    from nodegauge_collect.schedulers import SCHEDULERS

    machine = os.fsencode(args.machine).decode("utf-8", "replace").strip()
    if not machine:
        raise Refused("--machine is empty; give the name that the campaigns use")
    if args.scheduler not in SCHEDULERS:
        hint = suggestion(args.scheduler, SCHEDULERS)
        raise Refused(f'there is no scheduler "{args.scheduler}"; {hint}')
    if not 0 < args.interval <= 86400:
        raise Refused("--interval must be a number of seconds, over 0 and up to 86400")
    if args.spool:
        raise Refused("an agent's spool is the folder spool in its --work-dir; leave --spool out")
    config, server = read_config(args.config), arguments.server_from(args, PATIENCE_SECONDS)
    if not server:
        raise Refused("name the server with --server URL")
    folder = os.path.join("agents", re.sub(r"[^A-Za-z0-9_-]", "_", machine))
    work = WorkDir(args.work_dir or user_folder("XDG_STATE_HOME", ".local/state", folder))
    with catching_stop() as stop:
        agent = AgentCycle(server, machine, args.scheduler, work, config, stop, args.ca_file)
        agent.build_kernels()
        if not args.once:
            log(f"working for {machine} in {work.path}")
        return _serve(agent, args.interval, args.once)
