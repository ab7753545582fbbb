"""All parts of the service as children of one process."""

import contextlib
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

from sqlalchemy import Connection

from nodegauge.cli.database import transaction
from nodegauge.cli.host import postgres
from nodegauge.cli.host.folder import DataFolder, write_private
from nodegauge.cli.host.part import ServicePart
from nodegauge.cli.listening import listen
from nodegauge.cli.settings import PREFIX, Settings
from nodegauge.client import ApiError, Client
from nodegauge.model.access import LINK_LIFETIME, Role
from nodegauge.model.errors import Refused
from nodegauge.store import health, schema, tokens

# -P: a file in the folder where the command was typed must not be taken for a module.
NODEGAUGE = [sys.executable, "-P", "-m", "nodegauge"]
# A task that is cut off is done again, so there is little reason to wait for one.
_GRACE_SECONDS = 4


class _Stop(BaseException):
    pass


def _stop(_number: int, _frame: FrameType | None) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise _Stop


@dataclass(slots=True)
class Running:
    folder: DataFolder
    url: str
    sign_in_link: str
    parts: list[ServicePart]

    def tend_for_ever(self) -> None:
        while True:
            for part in self.parts:
                try:
                    if part.tend():
                        print(
                            f"{part.name} ended and was started again; see {part.log}", flush=True
                        )
                except (OSError, Refused) as error:
                    print(f"{part.name} cannot be started again yet: {error}", flush=True)
                    time.sleep(1)
            time.sleep(0.2)


def sign_in_link(
    connection: Connection, url: str, name: str, role: Role, machine: str | None = None
) -> str:
    _, code = tokens.create(connection, name, role, machine, LINK_LIFETIME, "link")
    return f"{url.rstrip('/')}/sign-in?code={code}"


def _keep_admin_token(connection: Connection, folder: DataFolder) -> None:
    with contextlib.suppress(FileNotFoundError):
        secret = folder.admin_token.read_text(errors="replace").strip()
        if tokens.find(connection, secret):
            return
    _, secret = tokens.create(connection, "admin", "admin")
    write_private(folder.admin_token, secret + "\n")


def _our_parts(
    folder: DataFolder, listener: socket.socket, variables: dict[str, str]
) -> list[ServicePart]:
    options = {"env": os.environ | {PREFIX + name: value for name, value in variables.items()}}
    # The socket stays open in this process, so callers wait while the API is started again.
    serve = [*NODEGAUGE, "serve", "--socket", str(listener.fileno())]
    return [
        ServicePart("api", serve, folder.log("api"), options | {"pass_fds": [listener.fileno()]}),
        ServicePart("worker", [*NODEGAUGE, "worker"], folder.log("worker"), options),
        ServicePart("beat", [*NODEGAUGE, "beat"], folder.log("beat"), options),
    ]


def _await_health(url: str, parts: list[ServicePart]) -> None:
    with Client(url, timeout=1) as client:
        while True:
            for part in parts:
                if not part.is_running:
                    raise Refused(
                        f"the {part.name} did not start: {part.last_words()} ({part.log})"
                    )
            with contextlib.suppress(ApiError):
                client.get("/healthz")
                return
            time.sleep(0.1)


def _end(parts: list[ServicePart]) -> None:
    database = [part for part in parts if part.name == "postgres"]
    others = [part for part in parts if part not in database]
    for group, grace in ((others, _GRACE_SECONDS), (database, 60)):
        end = time.monotonic() + grace
        for part in group:
            part.ask_to_stop()
        for part in group:
            part.wait(max(0, end - time.monotonic()))


@contextlib.contextmanager
def running(folder: DataFolder, port: int, public_read: bool, site: Settings) -> Iterator[Running]:
    """The service, healthy. It stops when the block ends, which a signal brings about."""
    if (lock := folder.lock()) is None:
        raise Refused(
            f"{folder.path} is in use by another nodegauge; stop it, or choose another --data-dir"
        )
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    parts: list[ServicePart] = []
    with lock, contextlib.suppress(_Stop), listen("127.0.0.1", port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            parts.append(postgres.part(folder))
            sockets = postgres.socket_folder(folder)
            postgres.start(parts[0], sockets)
            with transaction(postgres.url(sockets)) as connection:
                schema.migrate(connection)
                health.forget_heartbeat(connection)
                _keep_admin_token(connection, folder)
                link = sign_in_link(connection, site.public_url or url, "admin", "admin")
            variables = {
                "DATABASE_URL": postgres.url(sockets),
                "BROKER_URL": postgres.make_broker(sockets),
                "PUBLIC_READ": str(public_read or site.public_read),
            }
            for part in _our_parts(folder, listener, variables):
                parts.append(part)
                part.start()
            write_private(folder.address, url + "\n")
            _await_health(url, parts)
            yield Running(folder, url, link, parts)
        finally:
            folder.address.unlink(missing_ok=True)
            _end(parts)
