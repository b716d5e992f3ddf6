"""Who may call what. Decided from the headers alone, before any body is read."""

import hashlib
import hmac
import ipaddress
import secrets
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from mien import routes
from mien.errors import ForbiddenError, MienError, UnauthorizedError
from mien.serving.api.problems import close_with, handle
from mien.serving.settings import Settings

_UNGUARDED = (routes.ALIVE, routes.READY, routes.JAVASCRIPT_CLIENT)
"""For probes that know no key or host name, and for any site that imports the client."""
_PUBLIC = (routes.PAGE, routes.DOCS, routes.DESCRIPTION)
_PUBLIC_FOLDERS = (f"{routes.PAGE_FILES}/", f"{routes.DOCS}/")
_OPEN_TO_TOKENS = routes.pattern(routes.SESSION, routes.FRAMES, routes.STREAM, routes.BASELINE)

_Rule = Callable[[Settings, HTTPConnection, str], None]


def new_session_identity() -> tuple[str, str]:
    """An id and its token. The id is a hash of the token, so any worker can check one against the other."""
    token = secrets.token_hex(24)
    return _id_of(token), token


def access_middleware(settings: Settings) -> list[Middleware]:
    # A key or a token is sent on purpose, never by the browser unasked, so with keys any site may call.
    origins = ["*"] if settings.api_keys else settings.allowed_origins
    cors = Middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Retry-After", "X-Request-ID"],
    )
    if settings.api_keys:
        return [cors, Middleware(_Guard, settings, _require_key)]
    return [Middleware(_Guard, settings, _require_known_site), *([cors] if origins else [])]


class _Guard:
    def __init__(self, app: ASGIApp, settings: Settings, rule: _Rule) -> None:
        self._app, self._settings, self._rule = app, settings, rule

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            route = scope.get("path", "").removeprefix(self._settings.root_path)
            if scope["type"] != "lifespan" and route not in _UNGUARDED:
                self._rule(self._settings, HTTPConnection(scope), route or routes.PAGE)
        except MienError as error:
            if scope["type"] == "http":
                await (await handle(Request(scope), error))(scope, receive, send)
            else:
                with suppress(WebSocketDisconnect):
                    await close_with(WebSocket(scope, receive, send), error)
        else:
            await self._app(scope, receive, send)


def _require_key(settings: Settings, connection: HTTPConnection, route: str) -> None:
    if route in _PUBLIC or route.startswith(_PUBLIC_FOLDERS):
        return
    scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
    offered = [bearer.strip()] if scheme.lower() == "bearer" else []
    # Comparing hashes takes the same time whatever a secret's length.
    hashes = [_id_of(secret) for secret in [*offered, *connection.scope.get("subprotocols", [])[:4]]]
    if any(_is_among(_id_of(key.get_secret_value()), hashes) for key in settings.api_keys):
        return
    match = _OPEN_TO_TOKENS.fullmatch(route)
    session_id = "".join(match.groups("")) if match else ""
    if not (session_id.isascii() and _is_among(session_id, hashes)):
        raise UnauthorizedError("Send `Authorization: Bearer` with an API key, or this session's token.")
    if connection.scope.get("method") == "DELETE" and route == routes.SESSION.format(id=session_id):
        raise ForbiddenError("A session's token cannot delete it. Use an API key.")


def _require_known_site(settings: Settings, connection: HTTPConnection, _: str) -> None:
    """Keeps other sites' pages, DNS rebinding included, away from a server that has no keys."""
    host, origin = connection.headers.get("host", "").lower(), connection.headers.get("origin")
    if not _is_known_host(host, settings.allowed_hosts):
        raise ForbiddenError(
            "This server has no keys. Set MIEN_API_KEYS, or add this host to MIEN_ALLOWED_HOSTS."
        )
    if origin is not None and origin.lower() not in (
        f"http://{host}",
        f"https://{host}",
        *settings.allowed_origins,
    ):
        raise ForbiddenError(
            "This server has no keys. Set MIEN_API_KEYS, or add this site to MIEN_ALLOWED_ORIGINS."
        )


def _is_known_host(host: str, allowed: list[str]) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", "127.0.0.1", *allowed) or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _is_among(wanted: str, hashes: list[str]) -> bool:
    return any(hmac.compare_digest(wanted, other) for other in hashes)


def _id_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]
