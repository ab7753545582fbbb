"""`nodegauge demo`."""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    data_dir: Annotated[Path, typer.Option(help="Where the demo keeps its data.")] = Path(".demo"),
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8050, or any free one.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop the demo's service.")] = False,
    serve: Annotated[bool, typer.Option("--serve", hidden=True)] = False,
) -> None:
    """Start a service in the background, measure this computer and load example data."""
    from nodegauge.cli.database import current_database
    from nodegauge.cli.demo import background, contents
    from nodegauge.cli.host.folder import DataFolder
    from nodegauge.cli.host.supervisor import sign_in_link
    from nodegauge.client import Client

    folder = DataFolder.at(data_dir)
    if serve:
        background.serve(folder, port or 0)
        return
    if stop:
        print("Stopped." if background.stop(folder) else f"No demo runs in {folder.path}.")
        return
    print("Starting PostgreSQL, the API, a worker and the dashboard", flush=True)
    url = background.start(folder, port)
    with Client(url, folder.admin_token.read_text().strip()) as client:
        for doing, step in (
            ("Measuring this computer", partial(contents.measure_this_computer, client, folder)),
            ("Loading published figures", partial(contents.load_published, client)),
            ("Loading simulated fleets", partial(contents.load_simulated, client)),
            ("Judging them", partial(contents.await_findings, client)),
            ("Starting a campaign", partial(contents.start_campaign, client)),
        ):
            print(f"{doing}: ", end="", flush=True)
            print(step(), flush=True)
    with current_database(folder.path) as connection:
        link = sign_in_link(connection, url, "admin", "admin")
    token = f"$(cat {shlex.quote(str(folder.admin_token.resolve()))})"
    variables = f"NODEGAUGE_SERVER={url} NODEGAUGE_TOKEN={token}"
    where = "" if data_dir == Path(".demo") else f" --data-dir {shlex.quote(str(data_dir))}"
    print(
        f"\nThe dashboard is at {url}\n"
        f"  This computer beside the others: {url}/variability\n"
        f"  Sign in, to upload or mute:      {link}\n"
        f"  For commands, such as import:    export {variables}\n"
        f"  Stop it:                         {shlex.quote(sys.argv[0])} demo --stop{where}"
    )
