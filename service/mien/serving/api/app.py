"""Builds the ASGI application."""

import functools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from mien import routes
from mien.errors import MienError
from mien.serving.api import gestures, health, images, jobs, models, results, schema, sessions, stream, videos
from mien.serving.api.access import access_middleware
from mien.serving.api.logs import RequestLog
from mien.serving.api.page import add_page
from mien.serving.api.problems import handle
from mien.serving.api.shedding import ShedSurplus
from mien.serving.settings import Settings, load_settings
from mien.serving.worker import Worker

_SWAGGER_UI = {
    # It would otherwise send the description's address to a public validator.
    "validatorUrl": None,
    # Colouring a video's results would freeze the tab.
    "syntaxHighlight": False,
}


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or load_settings()
    worker = Worker(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Worker]]:
        async with worker.running():
            yield {"worker": worker}

    refusals = (MienError, RequestValidationError, HTTPException, ClientDisconnect, MemoryError, Exception)
    app = FastAPIOffline(
        title="mien",
        version=version("mien"),
        description="Facial expression recognition in video: a running posterior and a verdict.",
        root_path=settings.root_path,
        redoc_url=None,
        docs_url=routes.DOCS,
        openapi_url=routes.DESCRIPTION,
        static_url=f"{routes.DOCS}/assets",
        swagger_ui_parameters=_SWAGGER_UI,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own spans would hold each request's address, and so its session's id.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        lifespan=lifespan,
        middleware=[
            Middleware(_RestorePrefix),
            Middleware(RequestLog, worker.metrics),
            *access_middleware(settings),
            Middleware(ShedSurplus, worker),
        ],
        exception_handlers=dict.fromkeys(refusals, handle),
    )
    app.state.worker = worker
    if settings.jobs == "only":
        app.include_router(health.router)
    else:
        for module in (sessions, stream, images, results, videos, jobs, gestures, models, health):
            app.include_router(module.router)
        add_page(app)
    app.openapi = functools.cache(lambda: schema.openapi(app))  # type: ignore[method-assign]
    return app


class _RestorePrefix:
    """Some proxies strip the root path and some do not. Starlette's mounts need it to be there."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "path" in scope and not f"{scope['path']}/".startswith(f"{scope['root_path']}/"):
            scope["path"] = scope["root_path"] + scope["path"]
        await self._app(scope, receive, send)
