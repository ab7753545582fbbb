"""`nodegauge-collect check`: a passive check for an epilog, HealthCheckProgram or NHC."""

import argparse
import fcntl
import os
import re
import time
from typing import TYPE_CHECKING, Any

from nodegauge_collect import arguments
from nodegauge_collect.errors import Refused
from nodegauge_collect.folders import user_folder

if TYPE_CHECKING:
    from nodegauge_collect.checking import CheckOutcome

UNKNOWN_STATUS = 3


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "check",
        help="tell whether this node is as fast as usual",
        description="Run a suite (by default `quick`) and compare it with this node's band. Prints "
        "pass, fail or unknown with the reason. The exit status is 1 for fail, and otherwise 0.",
    )
    parser.add_argument(
        "--interval",
        metavar="SECONDS",
        type=float,
        default=3600.0,
        help="until this has passed or the node reboots, repeat the last verdict (default: 3600)",
    )
    parser.add_argument(
        "--state-dir",
        metavar="DIR",
        help="holds the band and the last verdict (default: ~/.local/state/nodegauge/check)",
    )
    parser.add_argument(
        "--strict", action="store_true", help=f"exit with {UNKNOWN_STATUS} for unknown"
    )
    arguments.add_measuring(parser)
    arguments.add_node(parser)
    arguments.add_server(parser)
    parser.set_defaults(run=run)


def _verdict(args: argparse.Namespace) -> "CheckOutcome":
    from nodegauge_collect import checking
    from nodegauge_collect.measuring import Bench

    suite, bench = arguments.suite_from(args), Bench(arguments.settings_from(args))
    server = arguments.server_from(args, patience=0)
    folder = args.state_dir or user_folder("XDG_STATE_HOME", ".local/state", "check")
    os.makedirs(folder, exist_ok=True)
    # By node, since the folder may be shared.
    stem = os.path.join(folder, re.sub(r"[^A-Za-z0-9_-]", "_", bench.identity.node))
    with open(stem + ".lock", "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return checking.CheckOutcome("unknown", "another check is running")
        last, boot = checking.load(stem + ".verdict"), bench.identity.context.get("boot_id")
        age = time.time() - last.get("time", 0)
        if 0 <= age < args.interval and last.get("boot") == boot:
            return checking.CheckOutcome(
                last["state"], f"{last['reason']} ({age / 60:.0f} min ago)"
            )
        # Noted first, so that a check which is always killed does not run after every job.
        unfinished = checking.CheckOutcome("unknown", "the last check did not finish")
        checking.save(stem + ".verdict", dict(unfinished._asdict(), boot=boot))
        verdict = checking.check(bench, suite, server, arguments.spool_from(args), stem + ".band")
        checking.save(stem + ".verdict", dict(verdict._asdict(), boot=boot))
        return verdict


def run(args: argparse.Namespace) -> int:
    try:
        state, reason = _verdict(args)
    # Any other status than 0 would have an epilog drain every node over a missing token file.
    except Exception as error:
        state = "unknown"
        reason = str(error) if isinstance(error, (Refused, OSError)) else repr(error)
    print(f"{state}: {reason}".encode("ascii", "backslashreplace").decode())
    return {"fail": 1, "unknown": UNKNOWN_STATUS if args.strict else 0}.get(state, 0)
