"""The parts of the service one by one, for a site's own PostgreSQL and Redis."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from nodegauge.cli.commands.up import Port, PublicRead
from nodegauge.cli.connect import DataDir

if TYPE_CHECKING:
    from nodegauge.cli.settings import Settings

app = typer.Typer()


def _start(part: str) -> "Settings":
    from nodegauge.cli.database import transaction
    from nodegauge.cli.logs import start_logging
    from nodegauge.cli.settings import read_settings
    from nodegauge.formats import load_recipes
    from nodegauge.store import schema

    start_logging(part)
    settings = read_settings()
    with transaction(settings.need_database()) as connection:
        schema.check(connection)
    settings.need_broker()
    load_recipes(settings.recipes)  # a mistake in one should show now, not on each upload
    return settings


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8050,
    processes: Annotated[int, typer.Option(min=1, help="How many API processes.")] = 1,
    dashboard: Annotated[bool, typer.Option(help="Serve the dashboard too.")] = True,
    public_read: PublicRead = False,
    inherited: Annotated[int | None, typer.Option("--socket", hidden=True)] = None,
) -> None:
    """Run the API and the dashboard. Needs NODEGAUGE_DATABASE_URL and NODEGAUGE_BROKER_URL."""
    import socket

    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from nodegauge.cli import web
    from nodegauge.cli.listening import BACKLOG, listen

    _start("api")
    listener = listen(host, port) if inherited is None else socket.socket(fileno=inherited)
    if dashboard:
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        address = f"[{address}]" if ":" in address else address
        os.environ[web.OWN_ADDRESS] = f"http://{address}:{port}"
    if public_read:
        os.environ["NODEGAUGE_PUBLIC_READ"] = "true"
    config = uvicorn.Config(
        f"{web.__name__}:application",
        factory=True,
        workers=processes,
        backlog=BACKLOG,
        log_config=None,
        access_log=False,  # a sign-in link's secret stands in its address
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=3,
        timeout_worker_healthcheck=60,
    )
    if processes == 1:
        uvicorn.Server(config).run([listener])
    else:
        Multiprocess(config, sockets=[listener]).run()


@app.command()
def worker() -> None:
    """Run a worker, which normalizes and judges uploads. Any number can share the work."""
    # polars reads this when it is imported. Left alone, its allocator keeps freed pages for a
    # while: that is a little quicker, but judging the largest table then takes over 500 MB.
    os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:0,muzzy_decay_ms:0"
    from nodegauge_worker.app import run_worker
    from nodegauge_worker.task import WorkerConfig

    settings = _start("worker")
    config = WorkerConfig(
        settings.recipes,
        settings.keep_uploads,
        settings.public_url,
        settings.smtp_url,
        settings.mail_from,
    )
    raise typer.Exit(run_worker(settings.need_database(), settings.need_broker(), config))


@app.command()
def beat() -> None:
    """Run the clock that wakes workers. One is enough; more do no harm."""
    from nodegauge.cli.logs import start_logging
    from nodegauge.cli.settings import read_settings
    from nodegauge_worker.app import run_beat

    start_logging("beat")
    run_beat(read_settings().need_broker())


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database to this version's schema. `nodegauge up` does so by itself."""
    from nodegauge.cli.database import database_url, transaction
    from nodegauge.store import schema

    with database_url(data_dir) as url, transaction(url) as connection:
        changed = schema.migrate(connection)
    print("The database was migrated." if changed else "The database is already current.")
