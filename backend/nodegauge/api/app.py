"""The FastAPI application."""

import importlib
import pkgutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from nodegauge import __version__
from nodegauge.api import description, monitoring, problems, routes, sign_in
from nodegauge.api.gate import Gate
from nodegauge.api.routes import uploads
from nodegauge.api.service import Service
from nodegauge.api.watchdog import Watchdog


def create_app(
    service: Service, dashboard: ASGIApp | None = None, script_hashes: Sequence[str] = ()
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with service.intake:
            yield
        service.engine.dispose()

    app = FastAPI(
        title="nodegauge",
        version=__version__,
        summary="Which nodes are slow, since when, and why",
        servers=[{"url": service.config.prefix}] if service.config.prefix else None,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    found = pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    # Routes are tried in order, and uploads come by the thousand.
    for module in sorted(modules, key=lambda module: module is not uploads):
        app.include_router(module.router, prefix="/api/v1")
    app.include_router(monitoring.router)
    app.include_router(sign_in.router)
    description.describe(app)
    problems.answer_errors(app)
    app.add_middleware(Watchdog, database_url=service.config.database_url)
    app.add_middleware(Gate, config=service.config, script_hashes=script_hashes)

    async def elsewhere(scope: Scope, receive: Receive, send: Send) -> None:
        # Dash answers any path with its page, which a script would take for success.
        if dashboard and scope["type"] == "http" and not f"{scope['path']}/".startswith("/api/"):
            await dashboard(scope, receive, send)
        else:
            detail = "there is no such route; /openapi.json lists them"
            await problems.problem(404, detail)(scope, receive, send)

    app.router.default = elsewhere
    return app
