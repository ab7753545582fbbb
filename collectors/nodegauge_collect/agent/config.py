"""The agent's config: everything that the site decides and the server cannot."""

import os
import shlex
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from nodegauge_collect.arguments import read_pairs
from nodegauge_collect.errors import Refused
from nodegauge_collect.options import suggestion
from nodegauge_collect.schedulers.interface import Submission
from nodegauge_collect.suites.toml import read_toml
from nodegauge_collect.textfile import read_text


class AgentConfig(NamedTuple):
    account: Optional[str] = None
    partition: Optional[str] = None
    qos: Optional[str] = None
    reservation: Optional[str] = None
    options: Sequence[str] = ()  # more flags for sbatch or qsub
    setup: str = ""  # shell text that runs before the collector, such as `module load`
    python: Optional[str] = None
    scratch: Optional[str] = None
    suites: Optional[str] = None  # the folder of the site's own suites
    tags: Sequence[str] = ()
    nodes_upload: bool = True
    record_jobs: bool = True  # everybody's, with their names and users
    drain: bool = False
    reboot: bool = False
    retest_command: Sequence[str] = ()  # runs its arguments on {node}, past the scheduler

    @property
    def terms(self) -> Submission:
        return Submission(self.account, self.partition, self.qos, self.reservation, self.options)

    @property
    def permits(self) -> List[str]:
        allowed = {"drain": self.drain, "reboot": self.reboot, "probe": self.retest_command}
        return sorted(name for name, value in allowed.items() if value)


def _value(key: str, written: object) -> object:
    default = AgentConfig._field_defaults[key]
    if isinstance(default, bool):
        if not isinstance(written, bool):
            raise Refused(f"{key} must be true or false, without quotes")
        return written
    if isinstance(default, tuple):
        words = shlex.split(written) if isinstance(written, str) else written
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise Refused(f'{key} must be a list of words, like ["a", "b"]')
        return words
    if key == "setup" and isinstance(written, list):
        return "\n".join(map(str, written))
    if isinstance(written, bool) or not isinstance(written, (str, int)):
        raise Refused(f"{key} must be text in quotes")
    return str(written)


def _checked(document: Dict[str, Any], folder: str) -> AgentConfig:
    values: Dict[str, Any] = {}
    for key, written in document.items():
        if key not in AgentConfig._fields:
            raise Refused(f'there is no setting "{key}"; {suggestion(key, AgentConfig._fields)}')
        values[key] = _value(key, written)
    if values.get("suites"):
        values["suites"] = os.path.join(folder, os.path.expanduser(values["suites"]))
    config = AgentConfig(**values)
    read_pairs(list(config.tags), "tags", "context.room=b12")
    if config.retest_command and not any("{node}" in word for word in config.retest_command):
        raise Refused('retest_command must name the node, as in "ssh {node}"')
    return config


def read_config(path: Optional[str]) -> AgentConfig:
    if not path:
        return AgentConfig()
    text = read_text(path, "config")
    try:
        return _checked(read_toml(text), os.path.dirname(os.path.abspath(path)))
    except (Refused, ValueError) as error:
        raise Refused(f"{path}: {error}") from None
