"""What the demo shows. All goes through the API, and nothing is sent that is already there."""

import subprocess
import time
from datetime import UTC, datetime
from functools import partial

from nodegauge.cli.answers import every, read, read_upload
from nodegauge.cli.demo.background import collector, this_machine
from nodegauge.cli.host.folder import DataFolder
from nodegauge.client import Client
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Measurement
from nodegauge.model.units import for_people
from nodegauge.model.upload import Upload, UploadReceipt
from nodegauge.papers.values import published_table
from nodegauge.simulator import demo_tables

_CAMPAIGN = "this-computer"


def _stored(client: Client, sent: Upload | UploadReceipt) -> int:
    upload = read_upload(client, sent.id)
    if upload.status != "done":
        raise Refused(f"upload {upload.id} was rejected: {upload.error}")
    return upload.measurements


def _triads(client: Client) -> list[float]:
    found = client.measurements(machine=this_machine(), benchmark="stream", metric="triad")
    return [read(Measurement, measurement).value for measurement in found]


def measure_this_computer(client: Client, folder: DataFolder) -> str:
    if not _triads(client):
        result = folder.path / "this-computer.json"
        command = ["run", "--suite", "quick", "--machine", this_machine(), "--output", str(result)]
        run = subprocess.run(
            [*collector(folder), *command], capture_output=True, text=True, check=False
        )
        if not result.exists():
            raise Refused(f"the collector failed: {run.stderr.strip()}")
        _stored(client, read(UploadReceipt, client.upload(result.read_bytes(), name=result.name)))
        if not _triads(client):
            raise Refused(f"the stream kernel did not run: {(run.stdout + run.stderr).strip()}")
    return f"STREAM triad on {this_machine()}: {for_people(max(_triads(client)), 'B/s')}"


def load_published(client: Client) -> str:
    table = published_table()
    sent = client.upload(
        table, name="published.csv", bulk="true", tag={"context.origin": "published"}
    )
    return f"{_stored(client, read(UploadReceipt, sent))} figures of Theta, Cori, Edison and Maia"


def load_simulated(client: Client) -> str:
    uploads: list[Upload | UploadReceipt] = []
    # The fleets end today, so on another day they would be other bytes: look before sending.
    for name, table in demo_tables(datetime.now(UTC)).items():
        machine, is_jobs = name.removesuffix(" jobs"), name.endswith(" jobs")
        earlier = every(client, Upload, "/uploads", machine=machine)
        sent = next((one for one in earlier if one.name == f"{name}.csv"), None)
        tag = {"context.origin": "simulated"} if is_jobs else {}
        send = partial(client.upload, table, machine=machine, name=f"{name}.csv", tag=tag)
        uploads.append(sent or read(UploadReceipt, send()))
    total = sum(_stored(client, upload) for upload in uploads)
    return f"{total:,} simulated results of three machines, and the jobs of one"


def await_findings(client: Client) -> str:
    end = time.monotonic() + 600
    while b"\nnodegauge_series_behind 0.0" not in client.get("/metrics") and time.monotonic() < end:
        time.sleep(0.5)
    return f"{len(list(client.findings()))} findings"


def start_campaign(client: Client) -> str:
    if not any(one["name"] == _CAMPAIGN for one in client.items("/api/v1/campaigns")):
        campaign = {"machine": this_machine(), "suite": "quick", "every": "6h", "max_jobs": 1}
        client.post("/api/v1/campaigns", {"name": _CAMPAIGN} | campaign)
    return "this computer is measured every 6 hours while the demo runs"
