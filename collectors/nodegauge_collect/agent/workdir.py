"""The folder that the agent shares with the nodes. It is all that the agent remembers.

id               names this agent to the server
jobs/NAME/       an open job: scripts, token, marks, and a log and a result for each node
ended/NAME/      the same once the server has heard of its end
workload.json    how far the machine's jobs have been reported
spool/           results that have yet to reach the server
code/, builds/   the collector and its kernels, for the nodes
"""

import contextlib
import fcntl
import hashlib
import io
import os
import shutil
import time
import zipfile
from typing import Dict, Iterator, List, Optional

from nodegauge_collect import build
from nodegauge_collect.agent.orders import JOB_NAME
from nodegauge_collect.errors import Refused
from nodegauge_collect.result import whole_file

_KEPT_SECONDS = 2 * 86400
_PACKAGE = "nodegauge_collect"
_MAIN = f"import sys\nfrom {_PACKAGE}.cli import main\nsys.exit(main())\n"


class JobFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.path.basename(path)

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def write(self, name: str, text: str = "") -> None:
        with whole_file(self.file(name)) as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(text.encode("utf-8", "surrogateescape"))

    def read(self, name: str) -> Optional[str]:
        try:
            with open(self.file(name), encoding="utf-8", errors="replace") as file:
                return file.read()
        except FileNotFoundError:
            return None

    def time_of(self, name: str) -> Optional[float]:
        try:
            return os.path.getmtime(self.file(name))
        except FileNotFoundError:
            return None

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(self.file(name))

    def nodes_with(self, prefix: str) -> List[str]:
        return sorted(
            name[len(prefix) :] for name in os.listdir(self.path) if name.startswith(prefix)
        )


def _own_files() -> Dict[str, bytes]:
    """This collector, wherever it runs from, as the members of a zipapp."""
    archive = getattr(__spec__.loader, "archive", None)
    if archive:
        with zipfile.ZipFile(archive) as packed:
            return {name: packed.read(name) for name in packed.namelist()}
    files = {"__main__.py": _MAIN.encode()}
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for parent, _, names in os.walk(package):
        for path in (os.path.join(parent, n) for n in names if n.endswith((".py", ".toml"))):
            with open(path, "rb") as file:
                files[f"{_PACKAGE}/{os.path.relpath(path, package)}"] = file.read()
    files.update((f"{_PACKAGE}/kernels/{name}", c) for name, c in build.read_sources().items())
    return files


class WorkDir:
    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self.spool, self.builds = self.file("spool"), self.file("builds")
        try:
            for name in ("jobs", "ended", "spool", "code", "builds", "reboots"):
                os.makedirs(self.file(name), exist_ok=True)
        except OSError as error:
            raise Refused(
                f"cannot write in {self.path} ({error.strerror}); "
                "give --work-dir a folder that the nodes share"
            ) from None

    def file(self, *names: str) -> str:
        return os.path.join(self.path, *names)

    def agent_id(self, machine: str) -> str:
        """The same for all agents of this folder, whichever of them came first."""
        if not os.path.exists(self.file("id")):
            draft = self.file(f".id-{os.urandom(8).hex()}")
            with whole_file(draft) as file:
                file.write(f"{os.urandom(16).hex()} {machine}".encode("utf-8", "surrogateescape"))
            with contextlib.suppress(FileExistsError):
                os.link(draft, self.file("id"))
            os.remove(draft)
        with open(self.file("id"), encoding="utf-8", errors="surrogateescape") as text:
            agent_id, _, owner = text.read().partition(" ")
        # An agent withdraws the jobs that its machine does not know, so two cannot share a folder.
        if owner != machine and self.jobs():
            raise Refused(f"{self.path} holds jobs of the machine {owner}; give another --work-dir")
        if owner != machine:
            with whole_file(self.file("id")) as file:
                file.write(f"{agent_id} {machine}".encode("utf-8", "surrogateescape"))
        return agent_id

    @contextlib.contextmanager
    def turn(self) -> Iterator[bool]:
        """Whether no other agent is at work here. Where locks do not work, `new_job` still does."""
        with open(self.file("lock"), "a") as lock:
            ours = True
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                ours = not isinstance(error, BlockingIOError)
            yield ours

    def install_collector(self) -> str:
        """A copy for the nodes, named by its content, so that an upgrade spares queued jobs."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in sorted(_own_files().items()):
                archive.writestr(zipfile.ZipInfo(name), content)
        digest = hashlib.sha256(buffer.getvalue()).hexdigest()[:12]
        path = self.file("code", f"nodegauge-collect-{digest}.pyz")
        if not os.path.exists(path):
            with whole_file(path) as file:
                file.write(buffer.getvalue())
        return path

    def borrow_builds(self) -> None:
        """Start from the kernels that this user has built already."""
        with contextlib.suppress(OSError, Refused):
            known = build.Builds().folder
            target = os.path.join(self.builds, os.path.basename(known))
            if os.path.isdir(known) and not os.path.exists(target):
                draft = os.path.join(self.builds, f".{os.urandom(8).hex()}")
                try:
                    shutil.copytree(known, draft, ignore=shutil.ignore_patterns(".*"))
                    os.rename(draft, target)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)

    def jobs(self) -> List[JobFolder]:
        names = sorted(filter(JOB_NAME.fullmatch, os.listdir(self.file("jobs"))))
        return [JobFolder(self.file("jobs", name)) for name in names]

    def has_ended(self, name: str) -> bool:
        return os.path.exists(self.file("ended", name))

    def new_job(self, name: str) -> Optional[JobFolder]:
        """Only one caller ever gets a job's folder, and only that one may submit the job."""
        try:
            os.mkdir(self.file("jobs", name), 0o700)
        except FileExistsError:
            return None
        if self.has_ended(name):
            os.rmdir(self.file("jobs", name))
            return None
        return JobFolder(self.file("jobs", name))

    def close(self, job: JobFolder) -> None:
        job.remove("token")
        if self.has_ended(job.name):
            shutil.rmtree(job.path, ignore_errors=True)
        else:
            os.utime(job.path)
            os.rename(job.path, self.file("ended", job.name))

    def tidy(self) -> None:
        for name in os.listdir(self.file("ended")):
            with contextlib.suppress(OSError):
                if os.path.getmtime(self.file("ended", name)) < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(self.file("ended", name))
