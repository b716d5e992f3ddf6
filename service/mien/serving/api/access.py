"""Who may call what. Decided from the headers alone, before any body is read."""

import hashlib
import hmac
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from mien import routes
from mien.errors import ForbiddenError, MienError, UnauthorizedError
from mien.serving.admission.callers import Caller
from mien.serving.api.problems import close_with, handle
from mien.serving.api.requests import CALLER, worker_of
from mien.serving.settings import Settings

_UNGUARDED = (routes.ALIVE, routes.READY, routes.JAVASCRIPT_CLIENT)
"""For probes that know no key or host name, and for any site that imports the client."""
_PUBLIC = (routes.PAGE, routes.DOCS, routes.DESCRIPTION)
_PUBLIC_FOLDERS = (f"{routes.PAGE_FILES}/", f"{routes.DOCS}/")
_OPEN_TO_TOKENS = routes.pattern(
    routes.SESSION, routes.FRAMES, routes.STREAM, routes.BASELINE, routes.EVENTS, routes.FINISH
)


def new_session_identity() -> tuple[str, str]:
    """An id and its token. The id is a hash of the token, so any worker can check one against the other."""
    token = secrets.token_hex(24)
    return _id_of(token), token


def access_middleware(settings: Settings) -> list[Middleware]:
    # A key or a token is sent on purpose, never by the browser unasked, so with keys any site may call.
    origins = ["*"] if settings.has_keys else settings.allowed_origins
    cors = Middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Retry-After", "X-Request-ID", "Location"],
    )
    guard = Middleware(_Guard, settings)
    return [cors, guard] if settings.has_keys else [guard, *([cors] if origins else [])]


def check_may_list(connection: HTTPConnection) -> None:
    """Without keys a session's id is its only secret, so ids are shown only on this machine."""
    if worker_of(connection).settings.has_keys:
        return
    host, origin = connection.headers.get("host", "").lower(), connection.headers.get("origin")
    is_local = _is_known_host(host, []) and _is_loopback(connection.client.host if connection.client else "")
    if not is_local or (origin is not None and origin.lower().partition("://")[2] != host):
        raise ForbiddenError(
            "Without keys, sessions are listed only on the server's own machine. Set MIEN_API_KEYS."
        )


class _Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        # By hash, so that the time of a look-up says nothing of a key.
        self._tenants = {
            _id_of(key.get_secret_value()): tenant for tenant in settings.all_tenants for key in tenant.keys
        }
        self._metrics_key = settings.metrics_key and _id_of(settings.metrics_key.get_secret_value())
        self._keyless_tenant = None if settings.has_keys else settings.all_tenants[0]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            route = scope.get("path", "").removeprefix(self._settings.root_path)
            if scope["type"] != "lifespan" and route not in _UNGUARDED:
                scope[CALLER] = self._identify(HTTPConnection(scope), route or routes.PAGE)
        except MienError as error:
            if scope["type"] == "http":
                await (await handle(Request(scope), error))(scope, receive, send)
            else:
                with suppress(WebSocketDisconnect):
                    await close_with(WebSocket(scope, receive, send), error)
        else:
            await self._app(scope, receive, send)

    def _identify(self, connection: HTTPConnection, route: str) -> Caller | None:
        address = connection.client.host if connection.client else ""
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        offered = [bearer.strip()] if scheme.lower() == "bearer" else []
        hashes = [_id_of(secret) for secret in [*offered, *connection.scope.get("subprotocols", [])[:4]]]
        if route == routes.METRICS and self._metrics_key in hashes:
            return Caller(None, "metrics")
        if self._keyless_tenant:
            _require_known_site(self._settings, connection)
            return Caller(self._keyless_tenant, address)
        if route in _PUBLIC or route.startswith(_PUBLIC_FOLDERS):
            return None
        if key := next((each for each in hashes if each in self._tenants), None):
            return Caller(self._tenants[key], f"{key} {address}")
        match = _OPEN_TO_TOKENS.fullmatch(route)
        session_id = "".join(match.groups("")) if match else ""
        if not (session_id.isascii() and any(hmac.compare_digest(session_id, each) for each in hashes)):
            raise UnauthorizedError("Send `Authorization: Bearer` with an API key, or this session's token.")
        if connection.scope.get("method") == "DELETE" and route == routes.SESSION.format(id=session_id):
            raise ForbiddenError("A session's token cannot delete it. Use an API key.")
        return Caller(None, session_id, is_token=True)


def _require_known_site(settings: Settings, connection: HTTPConnection) -> None:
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
    except ValueError:
        return False
    return name in ("localhost", *allowed) or _is_loopback(name)


def _is_loopback(address: str) -> bool:
    try:
        return address == "127.0.0.1" or ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


def _id_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]
