"""Refusals as RFC 9457 problems, over HTTP and on the stream."""

import json
import logging
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketState

from mien import routes
from mien.core.options import explain
from mien.errors import (
    InvalidRequestError,
    LaterFormatError,
    MienError,
    OutOfOrderError,
    WholeFrameNeededError,
)
from mien.media.memory import OutOfMemoryError
from mien.serving.api.logs import REQUEST_ID
from mien.serving.api.requests import CALLER, worker_of

MEDIA_TYPE = "application/problem+json"
STATUS_OF_CODE = {
    "invalid_image": 400,
    "invalid_video": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "session_not_found": 404,
    "job_not_found": 404,
    "model_not_found": 404,
    "request_timeout": 408,
    "out_of_order": 409,
    "model_changed": 409,
    "whole_frame_needed": 409,
    "not_recorded": 409,
    "too_large": 413,
    "invalid_request": 422,
    "no_face": 422,
    "overloaded": 503,
    "store_unavailable": 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_CLIENT_CLOSED = 499
_logger = logging.getLogger(__name__)


class Problem(BaseModel):
    """A refusal. `detail` says what to do; `out_of_order` adds where the session is."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    last_seq: int | None = None
    last_timestamp_ms: float | None = None


def problem(connection: HTTPConnection, error: MienError) -> dict[str, Any]:
    """Describe a refusal, and count it."""
    _count(connection, error.code)
    connection.scope["mien.code"] = error.code
    if isinstance(error, OutOfMemoryError):
        _logger.error("Out of memory. Give the worker more, or lower MIEN_MAX_DECODING_BYTES.")
    body = _body(STATUS_OF_CODE[error.code], error.code, str(error))
    if isinstance(error, OutOfOrderError):
        body |= {"last_seq": error.last_seq, "last_timestamp_ms": error.last_timestamp_ms}
    return body


async def handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = InvalidRequestError(explain(error.errors()))
    if isinstance(error, MemoryError):
        error = OutOfMemoryError()
    if isinstance(error, MienError):
        response = _response(problem(request, error))
        if isinstance(error, LaterFormatError):
            # So that the next try can reach another worker.
            response.headers["Connection"] = "close"
        return response
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        response = _response(
            _body(error.status_code, code, f"{error.detail}. The routes are listed at {routes.DOCS}.")
        )
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, ClientDisconnect):
        return Response(status_code=_CLIENT_CLOSED)
    _count(request, "internal_error")
    detail = f"The server failed. Its log has the cause, under the request id {REQUEST_ID.get()}."
    return _response(_body(500, "internal_error", detail))


async def accept(socket: WebSocket) -> None:
    # A browser drops the connection unless one of the subprotocols that it offered is chosen.
    await socket.accept(next(iter(socket.scope["subprotocols"]), None))


async def send_error(socket: WebSocket, error: MienError, seq: int | None = None) -> None:
    await socket.send_json({"error": problem(socket, error) | {"seq": seq}, "seq": seq})


async def close_with(socket: WebSocket, error: MienError, seq: int | None = None) -> None:
    """A browser cannot read a handshake's status, so even a refused socket is accepted and told why."""
    if socket.application_state is WebSocketState.CONNECTING:
        await accept(socket)
    await send_error(socket, error, seq)
    await socket.close(4000 + STATUS_OF_CODE[error.code], error.code)


def _count(connection: HTTPConnection, code: str) -> None:
    metrics, caller = worker_of(connection).metrics, connection.scope.get(CALLER)
    if code == WholeFrameNeededError.code:
        metrics.whole_frames.inc()
    else:
        metrics.errors.labels(code, caller.tenant_name if caller else "").inc()


def _body(status: int, code: str, detail: str) -> dict[str, Any]:
    return {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": detail,
    }


def _response(body: dict[str, Any]) -> Response:
    return Response(json.dumps(body), body["status"], _HEADERS.get(body["status"]), MEDIA_TYPE)
