"""One JSON line for each request, with its id."""

import json
import logging
import re
import secrets
from contextvars import ContextVar
from datetime import UTC, datetime
from http import HTTPStatus
from time import perf_counter
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien import routes
from mien.serving.api.requests import CALLER
from mien.serving.metrics import Metrics

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
_SAFE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_EXTRAS = ("tenant", "method", "route", "status", "code", "ms", "cause")
_ROUTINE = routes.pattern(routes.FRAMES, routes.JOB, routes.ALIVE, routes.READY, routes.METRICS)
_logger = logging.getLogger("mien.requests")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": REQUEST_ID.get(),
            **{name: getattr(record, name, None) for name in _EXTRAS},
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


def log_config(level: str) -> dict[str, Any]:
    # Libraries stay at `warning`: below it they log addresses, headers and the bytes of messages.
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        # Docket's lines name a job by its id, and repeat what the store's own warning says.
        "loggers": {"mien": {"level": level.upper()}, "docket": {"level": "CRITICAL"}},
    }


class RequestLog:
    """Logs the route's pattern and never the address: without keys, a session's id is its only secret."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _SAFE_ID.fullmatch(given) else secrets.token_hex(8)
        REQUEST_ID.set(request_id)
        began, status = perf_counter(), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] in ("http.response.start", "websocket.accept"):
                status = message.get("status", 101)
                if status < HTTPStatus.BAD_REQUEST and (route := scope.get("route")):
                    self._metrics.requests.labels(route.path).observe(perf_counter() - began)
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            elif message["type"] == "websocket.close" and status == 500:
                status = 403
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            route = getattr(scope.get("route"), "path", "")
            code = scope.get("mien.code")
            # A line for each refusal would add to the very overload that it reports.
            # A call for the whole frame is no fault.
            is_routine = (
                status == 200 or code in ("overloaded", "whole_frame_needed")
            ) and _ROUTINE.fullmatch(scope["path"], len(scope["root_path"]))
            level = logging.DEBUG if is_routine else logging.INFO
            if _logger.isEnabledFor(level):
                facts = {"method": scope.get("method", "WS"), "route": route or None, "status": status}
                elapsed_ms = round((perf_counter() - began) * 1000, 1)
                tenant = (caller := scope.get(CALLER)) and (caller.tenant_name or None)
                _logger.log(
                    level, "request", extra=facts | {"tenant": tenant, "code": code, "ms": elapsed_ms}
                )
