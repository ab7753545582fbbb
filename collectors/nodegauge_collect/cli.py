"""The `nodegauge-collect` command."""

import argparse
import importlib
import os
import pkgutil
import signal
from typing import Optional, Sequence

from nodegauge_collect import __version__, commands
from nodegauge_collect.errors import Refused
from nodegauge_collect.terminal import say


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nodegauge-collect", description="Measure nodes and send the results to nodegauge."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in sorted(module[1] for module in pkgutil.iter_modules(commands.__path__)):
        importlib.import_module(f"{commands.__name__}.{name}").add_parser(subparsers)
    return parser


def main(argv: Optional[Sequence[str]] = None) -> int:
    # Slurm's hooks have neither. A compiler needs a PATH, and Open MPI 5 a HOME.
    os.environ.setdefault("HOME", os.path.join("/", os.path.expanduser("~")))
    os.environ.setdefault("PATH", "/usr/local/bin:/usr/bin:/bin")
    parser = _parser()
    args = parser.parse_args(argv)
    if not hasattr(args, "run"):
        parser.error("name a command; `run` measures this node")
    try:
        return int(args.run(args))
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (Refused, OSError) as error:
        say(f"nodegauge-collect: {error}")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
