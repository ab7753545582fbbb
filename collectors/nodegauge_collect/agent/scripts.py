"""The shell scripts of a job. Only the config's `setup` goes into them unquoted."""

import sys
from shlex import quote
from typing import List, NamedTuple, Optional, Sequence

from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.agent.orders import Order
from nodegauge_collect.schedulers.interface import Scheduler


class Kit(NamedTuple):
    """What every job is given."""

    machine: str
    server: str
    ca_file: Optional[str]
    collector: str  # a zipapp in the work dir
    builds: str
    spool: str


def _collect(
    kit: Kit, config: AgentConfig, arguments: Sequence[str], shell_words: str = ""
) -> List[str]:
    if config.python:
        python = [f"python={quote(config.python)}"]
    else:  # the agent's own may lie in a place that the nodes lack
        python = [f"python={quote(sys.executable)}", '[ -x "$python" ] || python=python3']
    words = " ".join(map(quote, [kit.collector, *arguments, f"--build-dir={kit.builds}"]))
    return [config.setup, *python, f'exec "$python" {words} {shell_words}'.rstrip()]


def build_script(kit: Kit, config: AgentConfig) -> str:
    return "\n".join(_collect(kit, config, ["build"])) + "\n"


def node_script(
    order: Order,
    folder: str,
    scheduler: Scheduler,
    kit: Kit,
    config: AgentConfig,
    across: bool = False,
) -> str:
    arguments = [
        "run",
        f"--suite={order.suite}",
        f"--machine={kit.machine}",
        f"--spool={kit.spool}",
    ]
    arguments += [f"--kernel={kernel}" for kernel in order.kernels]
    arguments += [f"--narrow={suite}" for suite in order.narrowing]
    arguments += [f"--set={key}={','.join(map(str, v))}" for key, v in order.options.items()]
    arguments += [f"--tag={tag}" for tag in (f"context.campaign={order.campaign}", *config.tags)]
    arguments += ["--tag=context.split=true"] if order.split else []
    arguments += [f"--scratch={config.scratch}"] if config.scratch else []
    if order.token and config.nodes_upload:
        arguments += [f"--server={kit.server}", f"--token-file={folder}/token"]
        arguments += [f"--ca-file={kit.ca_file}"] if kit.ca_file else []
    else:
        arguments += ["--server="]
    arguments += ["--part=alone"] if order.each_too and not across else []
    arguments += ["--part=across"] if across else []
    kind = "across-" * across
    name = scheduler.node_name if len(order.nodes) > 1 else ""
    lines = [
        f"node={name or quote(order.nodes[0])}",
        f"folder={quote(folder)}",
        f'exec >"$folder/{kind}log-$node" 2>&1',
        *_collect(kit, config, arguments, f'--node="$node" --output="$folder/{kind}result-$node"'),
    ]
    return "\n".join(lines) + "\n"


def job_script(order: Order, folder: str, scheduler: Scheduler) -> str:
    several = len(order.nodes) > 1 and order.take != 1 and (order.each_too or not order.together)
    launcher = f"{scheduler.on_each_node} " if several else ""
    lines = [
        "#!/bin/sh",
        f"cd {quote(folder)} || exit 1",
        "mkdir started || exit 1  # whatever a scheduler does, a job runs once",
        f'{launcher}/bin/sh "$PWD/node.sh" </dev/null >log 2>&1',
        "status=$?",
        *['/bin/sh "$PWD/across.sh" </dev/null >>log 2>&1 || status=$?'] * order.each_too,
        ": >ended",
        'exit "$status"',
    ]
    return "\n".join(lines) + "\n"
