"""Flags that several commands share."""

import argparse
import os
import re
from typing import TYPE_CHECKING, Dict, List, Optional

from nodegauge_collect import hostlist, suites
from nodegauge_collect.errors import Refused
from nodegauge_collect.settings import RunSettings
from nodegauge_collect.textfile import read_text

if TYPE_CHECKING:
    from nodegauge_collect.server import Server
    from nodegauge_collect.spool import Spool

# The server's limits. It would reject the result only after the time to measure it was spent.
NAME_CHARACTERS = 200
VALUE_CHARACTERS = 1000
MOST_TAGS = 32


def add_server(parser: argparse.ArgumentParser, required: bool = False) -> None:
    group = parser.add_argument_group("sending")
    url = os.environ.get("NODEGAUGE_SERVER") or None
    group.add_argument(
        "--server",
        metavar="URL",
        default=url,
        required=required and not url,
        help="the nodegauge server (default: $NODEGAUGE_SERVER)",
    )
    group.add_argument(
        "--token-file", metavar="FILE", help="holds the token (default: $NODEGAUGE_TOKEN)"
    )
    group.add_argument("--ca-file", metavar="FILE", help="your site's certificate authority")
    group.add_argument(
        "--spool",
        metavar="DIR",
        help="where results wait for the server (default: ~/.local/state/nodegauge/spool)",
    )


def add_node(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("naming")
    group.add_argument(
        "--machine", metavar="NAME", help="default: the scheduler's cluster, else the host's name"
    )
    group.add_argument("--node", metavar="NAME", help="default: the short host name")
    group.add_argument(
        "--tag",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="add or override a tag or a context key",
    )
    group.add_argument("--topology", metavar="FILE", help="switches, as in Slurm's topology.conf")
    group.add_argument("--root", metavar="DIR", default="/", help="read sys/ and proc/ from here")


def add_build_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--build-dir",
        metavar="DIR",
        help="where built kernels are kept "
        "(default: $NODEGAUGE_BUILD_DIR, else ~/.cache/nodegauge/kernels)",
    )


def add_measuring(parser: argparse.ArgumentParser) -> None:
    add_build_dir(parser)
    group = parser.add_argument_group("measuring")
    group.add_argument(
        "--suite", metavar="NAME", help="a suite that `list` shows, or a TOML or JSON file"
    )
    group.add_argument(
        "--kernel",
        metavar="NAME",
        action="append",
        default=[],
        help="run only this kernel; may be repeated",
    )
    group.add_argument("--threads", metavar="N", help="fix the number of threads")
    group.add_argument(
        "--set",
        metavar="OPTION=VALUE",
        action="append",
        default=[],
        help="set an option of the kernels; several values with commas are a sweep",
    )
    group.add_argument("--hosts", metavar="HOSTLIST", help="nodes for MPI (default: the job's)")
    group.add_argument("--launcher", metavar="COMMAND", help="starts ranks (default: srun, mpirun)")
    group.add_argument("--scratch", metavar="DIR", help="where I/O kernels write (default: here)")
    group.add_argument("--blas", metavar="LIBRARY", help="dgemm also times this shared library")


def _text(value: str, what: str, longest: int = NAME_CHARACTERS) -> str:
    # Python 3.6 in the C locale, which is what an epilog has, does not decode arguments as UTF-8.
    text = value.encode("utf-8", "surrogateescape").decode("utf-8", "replace").strip()
    if len(text) > longest:
        raise Refused(f"{what} is over the limit of {longest} characters")
    return text


def read_pairs(pairs: List[str], flag: str, example: str) -> Dict[str, str]:
    keys = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        key = re.sub(r"[\s-]+", "_", _text(key, f"a key of {flag}").lower())
        if not equals or key in ("", "context."):
            raise Refused(f'{flag} "{pair}" is not KEY=VALUE, as in {example}')
        keys[key] = _text(value, f"the value of {key}", VALUE_CHARACTERS)
    if len(keys) > MOST_TAGS:
        raise Refused(f"{flag} is given {len(keys)} times; the limit is {MOST_TAGS}")
    return keys


def server_from(args: argparse.Namespace, patience: float = 20.0) -> Optional["Server"]:
    from nodegauge_collect.server import Server

    if not args.server:
        return None
    if args.token_file:
        token = read_text(args.token_file, "token file")
    else:
        token = os.environ.get("NODEGAUGE_TOKEN", "")
    if not token.strip():
        raise Refused("the server needs a token: set NODEGAUGE_TOKEN or give --token-file")
    return Server(args.server, token.strip(), args.ca_file, patience)


def spool_from(args: argparse.Namespace) -> "Spool":
    from nodegauge_collect.spool import Spool, default_folder

    return Spool(args.spool or default_folder())


def suite_from(args: argparse.Namespace) -> suites.Suite:
    options = read_pairs(args.set, "--set", "page_size=4KiB,2MiB")
    kernels = [name for names in args.kernel for name in names.split(",")]
    suite = suites.choose(args.suite, kernels, {k: v.split(",") for k, v in options.items()})
    return suite if args.threads is None else suites.with_threads(suite, args.threads.split(","))


def settings_from(args: argparse.Namespace) -> RunSettings:
    """The flags of `add_node`, and those of `add_measuring` where the command has them."""
    return RunSettings(
        machine=_text(args.machine or "", "--machine") or None,
        node=_text(args.node or "", "--node") or None,
        tags=read_pairs(args.tag, "--tag", "memory_mode=cache"),
        root=args.root,
        topology=args.topology,
        hosts=hostlist.expand(getattr(args, "hosts", None) or ""),
        launcher=getattr(args, "launcher", None),
        scratch=getattr(args, "scratch", None),
        blas=getattr(args, "blas", None),
        build_dir=getattr(args, "build_dir", None),
    )
