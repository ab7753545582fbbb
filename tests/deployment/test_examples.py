"""The systemd units and the TLS proxy in deploy/."""

import shlex
import ssl
import subprocess
import sys

import httpx
import pytest
import trustme

from nodegauge.cli.host.part import ServicePart
from tests.processes import NODEGAUGE, Up, answers, clean_environment, eventually, free_port
from tests.programs import ROOT, need
from tests.tables import table, triad

DEPLOY = ROOT / "deploy"


def local_text(name, folder):
    text = (DEPLOY / name).read_text().replace("/opt/nodegauge/bin/nodegauge", NODEGAUGE)
    return text.replace("/var/lib/nodegauge", f"{folder}/data").replace(
        "/var/backups/nodegauge", str(folder)
    )


def exec_start(name, folder):
    [line] = [
        line for line in local_text(name, folder).splitlines() if line.startswith("ExecStart=")
    ]
    return shlex.split(line.removeprefix("ExecStart=").replace("$$", "$").replace("%%", "%"))


@pytest.fixture(scope="module")
def site(postgres_programs, tmp_path_factory):
    """The unit's own command, behind the example's nginx."""
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    public_url = f"https://127.0.0.1:{port}/nodegauge"
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "chain.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    command = exec_start("nodegauge.service", folder)
    with Up(folder / "data", command=command, NODEGAUGE_PUBLIC_URL=public_url) as up:
        server = (DEPLOY / "nginx.conf").read_text().replace("/etc/ssl/nodegauge", str(folder))
        server = server.replace("443", f"127.0.0.1:{port}").replace("8050", str(up.port))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}"
            f"http {{ access_log {folder}/access.log; {paths}\n{server} }}"
        )
        flags = ["-e", "stderr", "-c", str(folder / "nginx.conf")]
        nginx = ServicePart("nginx", [need("nginx"), *flags], folder / "nginx.log")
        nginx.start()
        eventually(lambda: answers(f"{public_url}/healthz"), 30)
        yield up, public_url, folder
        nginx.wait(0)


def test_systemd_accepts_the_units(tmp_path):
    units = [path.name for path in DEPLOY.iterdir() if path.suffix in (".service", ".timer")]
    for name in units:
        (tmp_path / name).write_text(local_text(name, tmp_path))
    command = [need("systemd-analyze"), "verify", "--man=no", *(tmp_path / name for name in units)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, "nodegauge" in result.stderr) == (0, False), result.stderr


def test_a_browser_signs_in_and_writes_through_the_proxy(site):
    up, public_url, folder = site
    with httpx.Client(verify=ssl.create_default_context(cafile=folder / "ca.pem")) as browser:
        entered = browser.get(up.sign_in_link)
        assert entered.headers["location"] == "/nodegauge/"
        assert "Path=/nodegauge; SameSite=lax; Secure" in entered.headers["set-cookie"]
        origin = {"Origin": public_url.removesuffix("/nodegauge")}
        large = table(*[triad()] * 30_000)
        assert (
            browser.post(f"{public_url}/api/v1/uploads", content=large, headers=origin).status_code
            == 202
        )
        assert 'src="/nodegauge/' in browser.get(f"{public_url}/variability").text
    assert "code=" not in (folder / "access.log").read_text()


def test_the_collector_uploads_through_the_proxy_with_the_sites_ca(site):
    up, public_url, folder = site
    (folder / "result.csv").write_bytes(table(triad(machine="secure")))
    command = [sys.executable, "-m", "nodegauge_collect", "upload", folder / "result.csv"]
    command += ["--server", public_url, "--ca-file", folder / "ca.pem", "--spool", folder / "spool"]
    subprocess.run(command, env=clean_environment(NODEGAUGE_TOKEN=up.token), check=True)
    assert eventually(lambda: list(up.client.measurements(machine="secure")))


def test_the_backup_units_command_writes_the_days_file(site):
    up, _, folder = site
    environment = clean_environment(NODEGAUGE_DATA_DIR=up.data_dir)
    subprocess.run(exec_start("nodegauge-backup.service", folder), env=environment, check=True)
    [dump] = folder.glob("???.dump")
    assert dump.read_bytes().startswith(b"PGDMP")
