import subprocess

import pytest
import trustme
from kombu.exceptions import OperationalError

from nodegauge_worker import broker
from tests.processes import eventually, free_port
from tests.programs import need


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """A real Redis whose certificate is for 127.0.0.1 alone: its port, and its authority's file."""
    folder, port, authority = tmp_path_factory.mktemp("redis"), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "pem")
    flags = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file pem --tls-key-file pem"
    command = [need("redis-server"), *flags.split(), "--tls-auth-clients", "no", "--logfile", "log"]
    (folder / "log").touch()
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            eventually(lambda: "Ready to accept" in (folder / "log").read_text())
            yield port, folder / "authority.pem"
        finally:
            server.kill()


def reach(url):
    with broker.connect(url).connection_for_write() as connection:
        return connection.ensure_connection(max_retries=0).default_channel.client.ping()


@pytest.mark.parametrize("scheme", ["rediss", "valkeys"])
def test_an_unknown_authority_is_refused_until_the_system_trusts_it(redis, scheme, monkeypatch):
    port, authority = redis
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        reach(f"{scheme}://127.0.0.1:{port}/0")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert reach(f"{scheme}://127.0.0.1:{port}/0")
    with pytest.raises(OperationalError, match="mismatch"):
        reach(f"{scheme}://localhost:{port}/0")


def test_the_url_may_name_the_authority_and_the_hosts_name_is_still_checked(redis):
    port, authority = redis
    assert reach(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}")
    with pytest.raises(OperationalError, match="mismatch"):
        reach(f"rediss://localhost:{port}/0?ssl_ca_certs={authority}")
