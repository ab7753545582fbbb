"""A provider as sites run one: its own authority, a secret with signs in it, groups as paths."""

import base64
import json
import ssl
import threading
from urllib.parse import unquote_plus

import flask
import httpx
import oidc_provider_mock
import pytest
import trustme
from werkzeug.serving import make_server

from nodegauge.api import oidc
from nodegauge.api.service import Provider
from nodegauge.model.errors import Refused

SECRET = "a+b/c=%41: é"
ROLES = {"hpc-admins": "admin", "/staff/hpc": "read"}
ATTEMPT = oidc.Attempt("v" * 64, "https://nodegauge.example.org/sign-in/provider/return")


@pytest.fixture(scope="module")
def server():
    authority, app = trustme.CA(), oidc_provider_mock.app(require_nonce=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    @app.before_request
    def check_the_secret():
        if flask.request.path == "/oauth2/token":
            sent = flask.request.authorization
            if (unquote_plus(sent.username), unquote_plus(sent.password)) != ("nodegauge", SECRET):
                return {"error": "invalid_client"}, 401
        return None

    @app.after_request
    def alter(response):
        if response.is_json:
            response.set_data(json.dumps(server.alter(response.json)))
        return response

    server = make_server("127.0.0.1", 0, app, threaded=True, ssl_context=context)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with authority.cert_pem.tempfile() as server.authority_file:
        yield server
    server.shutdown()


@pytest.fixture
def issuer(server, monkeypatch):
    server.alter = lambda answer: answer
    monkeypatch.setenv("SSL_CERT_FILE", server.authority_file)
    return f"https://127.0.0.1:{server.server_port}"


def sign_in(issuer, groups, secret=SECRET, finished_as=ATTEMPT):
    provider = Provider(issuer, "nodegauge", secret, ROLES)
    with httpx.Client(verify=ssl.create_default_context()) as browser:
        browser.put(f"{issuer}/users/someone", json={"groups": groups}).raise_for_status()
        there = oidc.authorization_url(provider, ATTEMPT)
        assert httpx.URL(there).params["code_challenge_method"] == "S256"
        back = browser.post(there, data={"sub": "someone"}).headers["location"]
    return oidc.identify(provider, finished_as, httpx.URL(back).params["code"])[1]


@pytest.mark.parametrize(
    ("groups", "role"),
    [(["/hpc-admins"], "admin"), ("hpc-admins", "admin"), (["/other", "/staff/hpc"], "read")],
)
def test_a_group_is_known_by_its_name_or_its_path(issuer, groups, role):
    assert sign_in(issuer, groups) == role


def test_a_subgroup_of_the_same_name_is_another_group(issuer):
    with pytest.raises(Refused, match="no group"):
        sign_in(issuer, ["/guests/hpc-admins"])


def test_a_wrong_secret_is_named(issuer):
    with pytest.raises(Refused, match="invalid_client"):
        sign_in(issuer, ["hpc-admins"], secret="wrong")


def test_the_systems_authorities_are_trusted_and_no_others(issuer, monkeypatch):
    assert oidc.discover(issuer)["issuer"] == issuer
    # httpx reads SSL_CERT_FILE by itself, so here the system's store has the authority instead.
    authority = ssl.get_default_verify_paths().cafile
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Refused, match="CERTIFICATE_VERIFY_FAILED"):
        oidc.discover(issuer)
    monkeypatch.setattr(
        ssl.SSLContext, "set_default_verify_paths", lambda it: it.load_verify_locations(authority)
    )
    assert oidc.discover(issuer)["issuer"] == issuer


def test_the_token_of_another_sign_in_is_refused(issuer):
    with pytest.raises(Refused, match="nonce"):
        sign_in(issuer, ["hpc-admins"], finished_as=oidc.Attempt("w" * 64, ATTEMPT.return_url))


def test_an_unsigned_token_is_refused_though_the_provider_offers_such(server, issuer):
    def unsigned(answer):
        if "id_token" not in answer:
            return answer | {"id_token_signing_alg_values_supported": ["none"]}
        header = base64.urlsafe_b64encode(b'{"alg": "none"}').decode()
        return answer | {"id_token": f"{header}.{answer['id_token'].split('.')[1]}."}

    server.alter = unsigned
    with pytest.raises(Refused, match="algorithm"):
        sign_in(issuer, ["hpc-admins"])


def test_an_answer_without_an_id_token_names_the_scope(server, issuer):
    server.alter = lambda answer: {key: answer[key] for key in answer.keys() - {"id_token"}}
    with pytest.raises(Refused, match="must include openid"):
        sign_in(issuer, ["hpc-admins"])
