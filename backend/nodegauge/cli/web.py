"""The API and the dashboard, wired together for each of uvicorn's processes."""

import os
from typing import Any

from a2wsgi import WSGIMiddleware
from fastapi import FastAPI

from nodegauge.api.app import create_app
from nodegauge.api.service import ApiConfig, Provider, Service
from nodegauge.cli import zipapp
from nodegauge.cli.logs import start_logging
from nodegauge.cli.settings import Settings, read_settings
from nodegauge_worker import broker

# How `serve` tells its processes where the dashboard finds the API. Unset, there is no dashboard.
OWN_ADDRESS = "_NODEGAUGE_OWN_ADDRESS"


def api_config(settings: Settings) -> ApiConfig:
    provider = None
    if settings.oidc_issuer and settings.oidc_client_id:
        provider = Provider(
            settings.oidc_issuer,
            settings.oidc_client_id,
            settings.oidc_client_secret,
            settings.oidc_roles,
            settings.oidc_groups_claim,
            settings.oidc_scopes,
        )
    return ApiConfig(
        settings.need_database(),
        settings.public_read,
        settings.public_url,
        settings.recipes,
        settings.rate_limit,
        provider,
    )


def application() -> FastAPI:
    start_logging("api")
    settings = read_settings()
    config = api_config(settings)
    service = Service(config, broker.Waker(broker.connect(settings.need_broker())), zipapp.build)
    if not (own_address := os.environ.get(OWN_ADDRESS)):
        return create_app(service)
    from nodegauge_dash.app import create_app as create_dashboard

    dashboard: Any = create_dashboard(own_address, config.prefix)
    # Callbacks run in threads of their own: on the event loop they would hold up the API.
    mounted: Any = WSGIMiddleware(dashboard, workers=16)
    return create_app(service, mounted, dashboard.csp_hashes)
